"""Sample rate conversion for toolkits that do not resample array input."""

from typing import TYPE_CHECKING

from pytest_migo.transcription.worker.runner import SAMPLE_RATE

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


def resample_clip(clip: "Samples", sample_rate: int) -> "Samples":
    """Resample `clip` from 16 kHz to `sample_rate`."""
    if sample_rate == SAMPLE_RATE:
        return clip
    from scipy.signal import resample_poly

    resampled: Samples = resample_poly(clip, sample_rate, SAMPLE_RATE).astype(clip.dtype)
    return resampled
