"""The interface between the decoding loop and an inference runtime."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pytest_migo.transcription.backends.whisper.config import NetworkConfig

type Array = Any  # a NumPy array or a torch tensor; shared code uses only what both support

_MAX_CPU_CACHE_BYTES = 1 << 30  # for each worker
_MAX_CPU_SLOTS = 12


class ArrayLibrary(Protocol):
    """The array operations in which NumPy and torch differ."""

    xp: Any  # the `numpy` or `torch` module

    def copy_from_host(self, values: NDArray[Any]) -> Array: ...

    def copy_to_host(self, values: Array) -> NDArray[Any]: ...

    def create_zeros(self, shape: Sequence[int]) -> Array:
        """Return zeros of `shape`, in the dtype of the weights."""

    def compute_logsumexp(self, scores: Array) -> Array:
        """One value for each row."""

    def find_top_k(self, scores: Array, count: int) -> tuple[Array, Array]:
        """The `count` largest values of each row and their indices, in any order."""


class KeyValueCache:
    """Attention keys and values. A slot holds one audio window, and has one row for each beam."""

    def __init__(
        self, arrays: ArrayLibrary, config: NetworkConfig, slot_count: int, beam_size: int
    ) -> None:
        self.slot_count = slot_count
        self.beam_size = beam_size
        self._arrays = arrays
        layers, heads = config.decoder_layers, config.decoder_attention_heads
        head_width = config.d_model // heads
        self.cross_attention = arrays.create_zeros(
            (layers, 2, slot_count, heads, config.max_source_positions, head_width)
        )
        self.self_attention = arrays.create_zeros(
            (layers, 2, slot_count * beam_size, heads, config.max_target_positions, head_width)
        )

    def move_slot(self, source: int, target: int, token_count: int) -> None:
        self.cross_attention[:, :, target] = self.cross_attention[:, :, source]
        size, tokens = self.beam_size, self.self_attention[..., :token_count, :]
        tokens[:, :, target * size : (target + 1) * size] = tokens[
            :, :, source * size : (source + 1) * size
        ]

    def copy_rows(self, sources: Sequence[int], targets: Sequence[int], token_count: int) -> None:
        """Give each beam in `targets` the history of its parent in `sources`."""
        source_rows, target_rows = self._arrays.copy_from_host(np.array([sources, targets]))
        tokens = self.self_attention[..., :token_count, :]
        tokens[:, :, target_rows] = tokens[:, :, source_rows]


def count_slot_values(config: NetworkConfig, beam_size: int) -> int:
    """The number of values in one slot of a `KeyValueCache`."""
    positions = config.max_source_positions + beam_size * config.max_target_positions
    return 2 * config.decoder_layers * positions * config.d_model


def count_cpu_slots(slot_bytes: int) -> int:
    """The number of slots of `slot_bytes` each in one worker's cache in host memory."""
    return max(1, min(_MAX_CPU_SLOTS, _MAX_CPU_CACHE_BYTES // slot_bytes))


class WhisperEngine(Protocol):
    """A network with one key-value cache. Only one thread at a time may use it."""

    arrays: ArrayLibrary
    cache: KeyValueCache
    encoder_batch_size: int

    def encode_windows(self, windows: Sequence[Array], first_slot: int) -> None:
        """Fill consecutive slots from at most `encoder_batch_size` feature windows."""

    def compute_logits(self, tokens: NDArray[np.int64], positions: NDArray[np.int64]) -> Array:
        """Append one token to each of the first rows, and return float32 [rows, vocabulary]."""

    def recover_from(self, error: Exception) -> bool:
        """If `error` is an out-of-memory error, shrink the cache. Return whether to retry."""
