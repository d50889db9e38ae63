"""The audio effects of conditions. Only `apply_gain` clips."""

from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pytest_migo.audio.decode import SAMPLE_RATE, Samples, decode_audio
from pytest_migo.audio.encode import encode_audio
from pytest_migo.audio.files import stat_audio_file
from pytest_migo.core.errors import CaseError
from pytest_migo.support.file_states import FileState

TELEPHONE_RATE = 8_000
TELEPHONE_BAND_HZ = (300, 3400)
# Speech at -26 dBFS, the standard level of telephony tests.
NOMINAL_SPEECH_POWER = 10**-2.6

_NOISE_SLOPES = {"white": 0.0, "pink": 1.0, "brown": 2.0}  # power falls as frequency ** -slope
# FFmpeg's encoder, a container that records its delay, the sample rate and the default kbit/s.
_CODECS = {
    "mp3": ("libmp3lame", "mp3", SAMPLE_RATE, 16),
    "opus": ("libopus", "ogg", SAMPLE_RATE, 12),
    "aac": ("aac", "mp4", SAMPLE_RATE, 16),
    "mulaw": ("pcm_mulaw", "wav", TELEPHONE_RATE, 64),
    "alaw": ("pcm_alaw", "wav", TELEPHONE_RATE, 64),
}


def change_speed(samples: Samples, factor: float) -> Samples:
    """Resample `samples` to change their speed by `factor`, which also shifts the pitch."""
    from scipy.signal import resample_poly

    ratio = Fraction(factor).limit_denominator(1000)
    return _limit_peak(resample_poly(samples, ratio.denominator, ratio.numerator))


def add_reverb(samples: Samples, rt60: float, rng: Generator) -> Samples:
    """Add a diffuse tail that decays by 60 dB in `rt60` seconds. The mean power is preserved."""
    from scipy.signal import oaconvolve

    seconds = np.arange(max(2, round(rt60 * SAMPLE_RATE))) / SAMPLE_RATE
    impulse_response = rng.standard_normal(len(seconds)) * 10 ** (-3 * seconds / rt60)
    # In a given room the tail's energy grows with RT60. Here it equals the direct sound at 0.5 s.
    impulse_response *= np.sqrt(rt60 / 0.5 / np.sum(impulse_response**2))
    impulse_response[0] = 1
    reverberant_samples = oaconvolve(samples, impulse_response.astype(np.float32))[: len(samples)]
    return _limit_peak(
        reverberant_samples
        * (_compute_power(samples) / (_compute_power(reverberant_samples) or 1)) ** 0.5
    )


def add_noise(samples: Samples, source: str | Path, snr: float, rng: Generator) -> Samples:
    """Add noise `snr` dB below the clip's mean power, or `NOMINAL_SPEECH_POWER` if silent."""
    if isinstance(source, Path):
        noise = _sample_noise_file(source, len(samples), rng)
    else:
        noise = _generate_noise(_NOISE_SLOPES[source], len(samples), rng)
    # The variance excludes the DC offset, which is inaudible.
    noise_power = (float(samples.var(dtype=np.float64)) or NOMINAL_SPEECH_POWER) / 10 ** (snr / 10)
    return _limit_peak(samples + noise * (noise_power / _compute_power(noise)) ** 0.5)


def apply_telephone_filter(samples: Samples) -> Samples:
    from scipy.signal import firwin, oaconvolve

    taps = firwin(401, TELEPHONE_BAND_HZ, pass_zero=False, fs=SAMPLE_RATE, window=("kaiser", 8))
    return _limit_peak(oaconvolve(samples, taps.astype(np.float32), mode="same"))


def apply_codec(samples: Samples, codec: str, bitrate: int | None) -> Samples:
    """Return `samples` encoded and decoded with `codec`, with unchanged length and timing."""
    import av

    encoder, container_format, rate, default_bitrate = _CODECS[codec]
    bitrate_kbps = bitrate or default_bitrate
    # The padding flushes the last samples from the codec and the resamplers.
    padded_samples = np.pad(_limit_peak(samples), (0, SAMPLE_RATE // 5))
    with TemporaryDirectory() as directory:
        path = Path(directory, "coded")
        try:
            encoded_audio = encode_audio(
                padded_samples,
                encoder=encoder,
                container=container_format,
                rate=rate,
                bitrate_kbps=bitrate_kbps,
            )
        except (av.FFmpegError, ValueError) as error:
            raise CaseError(
                f"Cannot encode audio as {codec} at {bitrate_kbps} kbit/s: {error}. "
                "Check the condition's `codec` and `bitrate`."
            ) from error
        path.write_bytes(encoded_audio)
        return _limit_peak(decode_audio(path)[: len(samples)])


def apply_gain(samples: Samples, gain_db: float) -> Samples:
    """Return `samples` scaled by `gain_db` and clipped at full scale."""
    return np.asarray(np.clip(samples * 10 ** (gain_db / 20), -1, 1), dtype=np.float32)


def _generate_noise(slope: float, length: int, rng: Generator) -> NDArray[Any]:
    from scipy.signal import firwin2, oaconvolve

    if not slope:
        return rng.standard_normal(length, dtype=np.float32)
    # Without a cutoff, most of the power would be at frequencies too low to mask speech.
    frequencies = np.linspace(0, SAMPLE_RATE / 2, 1025)
    gains = (frequencies >= 20) * np.maximum(frequencies, 50) ** (-slope / 2)
    taps = firwin2(2047, frequencies, gains / gains.max(), fs=SAMPLE_RATE).astype(np.float32)
    white_noise = rng.standard_normal(length + len(taps) - 1, dtype=np.float32)
    return np.asarray(oaconvolve(white_noise, taps, mode="valid"))


def _sample_noise_file(path: Path, length: int, rng: Generator) -> Samples:
    """Return `length` samples from a random offset in the file, wrapping around at its end."""
    recording = _decode_noise(path, FileState.from_stat(stat_audio_file(path)))

    def extract_segment(start: int) -> Samples:
        leading_samples = recording[start : start + length]
        return np.concatenate(
            [leading_samples, np.resize(recording[:length], length - len(leading_samples))]
        )

    noise = extract_segment(int(rng.integers(len(recording))))
    # A silent segment cannot be scaled to the target SNR.
    return noise if noise.min() < noise.max() else extract_segment(int(np.abs(recording).argmax()))


@lru_cache(maxsize=4)
def _decode_noise(path: Path, state: FileState) -> Samples:
    """Decode the noise file `path`. `state` is a cache key that changes with the file."""
    recording = decode_audio(path)
    if not len(recording) or recording.min() == recording.max():
        raise CaseError(f"{path}: the `noise` file is silent, so it cannot be scaled to `snr`.")
    return recording - np.float32(recording.mean(dtype=np.float64))


def _compute_power(samples: NDArray[Any]) -> float:
    return float(np.mean(np.square(samples), dtype=np.float64))


def _limit_peak(samples: NDArray[Any]) -> Samples:
    """Attenuate `samples` uniformly if their peak exceeds full scale, which preserves the SNR."""
    return np.asarray(samples / max(1.0, float(np.abs(samples).max())), dtype=np.float32)
