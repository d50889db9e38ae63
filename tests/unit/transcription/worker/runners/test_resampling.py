import numpy as np
import pytest

from pytest_migo.transcription.worker.runners.resampling import resample_clip


@pytest.mark.parametrize("sample_rate", [8_000, 22_050])
def test_resampling_preserves_duration_and_frequency(sample_rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(16_000) / 16_000).astype("float32")
    resampled = resample_clip(tone, sample_rate)
    assert (len(resampled), resampled.dtype) == (sample_rate, tone.dtype)
    assert np.abs(np.fft.rfft(resampled)).argmax() == 440
