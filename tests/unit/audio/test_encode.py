import io

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from pytest_migo.audio.decode import SAMPLE_RATE
from pytest_migo.audio.encode import encode_audio

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:pytest_migo")


@pytest.mark.parametrize("bitrate_kbps", [8, 32, 64])
@pytest.mark.parametrize("sample_count", [3000, SAMPLE_RATE, 40_001])
def test_mp3_has_no_delay_in_an_independent_decoder(bitrate_kbps, sample_count):
    noise = np.random.default_rng(0).standard_normal(sample_count)
    samples = np.convolve(noise, np.full(8, 0.03), "same").astype(np.float32)
    mp3 = encode_audio(
        samples, encoder="libmp3lame", container="mp3", rate=SAMPLE_RATE, bitrate_kbps=bitrate_kbps
    )
    decoded_samples, _ = soundfile.read(io.BytesIO(mp3))
    assert correlate(decoded_samples, samples).argmax() == sample_count - 1
    assert sample_count <= len(decoded_samples) < sample_count + 576
