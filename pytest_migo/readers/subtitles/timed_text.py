"""Parses plain text with timestamps: a recognizer's console output, or a transcript export."""

import re
from collections.abc import Sequence
from itertools import pairwise

from pytest_migo.core.transcript import Segment, Transcript

_CLOCK = r"\d{1,3}(?::[0-5]\d){1,2}(?:[.,]\d{1,3})?"
_TIME = rf"{_CLOCK}|\d{{1,6}}\.\d{{1,3}}s?"
_SPEAKER = r"(?P<speaker>[^\s\[(][^\t:]{0,60}?)"
_TEXT = r"\s*(?P<text>.*)"

# whisper.cpp, Whisper's verbose mode and faster-whisper.
_INTERVAL_LINE = re.compile(
    rf"\[ ?(?P<start>{_TIME}) ?--?> ?(?P<end>{_TIME}) ?\]"
    rf"\s*(?:\((?P<speaker>speaker [\d?])\))?{_TEXT}"
)
_COLOR_CODE = re.compile(r"\x1b\[[\d;]*m")  # whisper.cpp's --print-colors
_LOG_LINE = re.compile(
    r"(?:(?:whisper|ggml|output)_\w+|system_info|main|Detected language): |Detecting language using"
)
# Layouts that speech does not produce.
_DISTINCT_LAYOUTS = (
    re.compile(rf"\[(?P<speaker>[^\]]{{1,80}})\] (?P<start>{_CLOCK})"),  # Zoom's captions
    re.compile(rf"[\[(](?P<start>{_CLOCK})[\])]:?{_TEXT}"),
    re.compile(rf"{_SPEAKER} [\[(](?P<start>{_CLOCK})[\])](?::|$){_TEXT}"),  # Rev
)
# Layouts that a spoken time of day can resemble.
_AMBIGUOUS_LAYOUTS = (
    re.compile(rf"(?P<start>{_CLOCK})"),  # YouTube's transcript panel
    re.compile(rf"{_SPEAKER}(?: {{2,8}}|\t)(?P<start>{_CLOCK})"),  # Otter, Teams
    re.compile(rf"(?P<speaker>(?:[A-Z][\w'’.-]{{0,30}} ){{1,4}}(?:\d\d? )?)(?P<start>{_CLOCK})"),
    re.compile(rf"(?P<start>{_CLOCK})\s(?:\s*[-–—] )?{_TEXT}"),
)
_MAX_TITLE_LINES = 3
_MAX_LINES_PER_TIMESTAMP = 10
_SECONDS_PER_HOUR = 3600

_Matches = Sequence[re.Match[str] | None]


def parse_timed_text(text: str) -> Transcript | None:
    """Parse the timestamps, speaker names and words of `text`. Return None if it is untimed."""
    if (transcript := parse_interval_lines(text)) is not None:
        return transcript
    lines = _split_lines(text)
    for layout in (*_DISTINCT_LAYOUTS, *_AMBIGUOUS_LAYOUTS):
        if not any(map(layout.fullmatch, lines[: _MAX_TITLE_LINES + 1])):
            continue
        matches = list(map(layout.fullmatch, lines))
        if layout in _DISTINCT_LAYOUTS or _is_timeline(matches):
            transcript = _build_transcript(lines, matches)
            first_start = next(_parse_time(match["start"]) for match in matches if match)
            # A time of day is not an offset in the recording, so it cannot select cues.
            is_time_of_day = first_start >= _SECONDS_PER_HOUR or layout is _DISTINCT_LAYOUTS[0]
            return Transcript(transcript.text) if is_time_of_day else transcript
    return None


def parse_interval_lines(text: str) -> Transcript | None:
    """Parse lines of `[START --> END] words`. Return None if `text` has no such line."""
    if "->" not in text:
        return None
    lines = [line for line in _split_lines(text) if not _LOG_LINE.match(line)]
    matches = list(map(_INTERVAL_LINE.fullmatch, lines))
    return _build_transcript(lines, matches) if any(matches) else None


def _split_lines(text: str) -> list[str]:
    text = _COLOR_CODE.sub("", text).replace("\xa0", " ")
    return [stripped_line for line in text.split("\n") if (stripped_line := line.strip())]


def _is_timeline(matches: _Matches) -> bool:
    """Whether the times in `matches` increase, and start near 0 or are too precise for speech."""
    timed_lines = [match for match in matches if match]
    times = [match["start"] for match in timed_lines]
    has_text = len(times) < len(matches) or "text" in timed_lines[0].groupdict()
    if not has_text or any(
        previous_time > next_time for previous_time, next_time in pairwise(map(_parse_time, times))
    ):
        return False
    if _parse_time(times[0]) < 60:
        return len(times) > 1 or matches[0] is not None
    is_frequent = len(times) > 1 and _MAX_LINES_PER_TIMESTAMP * len(times) >= len(matches)
    # `10:30 works` and `John 3:16` can be speech, unlike a column of times.
    is_column = timed_lines[0].re in _AMBIGUOUS_LAYOUTS[:2]
    return is_frequent and (is_column or times[0].count(":") == 2)


def _build_transcript(lines: Sequence[str], matches: _Matches) -> Transcript:
    """Build a transcript from `lines`. An untimed line continues the previous segment."""
    blocks: list[tuple[dict[str, str], list[str]]] = [({"start": "0"}, [])]
    for line, match in zip(lines, matches, strict=True):
        if match:
            blocks.append((match.groupdict(""), [match.groupdict("").get("text", "")]))
        else:
            blocks[-1][1].append(line)
    segments = []
    for (fields, block_lines), (next_fields, _) in pairwise([*blocks, blocks[-1]]):
        if text := "\n".join(filter(None, block_lines)):
            start = _parse_time(fields["start"])
            end = max(start, _parse_time(fields.get("end") or next_fields["start"]))
            speaker = fields.get("speaker", "").strip() or None
            segments.append(Segment(start, end, text, speaker=speaker))
    return Transcript("\n".join(segment.text for segment in segments), tuple(segments))


def _parse_time(text: str) -> float:
    parts = reversed(text.removesuffix("s").replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**index for index, part in enumerate(parts)), 3)
