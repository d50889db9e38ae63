"""Splits long audio at energy minima. No sample is dropped, including silence."""

import numpy as np

from pytest_migo.audio.decode import SAMPLE_RATE, Samples

_FRAME_SAMPLES = SAMPLE_RATE // 100
# Longer than the closure of a stop consonant, which is a silence within a word.
_PAUSE_FRAMES = 31


def split_at_pauses(samples: Samples, max_seconds: float) -> list[Samples]:
    """Return consecutive views of `samples`, of `max_seconds / 3` to `max_seconds` each."""
    max_samples = max(2, int(max_seconds * SAMPLE_RATE))
    chunks = []
    while len(samples) > max_samples:
        min_index, max_index = max_samples // 2, min(max_samples, len(samples) - max_samples // 3)
        split_index = min_index + _find_pause(samples[min_index:max_index])
        chunks.append(samples[:split_index])
        samples = samples[split_index:]
    return [*chunks, samples]


def _find_pause(samples: Samples) -> int:
    """Return the center index of the lowest-energy window in `samples`; the last one on a tie."""
    frame_count = len(samples) // _FRAME_SAMPLES
    if frame_count < _PAUSE_FRAMES:
        return len(samples)
    energy = (
        samples[: frame_count * _FRAME_SAMPLES]
        .reshape(frame_count, _FRAME_SAMPLES)
        .var(axis=1, dtype=np.float64)
    )
    # The Hann window centers the split in a pause that is shorter than the window.
    smoothed_rms = np.convolve(np.sqrt(energy), np.hanning(_PAUSE_FRAMES + 2)[1:-1], mode="valid")
    first_frame = len(smoothed_rms) - 1 - int(smoothed_rms[::-1].argmin())
    return (first_frame + _PAUSE_FRAMES // 2) * _FRAME_SAMPLES + _FRAME_SAMPLES // 2
