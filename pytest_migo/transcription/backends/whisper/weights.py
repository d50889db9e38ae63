"""Reads a Whisper checkpoint's tensors as NumPy arrays, and validates them against its config."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.backends.transformers_format import list_weight_files
from pytest_migo.transcription.backends.whisper.config import NetworkConfig
from pytest_migo.transcription.worker.runners.transformers_loading import check_missing_weights

type Tensor = NDArray[Any]

_TOKEN_EMBEDDING = "decoder.embed_tokens.weight"


class Weights:
    """Tensors are read on demand, so that loading holds no second copy of the model."""

    def __init__(self, directory: Path, config: NetworkConfig) -> None:
        self._directory = directory
        self._shapes = dict(_list_shapes(config))
        self._readers = {
            name.removeprefix("model."): reader
            for path in list_weight_files(directory)
            for name, reader in _open_weight_file(path).items()
        }
        if config.tie_word_embeddings and (tied := self._readers.get(_TOKEN_EMBEDDING)):
            self._readers.setdefault("proj_out.weight", tied)
        check_missing_weights(str(directory), self._shapes.keys() - self._readers.keys())

    def read_tensor(self, name: str) -> Tensor:
        """The tensor in float16 if it is stored so, and otherwise in float32."""
        tensor = self._readers[name]()
        if tensor.shape != self._shapes[name]:
            raise ModelError(
                f"{name} in {self._directory} has shape {tensor.shape}, but config.json implies "
                f"{self._shapes[name]}. Restore the checkpoint."
            )
        return tensor if tensor.dtype == np.float16 else tensor.astype(np.float32, copy=False)

    def read_layers(self, *names: str) -> tuple[Tensor, Tensor]:
        """The weight and bias of layers with one input, concatenated into a single layer."""
        weights = [self.read_tensor(f"{name}.weight") for name in names]
        biases = [
            self.read_tensor(f"{name}.bias")
            if f"{name}.bias" in self._shapes
            else np.zeros(len(weight), weight.dtype)
            for name, weight in zip(names, weights, strict=True)
        ]
        return np.concatenate(weights) if names[1:] else weights[0], np.concatenate(biases)


def _open_weight_file(path: Path) -> dict[str, Callable[[], Tensor]]:
    if path.suffix == ".safetensors":
        np.dtype(ml_dtypes.bfloat16)  # Importing ml_dtypes registers the type by name.
        file: Any = safe_open(path, framework="numpy")
        return {name: partial(file.get_tensor, name) for name in file.keys()}  # noqa: SIM118
    import torch

    tensors = torch.load(path, map_location="cpu", weights_only=True)
    return {name: partial(_convert_to_numpy, tensor) for name, tensor in tensors.items()}


def _convert_to_numpy(tensor: Any) -> Tensor:
    return np.asarray(tensor.detach().float().numpy())


def _list_shapes(config: NetworkConfig) -> Iterator[tuple[str, tuple[int, ...]]]:
    width = config.d_model
    yield "encoder.embed_positions.weight", (config.max_source_positions, width)
    yield "decoder.embed_positions.weight", (config.max_target_positions, width)
    yield _TOKEN_EMBEDDING, (config.vocab_size, width)
    yield "proj_out.weight", (config.vocab_size, width)
    layers: dict[str, tuple[int, ...]] = {
        "encoder.conv1": (width, config.num_mel_bins, 3),
        "encoder.conv2": (width, width, 3),
    }
    for stack, layer_count, hidden_width, attentions in (
        ("encoder", config.encoder_layers, config.encoder_ffn_dim, ["self_attn"]),
        ("decoder", config.decoder_layers, config.decoder_ffn_dim, ["self_attn", "encoder_attn"]),
    ):
        layers[f"{stack}.layer_norm"] = (width,)
        for prefix in (f"{stack}.layers.{index}" for index in range(layer_count)):
            layers[f"{prefix}.fc1"] = (hidden_width, width)
            layers[f"{prefix}.fc2"] = (width, hidden_width)
            layers[f"{prefix}.final_layer_norm"] = (width,)
            for attention in attentions:
                layers[f"{prefix}.{attention}_layer_norm"] = (width,)
                for projection in ("q", "k", "v", "out"):
                    layers[f"{prefix}.{attention}.{projection}_proj"] = (width, width)
    for name, shape in layers.items():
        yield f"{name}.weight", shape
        if not name.endswith("k_proj"):
            yield f"{name}.bias", shape[:1]
