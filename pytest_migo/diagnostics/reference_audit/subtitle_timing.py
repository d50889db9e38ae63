"""Estimates the time offset between subtitle cues and a hypothesis's timed segments."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from operator import attrgetter

from pytest_migo.core.transcript import Segment
from pytest_migo.detectors.raw_text import RawText

MIN_CUES = 3
TOLERANCE_SECONDS = 2.0

_MAX_SAMPLED_CUES = 12
_MIN_SHIFTED_FRACTION = 0.6
_ANCHOR_LENGTH = 12
_MAX_ANCHORS_PER_CUE = 3
# Times are interpolated within a segment, so the tolerance grows with the segment's duration.
_RELATIVE_TOLERANCE = 0.1


def estimate_subtitle_lag(cues: Sequence[Segment], segments: Sequence[Segment]) -> float | None:
    """Return the median delay of shifted cues in seconds: 0 if synchronized, None if unknown."""
    stride = len(cues) // _MAX_SAMPLED_CUES + 1
    sampled_cues = [cue for cue in cues[::stride] if len(cue.text) > _ANCHOR_LENGTH]
    # Searching only near each cue decides nearly all cases without indexing the full transcript.
    synchronized_count = sum(
        _Timeline(_select_nearby_segments(cue, segments)).measure_lag(cue) == 0
        for cue in sampled_cues
    )
    if 2 * synchronized_count > len(sampled_cues):
        return 0.0
    timeline = _Timeline(segments)
    lags = [lag for cue in sampled_cues if (lag := timeline.measure_lag(cue)) is not None]
    shifts = max([lag for lag in lags if lag > 0], [lag for lag in lags if lag < 0], key=len)
    if len(shifts) >= MIN_CUES and len(shifts) >= _MIN_SHIFTED_FRACTION * len(lags):
        return statistics.median(shifts)
    return 0.0 if len(lags) >= MIN_CUES else None


class _Timeline:
    """The concatenated letters of `segments`, with a mapping from offsets to times."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        segment_letters = [_extract_letters(segment.text) for segment in segments]
        self._segments = segments
        self._letters = "".join(segment_letters)
        self._offsets = [0, *accumulate(map(len, segment_letters))]

    def measure_lag(self, cue: Segment) -> float | None:
        """Return the lag of the first anchor (a substring of `cue`) that occurs exactly once."""
        letters = _extract_letters(cue.text)
        anchor_starts = range(0, len(letters) - _ANCHOR_LENGTH + 1, _ANCHOR_LENGTH)
        for start in anchor_starts[:_MAX_ANCHORS_PER_CUE]:
            anchor = letters[start : start + _ANCHOR_LENGTH]
            offset = self._letters.find(anchor)
            if offset >= 0 and offset == self._letters.rfind(anchor):
                cue_time = cue.start + (cue.end - cue.start) * start / len(letters)
                return self._compute_lag(cue_time, offset)
        return None

    def _compute_lag(self, cue_time: float, offset: int) -> float:
        """Return `cue_time` minus the time of the letter at `offset`, or 0 within tolerance."""
        index = bisect_right(self._offsets, offset) - 1
        segment, (start, end) = self._segments[index], self._offsets[index : index + 2]
        duration = segment.end - segment.start
        lag = cue_time - segment.start - duration * (offset - start) / (end - start)
        return lag if abs(lag) > TOLERANCE_SECONDS + _RELATIVE_TOLERANCE * duration else 0.0


def _select_nearby_segments(cue: Segment, segments: Sequence[Segment]) -> Sequence[Segment]:
    start = bisect_left(segments, cue.start - TOLERANCE_SECONDS, key=attrgetter("end"))
    end = bisect_right(segments, cue.start + 2 * TOLERANCE_SECONDS, key=attrgetter("start"))
    return segments[start:end]


def _extract_letters(text: str) -> str:
    return "".join(RawText(text).words)
