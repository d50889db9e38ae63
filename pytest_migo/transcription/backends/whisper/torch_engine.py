"""The GPU engine, on torch alone. It also runs on a CPU and on Apple's `mps` device.

On CUDA, every matrix product has a shape that depends only on the checkpoint and the GPU model.
cuBLAS selects kernels by shape, so this keeps a clip's logits independent of the other clips in
its batch and of the free memory.
"""

import gc
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.backend import Setup
from pytest_migo.transcription.backends.torch_runtime import (
    GraphCache,
    configure_device,
    is_out_of_memory,
    query_cuda_memory,
)
from pytest_migo.transcription.backends.whisper.config import WhisperConfig
from pytest_migo.transcription.backends.whisper.engine import (
    ArrayLibrary,
    KeyValueCache,
    WhisperEngine,
    count_cpu_slots,
    count_slot_values,
)
from pytest_migo.transcription.backends.whisper.network import (
    LAYER_NORM_EPSILON,
    project_encoder_output,
    run_decoder,
    run_encoder,
)
from pytest_migo.transcription.backends.whisper.weights import Weights

_MAX_ROWS = 256
_MAX_ENCODER_BATCH = 16
_CACHE_MEMORY_SHARE = 0.7  # The rest is for activations, features and CUDA graphs.
# A CUDA graph has fixed shapes, so slot counts and cache lengths are rounded up.
_SLOT_STEP = 16
_MIN_LENGTH = 64
# The other kernels split the keys according to the batch size, which changes the rounding.
_DECODER_ATTENTION = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def create_engines(setup: Setup, config: WhisperConfig, weights: Weights) -> list[WhisperEngine]:
    arrays = TorchArrays(configure_device(setup.device), getattr(torch, setup.options.precision))
    return [TorchEngine(arrays, config, weights, setup.options.beam_size)]


