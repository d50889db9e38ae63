"""Decodes the audio stream of a local file through FFmpeg, with sample-accurate seeking."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_migo.audio.container import open_container, select_audio_stream
from pytest_migo.audio.downmix import Channels, convert_frames, downmix_blocks, get_window_size
from pytest_migo.audio.files import open_audio, stat_audio_file
from pytest_migo.audio.gaps import GapDetector, get_frame_position
from pytest_migo.audio.truncation import is_truncated
from pytest_migo.core.errors import CaseError
from pytest_migo.support.file_states import FileState

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet

# Lossy decoders need some frames after a seek before their output is correct.
_WARM_UP_SECONDS = 2
_VALID_SAMPLE_RATES = range(1000, 1_000_001)
_BLOCK_SAMPLES = 1 << 14
_SEEKABLE_CODECS = ("flac", "alac", "mp2", "mp3", "aac", "opus", "vorbis", "ac3", "eac3", "wmav2")
_MP3_TAGS = (b"ID3", b"TAG", b"APETAGEX")
# FFmpeg builds the seek index of these formats by a linear scan, so open files are cached.
_UNINDEXED_FORMATS = ("mp3", "aac")
_MAX_CACHED_RECORDINGS = 16

_CacheKey = tuple[Path, FileState, int | None]
_cached_recordings: dict[_CacheKey, "Recording"] = {}
_cache_lock = threading.Lock()


class Block(NamedTuple):
    samples: NDArray[np.float32]
    rate: int


@contextmanager
def open_recording(
    path: Path, *, channel: int | None = None, reuse: bool = False
) -> Iterator["Recording"]:
    """Yield the recording at `path`. With `reuse`, use a cached open recording if present."""
    import av

    key = path, FileState.from_stat(stat_audio_file(path)), channel
    with _cache_lock:
        recording = _cached_recordings.pop(key, None) if reuse else None
    try:
        with ExitStack() as cleanup:
            recording = recording or Recording(path, channel)
            cleanup.callback(recording.close)
            yield recording
            if recording.is_cacheable:
                cleanup.pop_all()
                _cache_recording(key, recording)
    except (av.FFmpegError, OSError) as error:
        raise CaseError(
            f"{path}: cannot decode this file as audio: {error.strerror}. "
            "Check that it is complete and playable."
        ) from error


def _cache_recording(key: _CacheKey, recording: "Recording") -> None:
    with _cache_lock:
        if key in _cached_recordings or len(_cached_recordings) >= _MAX_CACHED_RECORDINGS:
            _cached_recordings.pop(
                key if key in _cached_recordings else next(iter(_cached_recordings))
            ).close()
        _cached_recordings[key] = recording


class Recording:
    """One channel of a file, or the downmix of its audio stream if `channel` is None."""

    def __init__(self, path: Path, channel: int | None) -> None:
        self.path = path
        self._channel = channel
        self._last_packet: Packet[AudioStream] | None = None
        self._open_stream()

    def _open_stream(self) -> None:
        with ExitStack() as stack:
            file = stack.enter_context(open_audio(self.path))
            container, self._has_stale_header = open_container(self.path, file)
            self._container = stack.enter_context(container)
            self._stream, self._stream_channel = select_audio_stream(
                self.path, container, self._channel
            )
            if self._stream.codec_context.name == "flac":
                self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
            self._frames = self._decode_frames()
            self._first_frame = next(self._frames, None)
            self.rate: int = self._first_frame.sample_rate if self._first_frame else 1
            self._has_seeked = False
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()

    @property
    def is_cacheable(self) -> bool:
        return self._has_seeked and self._container.format.name in _UNINDEXED_FORMATS

    @property
    def _has_exact_timestamps(self) -> bool:
        """Whether timestamps are exact after a seek. In WAV they derive from the byte rate."""
        context = self._stream.codec_context
        codec = context.codec.canonical_name
        if codec.startswith("pcm_"):
            # Some writers declare an incorrect byte rate. G.711 has 8 bits.
            bits = int("".join(filter(str.isdigit, codec)) or 8)
            return context.bit_rate == self.rate * context.layout.nb_channels * bits
        return codec in _SEEKABLE_CODECS and self._container.format.name != "wav"

    @property
    def declared_seconds(self) -> float | None:
        if self._container.format.name == "aac":
            return None  # ADTS stores no duration, and FFmpeg's estimate can be off by 15%.
        if self._has_stale_header:
            return None
        stream = self._stream
        if stream.duration is not None and stream.time_base:
            return float(stream.duration * stream.time_base)
        return None if self._container.duration is None else self._container.duration / 1e6

    def read_blocks(self, start: int) -> Iterator[Block]:
        """Yield mono samples from sample index `start` to the end of the stream."""
        position, frames = self._seek_before_sample(start)
        seconds = position / self.rate
        timeline = (
            self._gaps.find_gaps(frames, self._first_frame, position) if self._first_frame else ()
        )
        for (rate, channel_count, _), entries in itertools.groupby(timeline, _get_frame_format):
            self._check_frame_format(rate, channel_count)
            blocks = _join_frames(entries, self._stream_channel)
            for samples in downmix_blocks(blocks, position, rate):
                if position + len(samples) > start:
                    yield Block(samples[max(0, start - position) :], rate)
                position += len(samples)
                seconds += len(samples) / rate
        if is_truncated(
            self.path,
            self._stream,
            self._last_packet,
            decoded_seconds=seconds,
            end_timestamp=self._gaps.end_timestamp,
        ):
            raise CaseError(
                f"{self.path}: this file is truncated or corrupt: its audio ends after "
                f"{seconds:.2f} s. Copy or export it again."
            )

    def _check_frame_format(self, rate: int, channel_count: int) -> None:
        if rate not in _VALID_SAMPLE_RATES:
            raise CaseError(
                f"{self.path}: a sample rate of {rate} Hz is outside "
                f"{_VALID_SAMPLE_RATES[0]:,} to {_VALID_SAMPLE_RATES[-1]:,} Hz. "
                "The file's header may be corrupt."
            )
        if self._stream_channel is not None and not 0 <= self._stream_channel < channel_count:
            preceding_count = (self._channel or 0) - self._stream_channel
            raise CaseError(
                f"{self.path}: there is no channel {self._channel}. `channel` is 0-based, "
                f"and this file has {preceding_count + channel_count} channel(s)."
            )

    def _seek_before_sample(self, start: int) -> tuple[int, Iterator["AudioFrame"]]:
        """Seek to a frame before sample `start`. Return its sample index and a frame iterator."""
        import av

        first_frame, time_base = self._first_frame, self._stream.time_base
        seek_seconds = Fraction(start, self.rate) - _WARM_UP_SECONDS
        if (
            first_frame
            and first_frame.pts is not None
            and time_base
            and seek_seconds > _WARM_UP_SECONDS
            and self._has_exact_timestamps
        ):
            self._has_seeked = True
            with suppress(av.FFmpegError):
                self._container.seek(
                    first_frame.pts + int(seek_seconds / time_base), stream=self._stream
                )
                frames = self._decode_frames()
                # The first frames after a seek may be short or have wrong timestamps.
                frame = next(itertools.islice(frames, 2, None), None)
                if frame and frame.pts is not None:
                    position = get_frame_position(frame, first_frame)
                    is_downmixed = self._channel is None and frame.layout.nb_channels > 1
                    window_size = get_window_size(self.rate) if is_downmixed else 1
                    if position <= start - start % window_size:
                        return position, itertools.chain([frame], frames)
        if self._has_seeked:
            self.close()
            self._open_stream()
        return 0, itertools.chain([self._first_frame] if self._first_frame else [], self._frames)

    def _decode_frames(self) -> Iterator["AudioFrame"]:
        self._gaps = GapDetector(self.path, self._stream)
        return self._decode_packets(self._gaps.demux_packets())

    def _decode_packets(self, packets: Iterator["Packet[AudioStream]"]) -> Iterator["AudioFrame"]:
        import av

        decoder, pending_error = self._stream.codec_context, None
        if self._container.format.name == "aac":
            # A new decoder resets the noise generator, whose state depends on earlier reads.
            decoder = av.AudioCodecContext.create("aac", "r")
        for packet in packets:
            if packet.size:
                self._last_packet = packet
            try:
                frames = decoder.decode(packet)
            except av.InvalidDataError as error:
                if self._container.format.name != "mp3":
                    raise
                # MP3 files often contain tags between frames, and trailing non-audio data.
                pending_error = pending_error if bytes(packet).startswith(_MP3_TAGS) else error
                continue
            if pending_error and frames:
                raise pending_error
            yield from frames


def _get_frame_format(entry: tuple[int, "AudioFrame"]) -> tuple[int, int, str]:
    frame = entry[1]
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _join_frames(
    entries: Iterator[tuple[int, "AudioFrame"]], channel: int | None
) -> Iterator[Channels]:
    """Yield `entries` as blocks of frames and of silence, as per-frame arithmetic is slow."""
    frames: list[AudioFrame] = []
    sample_count = 0
    for gap_count, frame in entries:
        if gap_count:
            if frames:
                yield convert_frames(frames, channel)
                frames, sample_count = [], 0
            row_count = frame.layout.nb_channels if channel is None else 1
            for remaining_count in range(gap_count, 0, -_BLOCK_SAMPLES):
                yield np.zeros((row_count, min(remaining_count, _BLOCK_SAMPLES)), np.float32)
        frames.append(frame)
        if (sample_count := sample_count + frame.samples) >= _BLOCK_SAMPLES:
            yield convert_frames(frames, channel)
            frames, sample_count = [], 0
    if frames:
        yield convert_frames(frames, channel)
