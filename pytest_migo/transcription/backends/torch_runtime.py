"""Device setup and CUDA graphs for the engines that run on torch."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

import torch
from torch import Tensor

from pytest_migo.core.errors import ModelError


def configure_device(name: str) -> torch.device:
    """Select the device for this thread, with IEEE arithmetic for float32."""
    device = torch.device(name)
    if device.type == "cuda":
        if (device.index or 0) >= torch.cuda.device_count():
            raise ModelError(
                f"torch {torch.__version__} cannot use the device {name}. Install a CUDA build "
                "of torch that the driver supports, or use --migo-device cpu."
            )
        torch.cuda.set_device(device)
        # By default, cuDNN's convolutions round float32 inputs to TF32.
        torch.backends.cudnn.conv.fp32_precision = "ieee"  # type: ignore[attr-defined]
        torch.backends.cuda.matmul.fp32_precision = "ieee"
    return device


class DeviceMemory(NamedTuple):
    free_bytes: int
    total_bytes: int


def query_cuda_memory(device: torch.device) -> DeviceMemory | None:
    if device.type != "cuda":
        return None
    torch.cuda.empty_cache()
    return DeviceMemory(*torch.cuda.mem_get_info(device))


def is_out_of_memory(error: Exception) -> bool:
    """Graph instantiation and cuBLAS report a lack of memory with other exception types."""
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError)
        and bool(re.search("out of memory|ALLOC_FAILED", str(error)))
    )


class GraphCache:
    """Replays functions as CUDA graphs, which need one launch and one release of the GIL.

    A function must read its inputs from tensors that stay in place. Off CUDA it is simply called.
    """

    def __init__(self, device: torch.device) -> None:
        self._is_enabled = device.type == "cuda"
        # Destroying a graph can free its stream's cuBLAS workspace, so names share no stream.
        self._streams: defaultdict[str, torch.Stream] = defaultdict(lambda: torch.Stream(device))
        self._graphs: defaultdict[str, dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor]]] = (
            defaultdict(dict)
        )

    def run_function(
        self, name: str, function: Callable[[], Tensor], variant: Hashable = None
    ) -> Tensor:
        """The output is valid until the next call with `name`, whose variants share memory."""
        if not self._is_enabled:
            return function()
        variants = self._graphs[name]
        if variant not in variants:
            variants[variant] = _capture_graph(
                self._streams[name], function, next(iter(variants.values()), None)
            )
        graph, output = variants[variant]
        graph.replay()
        return output

    def clear_graphs(self, name: str) -> None:
        self._graphs.pop(name, None)


def _capture_graph(
    stream: torch.Stream,
    function: Callable[[], Tensor],
    sibling: tuple[torch.cuda.CUDAGraph, Tensor] | None,
) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with stream:
        # Libraries initialize on first use, which is not allowed during a capture.
        output = sibling[1] if sibling else torch.empty_like(function())
        if sibling is None:  # The graph's memory pool cannot reuse the warm-up's blocks.
            torch.cuda.empty_cache()
        graph.capture_begin(pool=sibling[0].pool() if sibling else None)
        try:
            output.copy_(function())
        finally:
            graph.capture_end()
    torch.cuda.synchronize()
    return graph, output
