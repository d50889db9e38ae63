"""Runs a wav2vec2 model on torch, in padded batches where padding does not change the logits."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pytest_migo.audio.decode import SAMPLE_RATE, Samples
from pytest_migo.transcription.backends.torch_runtime import configure_device
from pytest_migo.transcription.backends.wav2vec2.config import CtcConfig
from pytest_migo.transcription.backends.wav2vec2.conversion import are_logits_close, create_probe


class TorchNetwork:
    def __init__(self, model: Any, config: CtcConfig, device: str) -> None:
        self._device = configure_device(device)
        self._model = model.to(self._device)
        self._config = config
        self._lock = threading.Lock()
        self._first_layer_lengths: Tensor | None = None
        for module in model.modules():
            if isinstance(module, torch.nn.GroupNorm) and module.num_groups == module.num_channels:
                module.register_forward_hook(self._normalize_without_padding)
        probe = create_probe()
        self.supports_padding = are_logits_close(
            self._run_padded([probe])[0], self._run_unpadded(probe)
        )

    def compute_logits(self, clips: Sequence[Samples]) -> list[Samples]:
        with self._lock:
            if self.supports_padding and len(clips) > 1:
                return self._run_padded(clips)
            return [self._run_unpadded(clip) for clip in clips]

    def _run_unpadded(self, clip: Samples) -> Samples:
        self._first_layer_lengths = None
        logits: Samples = self._run_model(np.array(clip, np.float32, ndmin=2))[0]
        return logits

    def _run_padded(self, clips: Sequence[Samples]) -> list[Samples]:
        lengths = np.array([len(clip) for clip in clips])
        # cuDNN plans each new input shape, so the padded length is a whole number of seconds.
        mask = np.arange(-(-lengths.max() // SAMPLE_RATE) * SAMPLE_RATE) < lengths[:, None]
        padded = np.zeros(mask.shape, np.float32)
        padded[mask] = np.concatenate(clips)
        kernel_size, stride = self._config.convolutions[0]
        self._first_layer_lengths = torch.from_numpy((lengths - kernel_size) // stride + 1)
        batch = self._run_model(padded, mask.astype(np.int32))
        return [row[: self._config.count_frames(n)] for row, n in zip(batch, lengths, strict=True)]

    def _run_model(self, *inputs: Any) -> Any:
        with torch.inference_mode():
            tensors = [torch.from_numpy(values).to(self._device) for values in inputs]
            return self._model(*tensors).logits.cpu().numpy()

    def _normalize_without_padding(
        self, module: Any, inputs: tuple[Tensor], output: Tensor
    ) -> Tensor:
        """The group norm of base-size models averages over time, and takes no attention mask."""
        if self._first_layer_lengths is not None:
            for row, length in enumerate(self._first_layer_lengths.tolist()):
                output[row, :, :length] = module.forward(inputs[0][row : row + 1, :, :length])[0]
        return output
