import os
import shutil
import wave
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import correlate, welch

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.audio.degrade import degrade_audio, hash_degradation
from pytest_migo.core.case import Degradation
from pytest_migo.core.errors import CaseError
from tests.support.paths import REPOSITORY_ROOT

CLIPS = REPOSITORY_ROOT / "example_suites/quickstart/audio"
CODECS = ["mp3", "opus", "aac", "mulaw", "alaw"]
ALL_EFFECTS = Degradation(speed=1.1, reverb=0.4, snr=10, telephone=True, codec="opus", gain=-3)


@pytest.fixture(scope="module")
def speech():
    return decode_audio(CLIPS / "narration-1.opus") / 2


def write_wav(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((np.asarray(samples) * 32767).astype("<i2").tobytes())
    return path


def measure_snr(clean_samples, noisy_samples):
    speech = clean_samples * (noisy_samples @ clean_samples) / (clean_samples @ clean_samples)
    return 10 * np.log10(np.sum(speech**2) / np.sum((noisy_samples - speech) ** 2))


def measure_band_level(samples, low_hz, high_hz):
    frequencies, power = welch(samples, SAMPLE_RATE, nperseg=1024)
    return 10 * np.log10(power[(frequencies >= low_hz) & (frequencies < high_hz)].mean())


@pytest.mark.parametrize("snr", [30, 20, 10, 0, -5])
@pytest.mark.parametrize("noise", ["white", "pink", "brown", CLIPS / "support-1.opus"])
def test_measured_snr_equals_requested_snr(speech, noise, snr):
    noisy_samples = degrade_audio(speech, Degradation(snr=snr, noise=noise))
    assert measure_snr(speech, noisy_samples) == pytest.approx(snr, abs=0.5)


def test_full_scale_mix_is_attenuated_without_clipping(speech):
    full_scale_samples = speech / np.abs(speech).max()
    noisy_samples = degrade_audio(full_scale_samples, Degradation(snr=-5, noise="white"))
    assert np.abs(noisy_samples).max() <= 1
    assert np.sum(np.abs(noisy_samples) > 0.999) <= 2
    assert measure_snr(full_scale_samples, noisy_samples) == pytest.approx(-5, abs=0.5)


@pytest.mark.parametrize(("noise", "per_octave"), [("white", 0), ("pink", 3), ("brown", 6)])
def test_noise_has_expected_spectral_slope(noise, per_octave):
    noisy_samples = degrade_audio(
        np.zeros(5 * SAMPLE_RATE, np.float32), Degradation(snr=10, noise=noise)
    )
    assert 10 * np.log10(np.mean(noisy_samples**2)) == pytest.approx(-36, abs=0.1)
    attenuation = measure_band_level(noisy_samples, 500, 1000) - measure_band_level(
        noisy_samples, 2000, 4000
    )
    assert attenuation == pytest.approx(2 * per_octave, abs=0.5)


def test_noise_depends_only_on_seed_and_samples(speech):
    original_samples = speech.copy()
    assert np.array_equal(degrade_audio(speech, ALL_EFFECTS), degrade_audio(speech, ALL_EFFECTS))
    assert np.array_equal(speech, original_samples)
    white_noise = Degradation(snr=20, noise="white")
    noise = degrade_audio(speech, white_noise) - speech
    for clip, degradation, correlation in [
        (speech, replace(white_noise, seed=1), 0),
        (-speech, white_noise, 0),
        (speech, replace(white_noise, snr=10), 1),
    ]:
        other_noise = degrade_audio(clip, degradation) - clip
        assert np.corrcoef(noise, other_noise)[0, 1] == pytest.approx(correlation, abs=0.05)


def test_mostly_silent_noise_file_reaches_snr(speech, tmp_path):
    burst = np.pad(np.random.default_rng(0).normal(0, 0.1, 4000), (0, 60 * SAMPLE_RATE))
    noisy_samples = degrade_audio(
        speech, Degradation(snr=10, noise=write_wav(tmp_path / "burst.wav", burst))
    )
    assert measure_snr(speech, noisy_samples) == pytest.approx(10, abs=0.5)


def test_silent_or_missing_noise_file_is_rejected(speech, tmp_path):
    with pytest.raises(CaseError, match="silent"):
        degrade_audio(
            speech, Degradation(snr=10, noise=write_wav(tmp_path / "a.wav", np.zeros(800)))
        )
    with pytest.raises(CaseError, match=r"gone\.wav"):
        hash_degradation(Degradation(snr=10, noise=tmp_path / "gone.wav"))


def test_reverb_decays_by_60_db_in_rt60():
    impulse = np.pad(np.float32([0.5]), (0, SAMPLE_RATE))
    impulse_response = degrade_audio(impulse, Degradation(reverb=0.6))
    early_power, late_power = (
        np.mean(impulse_response[start : start + 800] ** 2) for start in (800, 5600)
    )
    assert 10 * np.log10(early_power / late_power) == pytest.approx(30, abs=1.5)


def test_telephone_filter_attenuates_outside_passband():
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * SAMPLE_RATE).astype(np.float32)
    filtered_samples = degrade_audio(noise, Degradation(telephone=True))
    assert measure_band_level(filtered_samples, 500, 3000) == pytest.approx(
        measure_band_level(noise, 500, 3000), abs=0.2
    )
    for band in ((30, 150), (3700, 8000)):
        assert measure_band_level(filtered_samples, *band) < measure_band_level(noise, *band) - 40