class TorchArrays:
    xp: Any = torch

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self.device = device
        self.dtype = dtype

    def copy_from_host(self, values: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(values)
        if self.device.type == "cuda":  # A copy from pageable memory would wait for the GPU.
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def copy_to_host(self, values: Tensor) -> NDArray[Any]:
        return values.cpu().numpy()

    def create_zeros(self, shape: Sequence[int]) -> Tensor:
        return torch.zeros(shape, dtype=self.dtype, device=self.device)

    def compute_logsumexp(self, scores: Tensor) -> Tensor:
        return scores.logsumexp(1)

    def find_top_k(self, scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
        # Of equal scores, `max` returns the first, as transformers does.
        values, indices = scores.max(1, keepdim=True) if count == 1 else scores.topk(count)
        return values, indices


class TorchEngine:
    def __init__(
        self, arrays: TorchArrays, config: WhisperConfig, weights: Weights, beam_size: int
    ) -> None:
        self.arrays: ArrayLibrary = arrays
        self._device = arrays.device
        self._config = network = config.network
        self._ops = _TorchOperations(arrays, weights)
        memory = query_cuda_memory(self._device)
        self._has_fixed_shapes = memory is not None
        self._graphs = GraphCache(arrays.device)
        slot_bytes = arrays.dtype.itemsize * count_slot_values(network, beam_size)
        max_slots = count_cpu_slots(slot_bytes)
        self.encoder_batch_size = 1
        if memory:
            capacity = memory.total_bytes * _CACHE_MEMORY_SHARE // slot_bytes
            max_slots = min(_MAX_ROWS // beam_size, 1 << max(1, int(capacity)).bit_length() - 1)
            self.encoder_batch_size = min(_MAX_ENCODER_BATCH, max(1, max_slots // 4))
        self._inputs = torch.zeros(
            (2, max_slots * beam_size), dtype=torch.int64, device=self._device
        )
        self._features = arrays.create_zeros(
            (self.encoder_batch_size, network.num_mel_bins, config.window_frames)
        )
        # One pass with a single slot loads the weights and allocates the activations.
        self.cache = KeyValueCache(arrays, network, 1, beam_size)
        self.encode_windows([self._features[0]], 0)
        self.compute_logits(*np.zeros((2, beam_size), np.int64))
        if memory := query_cuda_memory(self._device):
            max_slots = min(max_slots, int(memory.free_bytes * _CACHE_MEMORY_SHARE // slot_bytes))
        self._resize_cache(max(1, max_slots))

    def encode_windows(self, windows: Sequence[Tensor], first_slot: int) -> None:
        count = len(windows)
        self._features[:count] = torch.stack(list(windows))
        encode = partial(run_encoder, self._ops, self._config, self._features)
        hidden = self._graphs.run_function("encoder", encode)
        for layer, parts in enumerate(project_encoder_output(self._ops, self._config, hidden)):
            for index, part in enumerate(parts):
                slots = self.cache.cross_attention[layer, index, first_slot : first_slot + count]
                slots.copy_(part[:count])

    def compute_logits(self, tokens: NDArray[np.int64], positions: NDArray[np.int64]) -> Tensor:
        slot_count, length = len(tokens) // self.cache.beam_size, int(positions.max()) + 1
        if self._has_fixed_shapes:
            step = min(_SLOT_STEP, 1 << slot_count.bit_length())
            slot_count = min(self.cache.slot_count, -(-slot_count // step) * step)
            length = max(_MIN_LENGTH, 1 << (length - 1).bit_length())
        inputs = np.zeros(self._inputs.shape, np.int64)
        inputs[:, : len(tokens)] = tokens, positions
        self._inputs.copy_(self.arrays.copy_from_host(inputs))
        decode = partial(self._run_decoder, slot_count, length)
        logits = self._graphs.run_function("decoder", decode, variant=(slot_count, length))
        return logits[: len(tokens), 0].to(torch.float32, copy=True)

    def recover_from(self, error: Exception) -> bool:
        if not is_out_of_memory(error) or self.cache.slot_count == 1:
            return False
        error.__traceback__ = None  # Its frames hold views of the cache.
        self._resize_cache(self.cache.slot_count // 2)
        return True

    def _resize_cache(self, slot_count: int) -> None:
        beam_size = self.cache.beam_size
        self._graphs.clear_graphs("decoder")
        self.cache = KeyValueCache(self.arrays, self._config, 0, beam_size)
        while not self.cache.slot_count:
            gc.collect()
            torch.cuda.empty_cache()
            try:
                self.cache = KeyValueCache(self.arrays, self._config, slot_count, beam_size)
            except torch.OutOfMemoryError as error:
                if not (slot_count := slot_count // 2):
                    raise ModelError(
                        f"{self._device} has no free memory for one clip. Free some, or use "
                        "`precision: float16`, a smaller `beam_size` or --migo-device cpu."
                    ) from error

    def _run_decoder(self, slot_count: int, length: int) -> Tensor:
        ops, beam_size = self._ops, self.cache.beam_size
        row_count = slot_count * beam_size
        tokens, positions = self._inputs if self._has_fixed_shapes else self._inputs[:, :row_count]
        hidden = ops.get_constant("decoder.embed_tokens.weight")[tokens]
        hidden += ops.get_constant("decoder.embed_positions.weight")[positions]
        history = self.cache.self_attention[:, :, :row_count, :, :length]
        rows, positions = torch.arange(row_count, device=self._device), positions[:row_count]
        is_future = torch.arange(history.shape[-2], device=self._device) > positions[:, None]
        mask = torch.where(is_future, -torch.inf, 0).to(hidden.dtype)[:, None, None]
        # Attention covers only the active rows, and writes them into this padded tensor.
        output = torch.zeros_like(hidden).view(len(hidden), history.shape[3], 1, -1)

        def attend_to_history(layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            keys, values = history[layer]
            keys[rows, :, positions] = key[:row_count, :, 0]
            values[rows, :, positions] = value[:row_count, :, 0]
            output[:row_count] = functional.scaled_dot_product_attention(
                query[:row_count], keys, values, mask
            )
            return output

        def attend_to_window(layer: int, query: Tensor) -> Tensor:
            # The beams of a slot are the time steps of one query.
            beams = torch.unflatten(query[:row_count, :, 0], 0, (-1, beam_size)).transpose(1, 2)
            attended = ops.apply_attention(
                beams, *self.cache.cross_attention[layer, :, :slot_count]
            )
            output[:row_count, :, 0] = attended.transpose(1, 2).flatten(0, 1)
            return output

        with sdpa_kernel(_DECODER_ATTENTION):
            logits: Tensor = run_decoder(
                ops,
                self._config,
                hidden[:, None],
                self_attention=attend_to_history,
                cross_attention=attend_to_window,
            )
        return logits


class _TorchOperations:
    def __init__(self, arrays: TorchArrays, weights: Weights) -> None:
        def load_tensor(values: NDArray[Any]) -> Tensor:
            return torch.from_numpy(values).to(arrays.device).to(arrays.dtype)

        self._get_tensor = cache(lambda name: load_tensor(weights.read_tensor(name)))
        self._get_layers: Callable[..., list[Tensor]] = cache(
            lambda *names: [load_tensor(values) for values in weights.read_layers(*names)]
        )

    def get_constant(self, name: str) -> Tensor:
        return self._get_tensor(name)

    def apply_convolution(self, inputs: Tensor, name: str, stride: int) -> Tensor:
        weight, bias = self._get_layers(name)
        return functional.conv1d(inputs, weight, bias, stride=stride, padding=1)

    def apply_linear(self, inputs: Tensor, name: str) -> Tensor:
        return functional.linear(inputs, *self._get_layers(name))

    def apply_layer_norm(self, inputs: Tensor, name: str) -> Tensor:
        scale, bias = self._get_layers(name)
        return functional.layer_norm(inputs, scale.shape, scale, bias, LAYER_NORM_EPSILON)

    def apply_gelu(self, inputs: Tensor) -> Tensor:
        return functional.gelu(inputs)

    def apply_attention(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(query, key, value)

    def swap_axes(self, inputs: Tensor) -> Tensor:
        # Otherwise every residual sum would inherit the transposed layout.
        return inputs.transpose(1, 2).contiguous()

    def project_heads(self, inputs: Tensor, names: Sequence[str], heads: int) -> Sequence[Tensor]:
        projected = functional.linear(inputs, *self._get_layers(*names))
        return (
            torch.unflatten(projected, 2, (len(names), heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        )

    def merge_heads(self, inputs: Tensor) -> Tensor:
        return inputs.transpose(1, 2).flatten(2)
