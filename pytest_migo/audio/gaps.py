"""Finds gaps in the timestamps of a stream, and tells a recorder's gaps from lost data."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_migo.core.errors import CaseError

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet

MAX_GAP_SECONDS = 3600
# The longest gap that is accepted where data may have been lost.
_MAX_LOSS_SECONDS = 0.5
# Below one 20 ms Opus frame. The timestamps of Vorbis and WMA frames are less exact.
_MIN_GAP_SECONDS = 0.015
_MIN_GAP_SECONDS_BY_CODEC = {"vorbis": 0.1, "wmav1": 0.25, "wmav2": 0.25, "wmapro": 0.25}
# Jitter delays single frames, whereas a gap delays all subsequent frames.
_LOOKAHEAD_FRAME_COUNT = 8
# Formats whose packets are adjacent, so that bytes between them were skipped as corrupt.
_CONTIGUOUS_FORMATS = {"matroska", "ogg", "flv", "nut"}
_MAX_OVERHEAD_BYTES = 512
_MAX_PACKET_OVERHEAD_BYTES = 4
# MP4's index lists every frame. The 4-bit continuity counter of MPEG-TS misses too many losses.
_FORMATS_WITH_LOSS_DETECTION = {*_CONTIGUOUS_FORMATS, "mov"}
_FORMATS_WITH_TIMESTAMPS = {*_FORMATS_WITH_LOSS_DETECTION, "mpegts", "mpeg", "asf"}


def get_format_name(stream: "AudioStream") -> str:
    return stream.container.format.name.partition(",")[0]


def get_frame_position(frame: "AudioFrame", first_frame: "AudioFrame") -> int:
    """Return the sample index of `frame` according to its timestamp."""
    rate = frame.sample_rate
    position = round(((frame.time or 0) - (first_frame.time or 0)) * rate)
    if not frame.time_base or frame.time_base * rate <= 1:
        return position
    # Matroska rounds times to milliseconds, but fixed-size frames start at known positions.
    frame_count = round((position - first_frame.samples) / frame.samples)
    nearest_position = first_frame.samples + frame_count * frame.samples
    return nearest_position if abs(nearest_position - position) <= rate // 600 else position


class GapDetector:
    """Detects timestamp gaps during one sequential read of `stream`."""

    def __init__(self, path: Path, stream: "AudioStream") -> None:
        self._path, self._stream = path, stream
        self._format_name = get_format_name(stream)
        self._may_have_lost_data = self._format_name not in _FORMATS_WITH_LOSS_DETECTION
        self.end_timestamp = 0.0

    def demux_packets(self) -> Iterator["Packet[Any]"]:
        """Yield the packets of the stream, and record whether the demuxer skips data."""
        container: Any = self._stream.container
        is_contiguous, stream_index = self._format_name in _CONTIGUOUS_FORMATS, self._stream.index
        last_offset, max_next_offset = None, 0
        for packet in container.demux() if is_contiguous else container.demux(self._stream):
            if is_contiguous:
                # The packets of one Ogg page or Matroska block have the same offset.
                if (offset := packet.pos) is not None and offset != last_offset:
                    if last_offset is not None and offset > max_next_offset:
                        self._may_have_lost_data = True
                    last_offset, max_next_offset = offset, offset + _MAX_OVERHEAD_BYTES
                max_next_offset += packet.size + _MAX_PACKET_OVERHEAD_BYTES
                if packet.stream.index != stream_index:
                    continue
            if packet.is_corrupt:
                self._may_have_lost_data = True
            yield packet

    def find_gaps(
        self, frames: Iterator["AudioFrame"], first_frame: "AudioFrame", position: int
    ) -> Iterator[tuple[int, "AudioFrame"]]:
        """Yield (count of preceding silent samples, frame) for each of `frames`."""
        has_timestamps = self._format_name in _FORMATS_WITH_TIMESTAMPS
        codec = self._stream.codec_context.codec.canonical_name
        min_gap = _MIN_GAP_SECONDS_BY_CODEC.get(codec, _MIN_GAP_SECONDS)
        if not has_timestamps:
            min_gap = _MAX_LOSS_SECONDS
        origin = first_frame.time or 0
        expected_time = origin + position / first_frame.sample_rate
        is_continuous = True  # whether `position` corresponds to the timestamps
        lookahead: deque[AudioFrame] = deque()
        while frame := lookahead.popleft() if lookahead else next(frames, None):
            time, rate, gap_count = frame.time, frame.sample_rate or 1, 0
            if time is not None and time - expected_time > min_gap:
                lookahead.extend(islice(frames, _LOOKAHEAD_FRAME_COUNT - len(lookahead)))
                gap = _measure_persistent_delay([frame, *lookahead], expected_time)
                if gap > min_gap:
                    self._check_gap(gap, expected_time - origin)
                    gap_count = round(gap * rate)
                    # This is the position that a seek to the frame gives.
                    exact_count = get_frame_position(frame, first_frame) - position
                    if is_continuous and abs(exact_count - gap_count) <= rate // 300:
                        gap_count = exact_count
            elif time is not None and (
                not has_timestamps or expected_time - time > _MAX_LOSS_SECONDS
            ):
                # Times derived from a byte rate drift, and concatenated streams restart at 0.
                expected_time, is_continuous = time, False
            position += gap_count + frame.samples
            self.end_timestamp = expected_time = expected_time + (gap_count + frame.samples) / rate
            yield gap_count, frame

    def _check_gap(self, gap_seconds: float, start_seconds: float) -> None:
        if gap_seconds > _MAX_LOSS_SECONDS and self._may_have_lost_data:
            raise CaseError(
                f"{self._path}: {gap_seconds:.1f} s of audio are missing near {start_seconds:.0f} "
                "s. Copy it again, or export it as WAV if its recorder left the gap."
            )
        if gap_seconds > MAX_GAP_SECONDS:
            raise CaseError(
                f"{self._path}: the timestamps have a gap of {gap_seconds:.0f} s near "
                f"{start_seconds:.0f} s, and the limit is {MAX_GAP_SECONDS} s. Export it as WAV."
            )


def _measure_persistent_delay(frames: list["AudioFrame"], expected_time: float) -> float:
    delays = []
    for frame in frames:
        if frame.time is not None:
            delays.append(frame.time - expected_time)
        expected_time += frame.samples / (frame.sample_rate or 1)
    return min(delays)