@pytest.mark.parametrize("codec", CODECS)
def test_codec_distorts_without_delay(speech, codec):
    decoded_samples = degrade_audio(speech, Degradation(codec=codec))
    assert len(decoded_samples) == len(speech)
    assert abs(correlate(decoded_samples, speech).argmax() - (len(speech) - 1)) <= 1
    assert 3 < measure_snr(speech, decoded_samples) < 40


@pytest.mark.parametrize("codec", CODECS[:3])
def test_lower_bitrate_lowers_snr(speech, codec):
    low_bitrate_samples, high_bitrate_samples = (
        degrade_audio(speech, Degradation(codec=codec, bitrate=rate)) for rate in (8, 48)
    )
    assert measure_snr(speech, low_bitrate_samples) < measure_snr(speech, high_bitrate_samples) - 3


def test_unsupported_bitrate_is_rejected(speech):
    with pytest.raises(CaseError, match="opus at 9000 kbit/s"):
        degrade_audio(speech, Degradation(codec="opus", bitrate=9000))


def test_speed_changes_length_and_pitch():
    tone = np.sin(2 * np.pi * 400 * np.arange(SAMPLE_RATE) / SAMPLE_RATE).astype(np.float32) / 2
    resampled_tone = degrade_audio(tone, Degradation(speed=1.25))
    assert len(resampled_tone) == SAMPLE_RATE / 1.25
    assert np.abs(np.fft.rfft(resampled_tone)).argmax() * SAMPLE_RATE / len(resampled_tone) == 500


def test_gain_scales_and_clips_at_full_scale(speech):
    assert np.allclose(degrade_audio(speech, Degradation(gain=-20)), speech / 10)
    assert np.mean(np.abs(degrade_audio(speech, Degradation(gain=40))) == 1) > 0.1


@pytest.mark.parametrize("length", [0, 1, 100, 8000])
@pytest.mark.parametrize("level", [0, 0.3])
@pytest.mark.parametrize("noise", ["pink", CLIPS / "support-1.opus"])
def test_short_and_silent_clips_yield_finite_samples(length, level, noise):
    result = degrade_audio(np.full(length, level, np.float32), replace(ALL_EFFECTS, noise=noise))
    assert result.dtype == np.float32
    assert np.isfinite(result).all()


def test_digest_depends_on_settings_and_noise_content_but_not_path(tmp_path):
    base_degradation = Degradation(snr=10, noise=write_wav(tmp_path / "a.wav", [0.1, 0.2]))
    original_digest = hash_degradation(base_degradation)
    copied_path = shutil.copy(base_degradation.noise, tmp_path / "b.wav")
    assert hash_degradation(Degradation(snr=10.0, noise=copied_path)) == original_digest
    os.utime(write_wav(base_degradation.noise, [0.1, 0.3]), (1, 1))
    assert hash_degradation(base_degradation) != original_digest
    changed_settings = {"speed": 1, "reverb": 1, "snr": 1, "noise": "white", "telephone": False}
    changed_settings |= {"codec": "mp3", "bitrate": 8, "gain": 1, "seed": 1}
    variants = [
        ALL_EFFECTS,
        *(replace(ALL_EFFECTS, **{name: value}) for name, value in changed_settings.items()),
    ]
    assert len(set(map(hash_degradation, variants))) == len(variants)
