"""Compiles and runs networks on OpenVINO in IEEE float32."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_migo.core.errors import MigoError, ModelError
from pytest_migo.transcription.devices import get_usable_memory_bytes

# OpenVINO reports each import to Google Analytics, unless it cannot import this package.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
openvino: Any = import_module("openvino")
import_module("openvino.opset13")

# OpenVINO keeps up to 5 MB for each input shape that it has seen, until the model is released.
_MAX_CACHED_SHAPES = 128
_MAX_WORKING_BYTES = 4 << 30
_MAX_CAUSE_LENGTH = 500


def divide_cores(cores: int, *, worker_bytes: int) -> tuple[int, int]:
    """The worker count and threads per worker. Workers scale better, but each needs memory."""
    # The rest is for the weights, the audio and the pytest process.
    budget = min(_MAX_WORKING_BYTES, get_usable_memory_bytes() // 3)
    threads = -(-cores // max(1, budget // worker_bytes))
    return cores // threads, threads


def compile_model(model: Any, *, workers: int, threads: int) -> Any:
    """Compile a model, or the file of one, for `workers` concurrent requests."""
    # Every inference calls this, and two threads deadlock if both make its first call.
    openvino.Type.f32.to_dtype()
    properties = {
        # The default is bfloat16 or float16 on processors that support them.
        "INFERENCE_PRECISION_HINT": "f32",
        "EXECUTION_MODE_HINT": "ACCURACY",
        "NUM_STREAMS": workers,
        "INFERENCE_NUM_THREADS": workers * threads,
        "ENABLE_CPU_PINNING": False,
        "ENABLE_HYPER_THREADING": True,
    }
    return openvino.Core().compile_model(model, "CPU", properties)


@contextmanager
def report_export_errors(location: str, *libraries: str) -> Iterator[None]:
    """Attribute a failure to the versions of `libraries`, not to the checkpoint."""
    try:
        yield
    except MigoError:
        raise
    except Exception as error:
        versions = " and ".join(f"{name} {version(name)}" for name in libraries)
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_CAUSE_LENGTH]
        raise ModelError(
            f"Exporting {location} failed with {versions}: {cause}. Install other versions, "
            "or set the model option `engine: torch`."
        ) from error


class OpenVinoNetwork:
    """An exported network with one input of varying shape, for `workers` concurrent threads."""

    def __init__(self, path: Path, *, workers: int, threads: int) -> None:
        self._path, self._workers, self._threads = path, workers, threads
        self._lock = threading.Lock()
        self._recompile_model()

    def __call__(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        with self._lock:
            if len(self._shapes) >= _MAX_CACHED_SHAPES:
                self._recompile_model()
            self._shapes.add(values.shape)
            idle_requests = self._idle_requests
            request = idle_requests.pop() if idle_requests else self._model.create_infer_request()
        output: NDArray[np.float32] = request.infer([values], share_inputs=True)[0]
        idle_requests.append(request)
        return output

    def _recompile_model(self) -> None:
        self._shapes: set[tuple[int, ...]] = set()
        self._idle_requests: list[Any] = []
        self._model = compile_model(self._path, workers=self._workers, threads=self._threads)
