"""The CPU engine: builds the network with OpenVINO's operation set, without torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_migo.transcription.backend import Setup
from pytest_migo.transcription.backends.openvino_runtime import (
    compile_model,
    divide_cores,
    openvino,
    report_export_errors,
)
from pytest_migo.transcription.backends.whisper.config import NetworkConfig, WhisperConfig
from pytest_migo.transcription.backends.whisper.engine import (
    Array,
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

opset = openvino.opset13
type Node = Any

# OpenVINO prepares kernels for each new input shape, so cache lengths are rounded up to this.
_LENGTH_STEP = 16


def create_engines(setup: Setup, config: WhisperConfig, weights: Weights) -> list[WhisperEngine]:
    """One engine for each worker thread. They share the compiled models."""
    network, beam_size = config.network, setup.options.beam_size
    slot_bytes = 4 * count_slot_values(network, beam_size)
    slot_count = count_cpu_slots(slot_bytes)
    workers, threads = divide_cores(setup.cores, worker_bytes=slot_count * slot_bytes)
    ops = _GraphOperations(weights, is_quantized=setup.options.precision == "int8")
    with report_export_errors(setup.located.location, "openvino"):
        encoder = compile_model(_build_encoder(ops, config), workers=workers, threads=threads)
        decoder = compile_model(
            _build_decoder(ops, network, beam_size), workers=workers, threads=threads
        )
    embeddings = [
        weights.read_tensor(f"decoder.embed_{name}.weight") for name in ("tokens", "positions")
    ]
    arrays = NumpyArrays()
    return [
        OpenVinoEngine(
            encoder,
            decoder,
            embeddings,
            arrays,
            KeyValueCache(arrays, network, slot_count, beam_size),
        )
        for _ in range(workers)
    ]


class NumpyArrays:
    xp: Any = np

    def copy_from_host(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def copy_to_host(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def create_zeros(self, shape: Sequence[int]) -> Array:
        return np.zeros(shape, np.float32)

    def compute_logsumexp(self, scores: Array) -> Array:
        # SciPy's version takes several times as long, and 0.2 s to import.
        maximums = np.nan_to_num(scores.max(axis=1), neginf=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(np.exp(scores - maximums[:, None]).sum(axis=1)) + maximums

    def find_top_k(self, scores: Array, count: int) -> tuple[Array, Array]:
        if count == 1:
            indices = scores.argmax(axis=1, keepdims=True)
        else:
            indices = np.argpartition(scores, -count, axis=1)[:, -count:]
        return np.take_along_axis(scores, indices, axis=1), indices


class OpenVinoEngine:
    encoder_batch_size = 1

    def __init__(
        self,
        encoder: Any,
        decoder: Any,
        embeddings: Sequence[Array],
        arrays: ArrayLibrary,
        cache: KeyValueCache,
    ) -> None:
        self.arrays = arrays
        self.cache = cache
        self._token_embedding, self._position_embedding = embeddings
        self._encoder = encoder.create_infer_request()
        self._decoder = decoder.create_infer_request()

    def encode_windows(self, windows: Sequence[Array], first_slot: int) -> None:
        for index, output in enumerate(_split_layers(self.cache.cross_attention)):
            tensor = openvino.Tensor(output[first_slot : first_slot + 1], shared_memory=True)
            self._encoder.set_output_tensor(index, tensor)
        _run_request(self._encoder, [np.stack(windows)])

    def compute_logits(self, tokens: NDArray[np.int64], positions: NDArray[np.int64]) -> Array:
        cache, row_count = self.cache, len(tokens)
        hidden = self._token_embedding[tokens].astype(np.float32)
        hidden += self._position_embedding[positions]
        history = cache.self_attention[
            :, :, :row_count, :, : (positions.max() // _LENGTH_STEP + 1) * _LENGTH_STEP
        ]
        # The graph appends the new token's key and value after the history.
        columns = np.arange(history.shape[-2] + 1)
        is_visible = (columns < positions[:, None]) | (columns == columns[-1])
        mask = np.where(is_visible, np.float32(0), np.float32(-np.inf))[:, None, :, None]
        windows = cache.cross_attention[:, :, : row_count // cache.beam_size]
        inputs = [hidden[:, None], mask, *_split_layers(history.copy()), *_split_layers(windows)]
        _run_request(self._decoder, inputs)
        logits, appended = (tensor.data for tensor in self._decoder.output_tensors)
        # The two index arrays put the row axis first.
        cache.self_attention[:, :, np.arange(row_count), :, positions] = appended.reshape(
            row_count, len(history), 2, history.shape[3], -1
        )
        return logits[:, 0]

    def recover_from(self, error: Exception) -> bool:
        return False


def _run_request(request: Any, inputs: Sequence[Array]) -> None:
    for index, values in enumerate(inputs):
        request.set_input_tensor(index, openvino.Tensor(values, shared_memory=True))
    request.infer(share_outputs=True)


def _split_layers(cache: Array) -> list[Array]:
    return [part for layer in cache for part in layer]


def _build_encoder(ops: "_GraphOperations", config: WhisperConfig) -> Any:
    features = opset.parameter([1, config.network.num_mel_bins, config.window_frames], np.float32)
    hidden = run_encoder(ops, config.network, features)
    outputs = _split_layers(project_encoder_output(ops, config.network, hidden))
    return openvino.Model(outputs, [features])


def _build_decoder(ops: "_GraphOperations", config: NetworkConfig, beam_size: int) -> Any:
    heads = config.decoder_attention_heads
    head_width = config.d_model // heads
    hidden = opset.parameter([-1, 1, config.d_model], np.float32)
    mask = opset.parameter([-1, 1, -1, 1], np.float32)
    history, windows = (
        [
            [opset.parameter([-1, heads, length, head_width], np.float32) for _ in "kv"]
            for _ in range(config.decoder_layers)
        ]
        for length in (-1, config.max_source_positions)
    )
    appended: list[Node] = []

    def attend_to_history(layer: int, query: Node, key: Node, value: Node) -> Node:
        appended.extend((key, value))
        keys, values = (
            opset.concat(pair, 2) for pair in zip(history[layer], (key, value), strict=True)
        )
        return _attend_to_cache(query, keys, values, mask)

    def attend_to_window(layer: int, query: Node) -> Node:
        # The beams of a slot are the time steps of one query.
        beams = ops.swap_axes(opset.reshape(query, [-1, beam_size, heads, head_width], False))
        output = ops.swap_axes(_attend_to_cache(beams, *windows[layer]))
        return opset.reshape(output, [-1, heads, 1, head_width], False)

    logits = run_decoder(
        ops, config, hidden, self_attention=attend_to_history, cross_attention=attend_to_window
    )
    inputs = [hidden, mask, *_split_layers(history), *_split_layers(windows)]
    return openvino.Model([logits, opset.concat(appended, 1)], inputs)


def _attend_to_cache(query: Node, keys: Node, values: Node, mask: Node = None) -> Node:
    # Scores are [keys, queries], which OpenVINO does not fuse. Its fused attention kernel
    # repacks all keys at every step, and takes three times as long for a single query.
    scores = opset.matmul(keys, _scale_query(query), False, True)
    weights = opset.softmax(scores if mask is None else scores + mask, 2)
    return opset.matmul(weights, values, True, False)


def _scale_query(query: Node) -> Node:
    head_width = query.get_output_partial_shape(0)[3].get_length()
    return query * _create_constant(np.array(head_width**-0.5))


class _GraphOperations:
    def __init__(self, weights: Weights, *, is_quantized: bool) -> None:
        self._weights = weights
        self._is_quantized = is_quantized

    def get_constant(self, name: str) -> Node:
        return _create_constant(self._weights.read_tensor(name))

    def apply_convolution(self, inputs: Node, name: str, stride: int) -> Node:
        weight, bias = self._weights.read_layers(name)
        output = opset.convolution(inputs, _create_constant(weight), [stride], [1], [1], [1])
        return output + _create_constant(bias[:, None])

    def apply_linear(self, inputs: Node, name: str) -> Node:
        weight, bias = self._weights.read_layers(name)
        matrix = _quantize_rows(weight) if self._is_quantized else _create_constant(weight)
        output = opset.matmul(inputs, matrix, False, True)
        return output + _create_constant(bias) if bias.any() else output

    def apply_layer_norm(self, inputs: Node, name: str) -> Node:
        scale, bias = map(_create_constant, self._weights.read_layers(name))
        return opset.mvn(inputs, [2], True, LAYER_NORM_EPSILON, "inside_sqrt") * scale + bias

    def apply_gelu(self, inputs: Node) -> Node:
        return opset.gelu(inputs, "erf")

    def apply_attention(self, query: Node, key: Node, value: Node) -> Node:
        weights = opset.softmax(opset.matmul(_scale_query(query), key, False, True), 3)
        return opset.matmul(weights, value, False, False)

    def swap_axes(self, inputs: Node) -> Node:
        rank = len(inputs.get_output_partial_shape(0))
        return opset.transpose(inputs, [0, 2, 1, 3][:rank])

    def project_heads(self, inputs: Node, names: Sequence[str], heads: int) -> list[Node]:
        shape = [0, 0, heads, inputs.get_output_partial_shape(0)[2].get_length() // heads]
        return [
            self.swap_axes(opset.reshape(self.apply_linear(inputs, name), shape, True))
            for name in names
        ]

    def merge_heads(self, inputs: Node) -> Node:
        return opset.reshape(self.swap_axes(inputs), [0, 0, -1], True)


def _create_constant(values: Array) -> Node:
    return opset.constant(np.ascontiguousarray(values, np.float32), shared_memory=True)


def _quantize_rows(weight: Array) -> Node:
    """Symmetric int8 weights with one scale for each output channel."""
    scales = np.maximum(np.abs(weight).max(axis=1, keepdims=True).astype(np.float32) / 127, 1e-12)
    integers = opset.constant(np.round(weight / scales).astype(np.int8))
    return opset.convert(integers, np.float32) * _create_constant(scales)
