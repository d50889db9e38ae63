"""Reads the transcript of one recording from a plain text or subtitle file."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.readers.formats import whisper
from pytest_migo.readers.subtitles.cleaning import clean_cues
from pytest_migo.readers.subtitles.formats import PARSERS, detect_subtitle_format
from pytest_migo.readers.subtitles.speakers import extract_speakers, remove_labels
from pytest_migo.readers.subtitles.timed_text import parse_timed_text
from pytest_migo.readers.text_files import (
    BYTES_PER_MB,
    check_regular_file,
    normalize_line_breaks,
    read_text,
    reject_null_characters,
)

MAX_REFERENCE_MB = 32  # Ten hours of captions with word timestamps are about 8 MB.

# In order of preference, if a recording has several text files.
TEXT_SUFFIXES = (".txt", ".lab", *(f".{name}" for name in PARSERS))
# If these were read as plain text, their timestamps and markup would count as words.
_UNSUPPORTED_FORMATS = (
    *("sbv", "scc", "smi", "sub", "lrc", "ttml", "dfxp", "srv1", "srv2", "srv3", "xml", "eaf"),
    *("trs", "textgrid", "html", "rtf", "json", "jsonl", "csv", "tsv", "stm", "ctm", "trn"),
)
# Subtitle writers wrap lines anywhere in scripts without spaces: Thai to Myanmar, Khmer and CJK.
_SPACE_IN_UNSPACED_SCRIPT = re.compile("(?<=[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff]) ")


def read_reference(
    path: Path, *, encoding: str = "utf-8", allow_no_cues: bool = False
) -> Transcript:
    """Parse `path` as subtitles if its suffix or content identifies a format, else as text."""
    extension = path.suffix.lower().removeprefix(".")
    file_kind = "subtitle file" if extension in PARSERS else "text file"
    check_regular_file(path, file_kind)
    text = read_text(path, file_kind=file_kind, max_size_mb=MAX_REFERENCE_MB, encoding=encoding)
    reject_null_characters(text, path)
    if allow_no_cues and text.strip() in ("", "WEBVTT"):
        return Transcript("")
    if format := extension if extension in PARSERS else detect_subtitle_format(text):
        return build_reference(extract_speakers(_parse_cues(text, format, str(path))))
    if extension in _UNSUPPORTED_FORMATS:
        raise UsageError(
            f"{path}: cannot read a single transcript from a .{extension} file. "
            "Save it as plain text, SRT or WebVTT."
        )
    return parse_timed_text(text) or Transcript(text.strip())


def is_hypothesis_file(path: Path) -> bool:
    """Whether `read_hypothesis` supports the format of `path`."""
    return path.suffix.lower() in TEXT_SUFFIXES or whisper.is_output_file(path)


def read_hypothesis(path: Path) -> Transcript:
    """Read a model's transcript of one recording from `path`."""
    if path.suffix.lower() in whisper.SUFFIXES:
        return whisper.read_transcript(path)
    # Tools write subtitles without cues when they detect no speech.
    return read_reference(path, allow_no_cues=True)


def parse_subtitles(text: str, format: str, *, origin: str) -> Transcript:
    """Parse downloaded subtitles. `origin` identifies them in error messages."""
    return build_reference(_parse_cues(text, format, origin))


def _parse_cues(text: str, format: str, origin: str) -> list[Segment]:
    if format not in PARSERS:
        raise UsageError(
            f"{origin}: unknown subtitle format '{format}'. {format_suggestion(format, PARSERS)}"
        )
    if len(text) > MAX_REFERENCE_MB * BYTES_PER_MB:
        raise UsageError(f"{origin}: a subtitle file may be at most {MAX_REFERENCE_MB} MB.")
    cues = PARSERS[format](normalize_line_breaks(text), origin)
    if not cues:
        raise UsageError(
            f"{origin}: these subtitles have no cues. For audio without speech, use an empty text."
        )
    return cues


def build_reference(cues: Iterable[Segment]) -> Transcript:
    """Remove markup and rolling-caption repeats from `cues`, and join them."""
    return join_segments(clean_cues(cues))


def join_segments(segments: Iterable[Segment]) -> Transcript:
    segments = tuple(segments)
    # One line per segment: the normalizer recognizes speaker labels only at the start of a line.
    return Transcript("\n".join(segment.text for segment in segments), segments)


def slice_reference(reference: Transcript, offset: float, duration: float | None) -> Transcript:
    """Return the segments of `reference` whose midpoint is in the interval, timed from `offset`."""
    if not reference.segments or (not offset and duration is None):
        return reference
    length = math.inf if duration is None else duration
    return join_segments(
        cue._replace(start=max(cue.start - offset, 0.0), end=min(cue.end - offset, length))
        for cue in reference.segments
        if offset <= (cue.start + cue.end) / 2 < offset + length
    )


def is_same_text(first_text: str, second_text: str) -> bool:
    """Whether `first_text` and `second_text` are equal, ignoring whitespace and subtitle markup."""

    def normalize_text(text: str) -> str:
        words = build_reference([Segment(0.0, 1.0, text)]).text.split()
        return _SPACE_IN_UNSPACED_SCRIPT.sub("", " ".join(words))

    if first_text == second_text or normalize_text(first_text) == normalize_text(second_text):
        return True
    # Speaker labels are removed from subtitles, but not from the same transcript as plain text.
    return any(
        normalize_text(remove_labels(labelled_text)) == normalize_text(other_text)
        for labelled_text, other_text in ((first_text, second_text), (second_text, first_text))
    )
