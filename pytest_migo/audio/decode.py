"""Decodes audio and video files to float32 mono samples at 16 kHz."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from math import gcd
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from pytest_migo.audio.recording import Block, Recording, open_recording
from pytest_migo.core.errors import CaseError

SAMPLE_RATE = 16_000
Samples = NDArray[np.float32]

MAX_DURATION_HOURS = 12
# The maximum rounding error of a `duration` with two decimals.
_ROUNDING_SAMPLES = SAMPLE_RATE // 100
# A segment may end this long after the end of its file, as in Kaldi.
_MAX_OVERRUN_SECONDS = 0.5
# The context that the resampling filter needs before the requested samples.
_RESAMPLER_MARGIN_SECONDS = 0.05


def decode_audio(
    path: Path, *, offset: float = 0.0, duration: float | None = None, channel: int | None = None
) -> Samples:
    """Decode a segment of the file `path`. `channel` is 0-based; None averages all channels."""
    with open_recording(path, channel=channel, reuse=offset > 0) as recording:
        # Starting at an instant that both rates sample gives the same output as a full decode.
        common_rate = gcd(recording.rate, SAMPLE_RATE)
        start_tick = max(0, int((offset - _RESAMPLER_MARGIN_SECONDS) * common_rate))
        blocks = recording.read_blocks(start_tick * (recording.rate // common_rate))
        skip_count = round(offset * SAMPLE_RATE) - start_tick * (SAMPLE_RATE // common_rate)
        # The extra samples show whether the file ends within the rounding error of `duration`.
        requested_count = None if duration is None else round(duration * SAMPLE_RATE)
        max_count = MAX_DURATION_HOURS * 3600 * SAMPLE_RATE
        read_count = (
            max_count + 1
            if requested_count is None
            else min(requested_count + _ROUNDING_SAMPLES, max_count) + 1
        )
        samples = _concatenate_samples(_resample_blocks(blocks), skip_count + read_count)[
            skip_count:
        ]
        if len(samples) > max_count:
            raise CaseError(
                f"{path}: a case may be at most {MAX_DURATION_HOURS} hours long. "
                "Split it with `offset` and `duration`."
            )
        _check_segment_bounds(recording, len(samples), offset, duration)
    if requested_count is not None and len(samples) > requested_count + _ROUNDING_SAMPLES:
        samples = samples[:requested_count]
    if len(samples) and not np.isfinite([samples.min(), samples.max()]).all():
        raise CaseError(
            f"{path}: the audio samples are not finite (NaN or infinity). Export the file again."
        )
    return samples


def read_audio_duration(path: Path) -> float:
    """Return the duration of `path` in seconds, from the header or else by decoding."""
    with open_recording(path, channel=0) as recording:
        seconds = recording.declared_seconds
    return len(decode_audio(path, channel=0)) / SAMPLE_RATE if seconds is None else seconds


def _check_segment_bounds(
    recording: Recording, sample_count: int, offset: float, duration: float | None
) -> None:
    is_short = duration is not None and duration - sample_count / SAMPLE_RATE > _MAX_OVERRUN_SECONDS
    if is_short or (offset and not sample_count):
        end = (
            offset + sample_count / SAMPLE_RATE
            if sample_count
            else min(offset, recording.declared_seconds or offset)
        )
        interval = f"from {offset:g} s" + (f" to {offset + duration:g} s" if duration else "")
        raise CaseError(
            f"{recording.path}: the case spans {interval}, but the audio ends by {end:.2f} s. "
            "Check its `offset` and `duration`, and that the file is complete."
        )


def _resample_blocks(blocks: Iterable[Block]) -> Iterator[Samples]:
    import av

    for rate, same_rate_blocks in groupby(blocks, lambda block: block.rate):
        if rate == SAMPLE_RATE:
            yield from (block.samples for block in same_rate_blocks)
            continue
        resampler = av.AudioResampler(rate=SAMPLE_RATE)
        for block in same_rate_blocks:
            frame = av.AudioFrame.from_ndarray(block.samples[None], format="flt", layout="mono")
            frame.sample_rate = rate
            yield from (
                cast(Samples, output.to_ndarray()[0]) for output in resampler.resample(frame)
            )
        yield from (cast(Samples, output.to_ndarray()[0]) for output in resampler.resample(None))


def _concatenate_samples(chunks: Iterable[Samples], count: int) -> Samples:
    # A bytearray grows in place, so that a long recording is never in memory twice.
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk.data
        if len(buffer) >= count * chunk.itemsize:
            break
    return np.frombuffer(buffer, dtype=np.float32)[:count]
