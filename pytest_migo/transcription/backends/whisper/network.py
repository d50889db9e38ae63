"""Whisper's encoder and decoder, defined once over the operations that each engine provides."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol

from pytest_migo.transcription.backends.whisper.config import NetworkConfig

type Tensor = Any  # a torch tensor or an OpenVINO node; both support `+`
LAYER_NORM_EPSILON = 1e-5


class Operations(Protocol):
    """`name` is a layer's name in the checkpoint. Hidden states are [batch, time, width]."""

    def get_constant(self, name: str) -> Tensor: ...

    def apply_convolution(self, inputs: Tensor, name: str, stride: int) -> Tensor: ...

    def apply_linear(self, inputs: Tensor, name: str) -> Tensor: ...

    def apply_layer_norm(self, inputs: Tensor, name: str) -> Tensor: ...

    def apply_gelu(self, inputs: Tensor) -> Tensor: ...

    def apply_attention(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor: ...

    def swap_axes(self, inputs: Tensor) -> Tensor:
        """Exchange axes 1 and 2."""

    def project_heads(self, inputs: Tensor, names: Sequence[str], heads: int) -> Sequence[Tensor]:
        """One tensor of [batch, heads, time, head width] for each linear layer in `names`."""

    def merge_heads(self, inputs: Tensor) -> Tensor: ...


def run_encoder(ops: Operations, config: NetworkConfig, features: Tensor) -> Tensor:
    """Hidden states for features of shape [batch, mel bins, frames]."""
    hidden = ops.apply_gelu(ops.apply_convolution(features, "encoder.conv1", 1))
    hidden = ops.apply_gelu(ops.apply_convolution(hidden, "encoder.conv2", 2))
    hidden = ops.swap_axes(hidden) + ops.get_constant("encoder.embed_positions.weight")
    heads = config.encoder_attention_heads
    for index in range(config.encoder_layers):
        layer = f"encoder.layers.{index}"
        hidden = _add_attention(
            ops, hidden, f"{layer}.self_attn", "qkv", heads, ops.apply_attention
        )
        hidden = _add_feed_forward(ops, hidden, layer)
    return ops.apply_layer_norm(hidden, "encoder.layer_norm")


def project_encoder_output(
    ops: Operations, config: NetworkConfig, hidden: Tensor
) -> Iterator[Sequence[Tensor]]:
    """The cross-attention key and value of each decoder layer."""
    for index in range(config.decoder_layers):
        names = [f"decoder.layers.{index}.encoder_attn.{part}_proj" for part in "kv"]
        yield ops.project_heads(hidden, names, config.decoder_attention_heads)


def run_decoder(
    ops: Operations,
    config: NetworkConfig,
    hidden: Tensor,
    *,
    self_attention: Callable[[int, Tensor, Tensor, Tensor], Tensor],
    cross_attention: Callable[[int, Tensor], Tensor],
) -> Tensor:
    """Logits for embedded tokens. The attention functions take the layer index first."""
    heads = config.decoder_attention_heads
    for index in range(config.decoder_layers):
        layer = f"decoder.layers.{index}"
        for name, parts, attention in (
            ("self_attn", "qkv", partial(self_attention, index)),
            ("encoder_attn", "q", partial(cross_attention, index)),
        ):
            hidden = _add_attention(ops, hidden, f"{layer}.{name}", parts, heads, attention)
        hidden = _add_feed_forward(ops, hidden, layer)
    return ops.apply_linear(ops.apply_layer_norm(hidden, "decoder.layer_norm"), "proj_out")


def _add_attention(
    ops: Operations,
    hidden: Tensor,
    name: str,
    parts: str,
    heads: int,
    attention: Callable[..., Tensor],
) -> Tensor:
    normalized = ops.apply_layer_norm(hidden, f"{name}_layer_norm")
    projections = ops.project_heads(normalized, [f"{name}.{part}_proj" for part in parts], heads)
    return hidden + ops.apply_linear(ops.merge_heads(attention(*projections)), f"{name}.out_proj")


def _add_feed_forward(ops: Operations, hidden: Tensor, layer: str) -> Tensor:
    normalized = ops.apply_layer_norm(hidden, f"{layer}.final_layer_norm")
    expanded = ops.apply_gelu(ops.apply_linear(normalized, f"{layer}.fc1"))
    return hidden + ops.apply_linear(expanded, f"{layer}.fc2")
