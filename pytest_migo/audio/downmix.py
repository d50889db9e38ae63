"""Converts decoded frames to mono, without cancellation between opposite-phase channels."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from av import AudioFrame

Channels = NDArray[np.float32]  # one row per channel

# The power of the channels' sum over the sum of their powers. It is 1 if they are uncorrelated,
# and 0.1 for stereo with a correlation of -0.9.
_MAX_CANCELLED_POWER_RATIO = 0.1
_MIN_POWER = 1e-8  # -80 dBFS, above the dither of 16-bit audio
_ANALYSIS_STRIDE = 7


def get_window_size(rate: int) -> int:
    """Return the polarity window size at `rate`. Windows align to the file, not to a case."""
    return max(1, rate // 2)


def convert_frames(frames: list["AudioFrame"], channel: int | None) -> Channels:
    """Return samples from -1 to 1, of all channels or only of `channel`."""
    raw_samples = np.concatenate([frame.to_ndarray() for frame in frames], axis=1)
    if not frames[0].format.is_planar:
        raw_samples = raw_samples.reshape(-1, frames[0].layout.nb_channels).T
    with np.errstate(all="ignore"):  # `decode_audio` reports non-finite samples.
        selected_samples = raw_samples if channel is None else raw_samples[channel, None]
        channels: Channels = selected_samples.astype(np.float32, order="C", copy=False)
    if raw_samples.dtype.kind != "f":
        channels /= 2 ** (8 * raw_samples.itemsize - 1)
    if raw_samples.dtype.kind == "u":
        channels -= 1
    return channels


def downmix_blocks(
    blocks: Iterable[Channels], position: int, rate: int
) -> Iterator[NDArray[np.float32]]:
    """Yield the mean of the channels. `position` is the sample index of the first block."""
    window_size, pending_samples = get_window_size(rate), None
    for block in blocks:
        if len(block) == 1:
            yield block[0]
            continue
        pending_samples = (
            block if pending_samples is None else np.concatenate([pending_samples, block], axis=1)
        )
        while pending_samples.shape[1] >= (count := window_size - position % window_size):
            yield _downmix_window(pending_samples[:, :count])
            pending_samples, position = pending_samples[:, count:], position + count
    if pending_samples is not None and pending_samples.size:
        yield _downmix_window(pending_samples)


def _downmix_window(channels: Channels) -> NDArray[np.float32]:
    with np.errstate(all="ignore"):
        excerpt = channels[:, ::_ANALYSIS_STRIDE]
        excerpt = excerpt - excerpt.sum(axis=1, keepdims=True) / excerpt.shape[1]
        covariance = np.einsum("it,jt->ij", excerpt, excerpt) / excerpt.shape[1]
        power = covariance.trace()
        if power > _MIN_POWER and covariance.sum() < _MAX_CANCELLED_POWER_RATIO * power:
            # The first active channel, not the loudest, so that all windows have one polarity.
            powers = covariance.diagonal()
            reference_index = np.argmax(powers >= powers.max() / 10)
            channels = np.where(covariance[reference_index, :, None] < 0, -channels, channels)
        mono: NDArray[np.float32] = channels.sum(axis=0)
        mono /= len(channels)
    return mono
