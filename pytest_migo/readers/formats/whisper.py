"""The JSON, TSV and CSV files that Whisper and whisper.cpp write for one recording."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.readers.formats import delimited
from pytest_migo.readers.reader import Reader, Source, Utterance
from pytest_migo.readers.tables.cells import parse_label, parse_seconds
from pytest_migo.readers.tables.columns import HYPOTHESIS_NAMES, ID_NAMES, normalize_column_name

SUFFIXES = (".json", ".tsv", ".csv")

_REQUIRED_COLUMNS = frozenset({"start", "end", "text"})
_RECORD_NAMES = ID_NAMES | HYPOTHESIS_NAMES  # keys of a file with a row for each case


def is_output_file(path: Path) -> bool:
    """Return whether `path` is Whisper output. Return False if it is unreadable."""
    with suppress(UsageError):
        return path.suffix.lower() in SUFFIXES and _is_output(_create_source(path))
    return False


def read_transcript(path: Path) -> Transcript:
    source = _create_source(path)
    if not _is_output(source):
        raise UsageError(
            f"{path}: this is not the output of Whisper or whisper.cpp for one recording: "
            "a JSON object with `text`, or a table with the columns start, end and text."
        )
    document = _load_document(source)
    return _parse_table(source) if document is None else _parse_document(document, path)


def _create_source(path: Path) -> Source:
    return Source(path, "transcript file", _REQUIRED_COLUMNS)


def _is_output(source: Source) -> bool:
    if source.is_manifest:
        return False
    if (document := _load_document(source)) is None:
        names = set(map(normalize_column_name, delimited.get_column_names(source)))
        return names >= _REQUIRED_COLUMNS and names.isdisjoint(_RECORD_NAMES)
    if not _RECORD_NAMES.isdisjoint(map(normalize_column_name, document)):
        return False  # a one-row file of JSON Lines
    segments = document.get("segments", document.get("transcription"))
    return isinstance(document.get("text"), str) or isinstance(segments, list)


def _load_document(source: Source) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if source.text[:100].lstrip().startswith("{"):
            return dict(json.loads(source.text))
    return None


def _parse_document(document: dict[str, Any], path: Path) -> Transcript:
    try:
        items = document.get("segments", document.get("transcription")) or []
        segments = tuple(_parse_segment(item, str(path)) for item in items)
        text = document.get("text")
        if not text:
            # A segment without a leading space continues a word, unless all were stripped.
            has_spaces = any(item["text"].startswith(" ") for item in items)
            text = ("" if has_spaces else "\n").join(item["text"] for item in items)
        text.encode()  # JSON can escape an unpaired surrogate.
        return Transcript(text.strip(), segments)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise UsageError(
            f"{path}: each segment of Whisper's JSON needs a string `text`, and numbers in "
            "`start` and `end` or in `offsets`."
        ) from None


def _parse_segment(item: dict[str, Any], origin: str) -> Segment:
    if "offsets" in item:  # whisper.cpp
        start, end = (_parse_time(item["offsets"], key, origin) / 1000 for key in ("from", "to"))
    else:
        start, end = (_parse_time(item, key, origin) for key in ("start", "end"))
    speaker = parse_label(item.get("speaker"), "speaker", origin)
    return Segment(start, end, item["text"].strip(), speaker=speaker)


def _parse_time(
    values: dict[str, Any], key: str, origin: str, delimiter: str | None = None
) -> float:
    if (time := parse_seconds(values[key], key, origin, delimiter)) is None:
        raise UsageError(f"{origin}: a segment has no value for '{key}'.")
    return time


def _parse_table(source: Source) -> Transcript:
    segments = []
    for origin, cells, delimiter in delimited.read_rows(source):
        values = {normalize_column_name(name): value for name, value in cells.items()}
        start, end = (_parse_time(values, key, origin, delimiter) for key in ("start", "end"))
        text, speaker = values["text"] or "", values.get("speaker") or None
        segments.append(Segment(start, end, text, speaker=speaker))
    # Whisper writes integer milliseconds. Other tools write seconds with decimals.
    if all(cue.start.is_integer() and cue.end.is_integer() for cue in segments):
        segments = [cue._replace(start=cue.start / 1000, end=cue.end / 1000) for cue in segments]
    return Transcript("\n".join(cue.text for cue in segments if cue.text), tuple(segments))


def _read_utterances(source: Source) -> Iterator[Utterance]:
    name = Path(source.path.name.removesuffix(".gz")).stem
    yield Utterance(str(source.path), name, read_transcript(source.path))


READER = Reader(name="whisper", suffixes=SUFFIXES, detect=_is_output, read=_read_utterances)
