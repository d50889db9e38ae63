"""Writes PCM WAV files."""

import wave
from typing import IO

import numpy as np

from pytest_migo.audio.decode import SAMPLE_RATE, Samples

_BLOCK_SAMPLES = 1 << 20


def write_wav(samples: Samples, file: IO[bytes]) -> None:
    """Write `samples` to `file` as 16-bit mono at 16 kHz. Samples of that format round-trip."""
    with wave.open(file, "wb") as wav:
        wav.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        for start in range(0, len(samples), _BLOCK_SAMPLES):
            scaled_samples = np.rint(samples[start : start + _BLOCK_SAMPLES] * 32768).clip(
                -32768, 32767
            )
            wav.writeframesraw(scaled_samples.astype(np.int16).tobytes())
