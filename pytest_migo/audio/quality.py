"""Estimates SNR, clipping, bandwidth and speech activity without a reference signal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_migo.audio.decode import SAMPLE_RATE, Samples

_FRAME_SAMPLES = 512
_MIN_FRAMES = 4
# A single word without surrounding pauses would be classified as stationary noise.
_MIN_FRAMES_FOR_NOISE = SAMPLE_RATE // _FRAME_SAMPLES
# The spectrum of a long recording is estimated from this many evenly spaced frames.
_MAX_FRAMES = 10_000
_SNR_RANGE_DB = (-20, 60)
_NOISE_QUANTILE = 0.15
_BANDWIDTH_DROP_DB = 55
# Pauses up to about a third of a second count as speech.
_HANGOVER_FRAMES = 11
_SILENT_POWER = 1e-10


@dataclass(frozen=True, slots=True, kw_only=True)
class AudioQuality:
    """Signal measurements of a clip. A field is None if the clip is silent or too short."""

    snr_db: float | None = None
    clipping: float | None = None  # the fraction of samples at the peak level
    bandwidth_hz: float | None = None
    speech_share: float | None = None  # the fraction of frames above the noise floor


def estimate_quality(samples: Samples) -> AudioQuality:
    frame_count = len(samples) // _FRAME_SAMPLES
    if frame_count < _MIN_FRAMES:
        return AudioQuality()
    frames = samples[: frame_count * _FRAME_SAMPLES].reshape(frame_count, _FRAME_SAMPLES)
    power = np.concatenate([batch.var(axis=1) for batch in _split_batches(frames)])
    # Digital silence is padding, which does not reflect the noise floor.
    non_silent_indices = np.flatnonzero(power > _SILENT_POWER)
    if len(non_silent_indices) < _MIN_FRAMES:
        return AudioQuality(speech_share=len(non_silent_indices) / frame_count)
    sampled_frames = frames[non_silent_indices[:: len(non_silent_indices) // _MAX_FRAMES + 1]]
    window = np.blackman(_FRAME_SAMPLES)
    spectra = (
        np.abs(np.fft.rfft((sampled_frames - sampled_frames.mean(axis=1, keepdims=True)) * window))
        ** 2
    )
    if len(non_silent_indices) < _MIN_FRAMES_FOR_NOISE:
        return AudioQuality(
            clipping=_measure_clipping(frames), bandwidth_hz=_estimate_bandwidth(spectra)
        )
    noise_fraction = _estimate_noise_fraction(spectra)
    return AudioQuality(
        snr_db=float(np.clip(10 * np.log10(max(1 / noise_fraction - 1, 1e-9)), *_SNR_RANGE_DB)),
        clipping=_measure_clipping(frames),
        bandwidth_hz=_estimate_bandwidth(spectra),
        speech_share=_estimate_speech_fraction(
            power, noise_fraction * float(power[non_silent_indices].mean())
        ),
    )


def _split_batches(frames: Samples) -> list[Samples]:
    return np.array_split(frames, len(frames) // _MAX_FRAMES + 1)


def _estimate_noise_fraction(spectra: NDArray[Any]) -> float:
    """Estimate the noise-to-total power ratio of `spectra`. Only speech has gaps in each bin."""
    # The power of noise in one bin is exponentially distributed, so a quantile gives its mean.
    noise = np.quantile(spectra, _NOISE_QUANTILE, axis=0) / -np.log1p(-_NOISE_QUANTILE)
    total = spectra.mean(axis=0)
    return max(float(np.minimum(noise, total).sum() / total.sum()), 1e-9)


def _measure_clipping(frames: Samples) -> float:
    # Resampling and codecs add ripple to clipped peaks, which then overshoot full scale.
    upper_limit, lower_limit = (
        min(float(frames.max()), 1) * 0.99,
        max(float(frames.min()), -1) * 0.99,
    )
    clipped_count = 0
    for batch in _split_batches(frames):
        for is_clipped in (batch >= upper_limit, batch <= lower_limit):
            clipped_count += int(np.count_nonzero(is_clipped[:, 1:] & is_clipped[:, :-1]))
    return min(1.0, clipped_count / frames.size)


def _estimate_bandwidth(spectra: NDArray[Any]) -> float:
    mean = spectra.mean(axis=0)
    highest_bin = np.flatnonzero(mean >= mean.max() * 10 ** (-_BANDWIDTH_DROP_DB / 10))[-1]
    return float(highest_bin * SAMPLE_RATE / _FRAME_SAMPLES)


def _estimate_speech_fraction(power: NDArray[Any], noise: float) -> float:
    activity_mask = power > max(2.5 * noise, float(np.quantile(power, 0.99)) / 1000, _SILENT_POWER)
    return float((np.convolve(activity_mask, np.ones(_HANGOVER_FRAMES), mode="same") > 0).mean())
