"""Whisper's input: the log-mel spectrogram (Radford et al. 2022, section 2.2)."""

import math

import numpy as np
from numpy.typing import NDArray

from pytest_migo.transcription.backends.whisper.config import WhisperConfig
from pytest_migo.transcription.backends.whisper.engine import Array, ArrayLibrary

_MIN_POWER = 1e-10
_DYNAMIC_RANGE = 8.0  # in powers of ten
# A constant block size bounds the memory for long audio, and needs only one FFT plan.
_BLOCK_FRAMES = 500


class FeatureExtractor:
    """Computes the values of transformers' feature extractor on the engine's device."""

    def __init__(
        self, arrays: ArrayLibrary, filters: NDArray[np.float32], config: WhisperConfig
    ) -> None:
        self._arrays = arrays
        self._config = config
        self._hann_window = arrays.copy_from_host(
            np.hanning(config.fft_samples + 1)[:-1].astype(np.float32)
        )
        frame_starts = np.arange(_BLOCK_FRAMES)[:, None] * config.hop_samples
        self._frame_indices = arrays.copy_from_host(frame_starts + np.arange(config.fft_samples))
        # Each filter spans a few bins. A matrix product would start BLAS threads on busy cores.
        bins = np.argsort(-filters, axis=1)[:, : np.count_nonzero(filters, axis=1).max()]
        self._filter_bins = arrays.copy_from_host(bins)
        self._filter_weights = arrays.copy_from_host(
            np.take_along_axis(filters, bins, 1)[..., None]
        )
        self._silence = arrays.copy_from_host(np.zeros((len(filters), _BLOCK_FRAMES), np.float32))

    def compute_features(self, samples: NDArray[np.float32]) -> Array:
        """[mel bins, frames]. Audio shorter than a window is padded with silence."""
        xp, config = self._arrays.xp, self._config
        hop, margin = config.hop_samples, config.fft_samples // 2
        length = max(len(samples), config.window_samples)
        frame_count = length // hop
        signal_frames = min(frame_count, (len(samples) + margin) // hop + 1)
        signal_blocks = math.ceil(signal_frames / _BLOCK_FRAMES)

        padded = np.pad(np.pad(samples, (0, length - len(samples))), margin, "reflect")
        signal = np.zeros(signal_blocks * _BLOCK_FRAMES * hop + 2 * margin, np.float32)
        signal[: len(padded)] = padded[: len(signal)]
        signal = self._arrays.copy_from_host(signal)
        blocks = [self._silence] * math.ceil(frame_count / _BLOCK_FRAMES)
        for index in range(signal_blocks):
            frames = signal[index * _BLOCK_FRAMES * hop :][self._frame_indices]
            spectrum = xp.fft.rfft(frames * self._hann_window)
            power = (spectrum.real**2 + spectrum.imag**2).T
            blocks[index] = (power[self._filter_bins] * self._filter_weights).sum(1)

        log_mel = xp.log10(xp.concatenate(blocks, 1)[:, :frame_count].clip(_MIN_POWER))
        return (xp.maximum(log_mel, log_mel.max() - _DYNAMIC_RANGE) + 4) / 4

    def slice_window(self, features: Array, first_frame: int) -> Array:
        """One window of `features`, padded with zeros as in transformers."""
        window_frames = self._config.window_frames
        window = features[:, first_frame : first_frame + window_frames]
        if window.shape[1] == window_frames:
            return window
        padded = self._arrays.xp.zeros_like(features[:, :window_frames])
        padded[:, : window.shape[1]] = window
        return padded
