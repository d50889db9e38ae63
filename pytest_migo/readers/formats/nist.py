"""NIST's formats: TRN transcripts, STM references and CTM hypotheses."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from pytest_migo.core.case import Case, append_offset
from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.readers.directories import index_nearby_audio
from pytest_migo.readers.reader import Reader, Source, TimedWord, Utterance
from pytest_migo.readers.tables.cells import is_id_like, parse_interval, parse_seconds
from pytest_migo.readers.text_files import iterate_lines

_MAX_SAMPLE_LINES = 50
_TRN_ID = re.compile(r"\(([^()]+)\)$")
_FIRST_CELL = re.compile(r"([^\s,;|]+)(?:[\s;|]|,(?!\d{3}| ))")
# Two decimal times after two fields in CTM. STM has a third field, the speaker, before them.
_TIMED_LINE = re.compile(r"\S+\s+\S+\s+(?P<speaker>\S+\s+)??\d+\.\d+\s+\d+\.\d+(?:\s|$)")
_WORD_TAG = re.compile(r"(?<=[^\s\\]);\S*")
_IGNORE_MARKER = "ignore_time_segment_in_scoring"
# Skip reasons are part of the plan digest in stored results, so this text must not change.
_IGNORE_REASON = "the STM file leaves this stretch out of scoring"
_ZERO_LENGTH_REASON = "the STM segment has zero length"
_PRONUNCIATION_NUMBER = re.compile(r"(?<=[^\W\d])\(\d\)(?!\S)")  # TED-LIUM's `the(2)`
_NULL_WORDS = ("@", "<eps>")


def sample_lines(source: Source) -> list[str]:
    """Return the first lines of `source`, except blanks and `;;` comments, for format detection."""
    return [line for _, line in islice(_iterate_data_lines(source), _MAX_SAMPLE_LINES)]


def has_leading_ids(lines: list[str]) -> bool:
    return _is_id_majority([_FIRST_CELL.match(line) for line in lines])


def _is_id_majority(matches: list[re.Match[str] | None]) -> bool:
    return 2 * sum(is_id_like(match[1]) for match in matches if match) > len(matches)


def _iterate_data_lines(source: Source) -> Iterator[tuple[str, str]]:
    """Yield the origin and text of each line of `source` that is not a comment."""
    for line_number, line in iterate_lines(source.text):
        if not line.startswith(";;"):
            yield f"{source.path}:{line_number}", line


def _is_trn(source: Source) -> bool:
    lines = sample_lines(source)
    match_count = sum(bool(_TRN_ID.search(line)) for line in lines)
    return 2 * match_count > len(lines) and source.path.name != "text"


def _has_trn_ids(source: Source) -> bool:
    return _is_id_majority([_TRN_ID.search(line) for line in sample_lines(source)])


def _match_timed_lines(source: Source) -> re.Match[str] | None:
    """Return the first match if most of the sampled lines of `source` contain two timestamps."""
    lines = sample_lines(source)
    matches = [match for line in lines if (match := _TIMED_LINE.match(line))]
    return matches[0] if 2 * len(matches) > len(lines) else None


def _is_stm(source: Source) -> bool:
    match = _match_timed_lines(source)
    return match is not None and match["speaker"] is not None


def _is_ctm(source: Source) -> bool:
    match = _match_timed_lines(source)
    return match is not None and match["speaker"] is None


def _has_recording_ids(source: Source) -> bool:
    """Whether `source` has recording ids. A one-line file needs one, as prose can contain two
    adjacent decimals.
    """
    lines = sample_lines(source)
    return len(lines) > 1 or has_leading_ids(lines)


def _read_trn(source: Source) -> Iterator[Utterance]:
    """Parse the lines of `source` as `words (ID)`."""
    for origin, line in _iterate_data_lines(source):
        match = _TRN_ID.search(line)
        if not match or not match[1].strip():
            raise UsageError(f"{origin}: a TRN line must end with its id in parentheses.")
        transcript = Transcript(line[: match.start()].strip())
        yield Utterance(origin, match[1].strip(), transcript, has_nist_syntax=True)


def _read_stm(source: Source) -> Iterator[Case]:
    """Parse the lines of `source` as `FILE CHANNEL SPEAKER START END [<LABELS>] words`."""
    lines = list(_split_fields(source, "an STM line starts with FILE CHANNEL SPEAKER START END"))
    channel_indices = _map_channel_labels(fields[1] for _, fields in lines)
    audio_paths = index_nearby_audio(source.path)
    for origin, (recording, channel, speaker, start, end, *words) in lines:
        offset = parse_seconds(start, "start", origin) or 0.0
        is_empty = offset == parse_seconds(end, "end", origin)
        duration = 0.0 if is_empty else parse_interval(start, end, origin)[1]
        case_id = append_offset(f"{recording}_{channel}_{speaker}", offset)
        if is_empty:  # The next segment can have the same speaker and start.
            case_id += f"_line{origin.rpartition(':')[2]}"
        metadata = {"recording": recording}
        if words and words[0].startswith("<") and words[0].endswith(">"):
            metadata["labels"] = words.pop(0)[1:-1]
        if words and words[-1].startswith(f"({recording}-"):  # TED-LIUM's utterance id
            words.pop()
        text = _PRONUNCIATION_NUMBER.sub("", _remove_word_tags(" ".join(words)))
        is_ignored = text.lower() == _IGNORE_MARKER
        segment = Segment(0.0, duration, text, speaker=speaker)
        yield Case(
            id=case_id,
            origin=origin,
            audio=audio_paths.get(recording),
            audio_name=recording,
            offset=offset,
            duration=duration,
            channel=channel_indices[channel],
            reference=Transcript("") if is_ignored else Transcript(text, (segment,)),
            alternatives=True,
            speaker=speaker,
            skip=_IGNORE_REASON if is_ignored else _ZERO_LENGTH_REASON if is_empty else None,
            metadata=metadata,
        )


def _read_ctm(source: Source) -> Iterator[TimedWord]:
    """Parse the lines of `source` as `FILE CHANNEL START DURATION WORD [CONFIDENCE]`."""
    all_lines = _split_fields(source, "a CTM line is FILE CHANNEL START DURATION WORD")
    lines = list(_select_first_alternatives(all_lines))
    channel_indices = _map_channel_labels(fields[1] for _, fields in lines)
    for origin, fields in lines:
        segment = None if fields[4] in _NULL_WORDS else _parse_word(fields, origin)
        yield TimedWord(fields[0], channel_indices[fields[1]], segment)


def _split_fields(source: Source, syntax: str) -> Iterator[tuple[str, list[str]]]:
    for origin, line in _iterate_data_lines(source):
        if len(fields := line.split()) < 5:
            raise UsageError(f"{origin}: expected at least 5 fields, not {len(fields)}: {syntax}.")
        yield origin, fields


def _select_first_alternatives(
    lines: Iterable[tuple[str, list[str]]],
) -> Iterator[tuple[str, list[str]]]:
    """Replace each `<ALT_BEGIN>` block by the lines of its first alternative."""
    block_origin, is_later_alternative = None, False
    for origin, fields in lines:
        match fields[4].upper():
            case "<ALT_BEGIN>" if block_origin is None:
                block_origin = origin
            case "<ALT>" if block_origin:
                is_later_alternative = True
            case "<ALT_END>" if block_origin:
                block_origin, is_later_alternative = None, False
            case "<ALT_BEGIN>" | "<ALT>" | "<ALT_END>":
                raise UsageError(
                    f"{origin}: unexpected {fields[4]}. "
                    "The order is <ALT_BEGIN>, <ALT>, <ALT_END>, without nesting."
                )
            case _ if not is_later_alternative:
                yield origin, fields
    if block_origin:
        raise UsageError(f"{block_origin}: this <ALT_BEGIN> has no <ALT_END>.")


def _parse_word(fields: list[str], origin: str) -> Segment:
    start = parse_seconds(fields[2], "start", origin) or 0.0
    end = start + (parse_seconds(fields[3], "duration", origin) or 0.0)
    try:
        score = float(fields[5]) if fields[5:] and fields[5].upper() != "NA" else math.nan
    except ValueError:
        raise UsageError(
            f"{origin}: the confidence '{fields[5][:40]}' is not a number. "
            "Write one word per CTM line."
        ) from None
    # Some decoders write a log score instead of a probability.
    return Segment(start, end, _remove_word_tags(fields[4]), score if 0 <= score <= 1 else None)


def _remove_word_tags(text: str) -> str:
    """Remove the tag from `word;tag`, and unescape `\\;`."""
    return _WORD_TAG.sub("", text).replace("\\;", ";")


def _map_channel_labels(labels: Iterable[str]) -> dict[str, int | None]:
    """Map `labels` to indices. The first channel is `A` or `1`, or `0` if the file uses `0`."""
    unique_labels = set(labels)
    digits = "0123456789" if "0" in unique_labels else "123456789"
    indices = {
        label: index
        for alphabet in (digits, "abcdefgh", "ABCDEFGH")
        for index, label in enumerate(alphabet)
    }
    return {label: indices.get(label) for label in unique_labels}


TRN_READER = Reader(
    name="trn", suffixes=(".trn",), detect=_is_trn, read=_read_trn, has_ids=_has_trn_ids
)
STM_READER = Reader(
    name="stm", suffixes=(".stm",), detect=_is_stm, read=_read_stm, has_ids=_has_recording_ids
)
CTM_READER = Reader(
    name="ctm", suffixes=(".ctm",), detect=_is_ctm, read=_read_ctm, has_ids=_has_recording_ids
)
