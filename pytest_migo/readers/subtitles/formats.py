"""Parses the cues of each subtitle format. Their text can still contain markup."""

import re
from collections.abc import Callable, Mapping

from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment
from pytest_migo.readers.text_files import iterate_lines

_TIMESTAMP = r"(?:(\d{1,4}):)?(\d{1,3}):(\d\d?)(?:[.,](\d{1,9}))?"
_TIMING_LINE = re.compile(rf"{_TIMESTAMP}\s*(?:[-–—]{{1,3}} ?>|→)\s*{_TIMESTAMP}(?:\s|$)")
_MALFORMED_TIMING_LINE = re.compile(r"\d+:\d+:\d+[.,]\d{3}\b|[\d:.,]+\s*-->")
_VTT_METADATA_BLOCK = re.compile(r"WEBVTT|NOTE(?:\s|$)|STYLE$|REGION$")
_ASS_EVENT_FORMAT = re.compile(r"Format:.*\bText$")
_ASS_DRAWING_MODE = re.compile(r"\\p(\d)")
_ASS_OVERRIDE = re.compile(r"\{([^{}]*)\}")


def detect_subtitle_format(text: str) -> str | None:
    """Detect the format of `text` by content, as editors save `talk.srt` as `talk.srt.txt`."""
    tokens = text[:200].split()
    if tokens[:1] == ["WEBVTT"] or (tokens[2:3] == ["-->"] and tokens[0].isdecimal()):
        return "vtt"
    if tokens[:2] == ["[Script", "Info]"]:
        return "ass"
    return "json3" if "".join(tokens).startswith(('{"wireMagic"', '{"events"')) else None


def _parse_srt_or_vtt(text: str, origin: str) -> list[Segment]:
    """Parse `text` without pysubs2, which reads WebVTT comments and cue identifiers as cue text."""
    lines = list(iterate_lines(text))
    is_vtt = any(line.upper().startswith("WEBVTT") for _, line in lines[:3])
    timings = [_TIMING_LINE.match(line) for _, line in lines] + [None]
    blocks: list[tuple[float, float, list[str]]] = []
    is_metadata, cue_number = False, None
    for index, (line_number, line) in enumerate(lines):
        if is_block_start := _is_block_start(lines, index):
            is_metadata = is_vtt and bool(_VTT_METADATA_BLOCK.match(line))
        if timing := timings[index]:
            start, end = (
                _convert_to_seconds(*timing.groups()[:4]),
                _convert_to_seconds(*timing.groups()[4:]),
            )
            blocks.append((start, max(start, end), []))
            is_metadata = False
        elif is_metadata:
            continue
        elif _MALFORMED_TIMING_LINE.match(line):
            raise UsageError(
                f"{origin}:{line_number}: cannot parse the timestamps '{line[:60]}'. "
                "Write them as 00:01:02,500 --> 00:01:04,000."
            )
        elif timings[index + 1] and _is_cue_identifier(lines, index, cue_number, is_vtt):
            cue_number = int(line[-9:]) if line.isdecimal() else None
        elif blocks:
            blocks[-1][2].append(line)
        elif line.isdecimal() and is_block_start:
            # Any other text before the first cue is a title, and is ignored.
            raise UsageError(
                f"{origin}:{line_number}: cue {line[:9]} has no timestamps. "
                "Add them on the next line."
            )
    return [Segment(start, end, "\n".join(cue_lines)) for start, end, cue_lines in blocks]


def _is_block_start(lines: list[tuple[int, str]], index: int) -> bool:
    return index == 0 or lines[index - 1][0] < lines[index][0] - 1


def _is_cue_identifier(
    lines: list[tuple[int, str]], index: int, previous_cue_number: int | None, is_vtt: bool
) -> bool:
    """Whether a line of `lines` that precedes a timing line is a cue identifier, not cue text."""
    line = lines[index][1]
    is_after_blank = _is_block_start(lines, index)
    is_before_blank = _is_block_start(lines, index + 1)
    if is_after_blank and not is_before_blank:
        return is_vtt or line.isdecimal()
    if is_vtt:
        return False
    # Blank lines are missing or doubled here, and the text of a cue can be a number: "1984".
    if is_after_blank:
        return line.isdecimal()
    return line == str((previous_cue_number or 0) + 1) and not is_before_blank


def _convert_to_seconds(
    hours: str | None, minutes: str, seconds: str, fraction: str | None
) -> float:
    integer_part = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
    return float(f"{integer_part}.{fraction or 0}")


def _parse_ass(text: str, origin: str) -> list[Segment]:
    import pysubs2

    # pysubs2 assumes the ten standard fields, and silently skips lines that differ.
    lines = list(iterate_lines(text))
    for line_number, line in lines:
        if (_ASS_EVENT_FORMAT.match(line) and line.count(",") != 9) or (
            line.startswith("Dialogue:") and line.count(",") < 9
        ):
            raise UsageError(
                f"{origin}:{line_number}: an ASS event must have ten fields, from Layer to Text. "
                "Save the file again with a subtitle editor, or as SRT."
            )
    dialogue = "\n".join(line for _, line in lines if line.startswith("Dialogue:"))
    try:
        # SSA differs from ASS only in the first field, which is unused here.
        events = pysubs2.SSAFile.from_string(dialogue, format_="ssa").events
    except (pysubs2.Pysubs2Error, ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{origin}: cannot parse these ASS subtitles: {error}.") from error
    return [
        Segment(event.start / 1000, max(event.start, event.end) / 1000, _parse_ass_text(event.text))
        for event in events
    ]


def _parse_ass_text(text: str) -> str:
    """Remove override blocks, and the drawing commands that follow `\\p1`."""
    parts = _ASS_OVERRIDE.split(text)
    text_parts, is_drawing = [parts[0]], False
    for override, part in zip(parts[1::2], parts[2::2], strict=True):
        if modes := _ASS_DRAWING_MODE.findall(override):
            is_drawing = modes[-1] != "0"
        if not is_drawing:
            text_parts.append(part)
    return "".join(text_parts).replace(r"\N", "\n").replace(r"\n", "\n").replace(r"\h", " ")


def _parse_json3(text: str, origin: str) -> list[Segment]:
    from pydantic_core import from_json

    try:
        return [
            Segment(
                event.get("tStartMs", 0) / 1000,
                (event.get("tStartMs", 0) + event.get("dDurationMs", 0)) / 1000,
                "".join(part.get("utf8", "") for part in event["segs"]),
            )
            for event in from_json(text, allow_inf_nan=False)["events"]
            if "segs" in event
        ]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise UsageError(f"{origin}: these subtitles are not valid json3: {error}.") from error


# Keyed by file extension. A parser takes the text and its origin.
PARSERS: Mapping[str, Callable[[str, str], list[Segment]]] = {
    "srt": _parse_srt_or_vtt,
    "vtt": _parse_srt_or_vtt,
    "ass": _parse_ass,
    "ssa": _parse_ass,
    "json3": _parse_json3,
}
