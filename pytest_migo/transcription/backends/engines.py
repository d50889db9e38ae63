"""The choice between OpenVINO and torch, for the backends that run on both."""

from typing import Literal

from pydantic import Field

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.backend import Engine, Options

OPENVINO = Engine(name="openvino", requires=("openvino",), extra="whisper")
TORCH = Engine(name="torch", requires=("torch",), extra="gpu")


class EngineOptions(Options):
    # The identity has the resolved engine, so `auto` and its explicit equivalent share a cache.
    engine: Literal["auto", "openvino", "torch"] = Field("auto", exclude=True)


def resolve_engine(options: EngineOptions, device: str) -> Engine:
    engine = OPENVINO if device == "cpu" and options.engine != "torch" else TORCH
    if options.engine not in ("auto", engine.name):
        raise UsageError(
            f"`engine: {options.engine}` does not support the device {device}. "
            "Remove `engine`, or use --migo-device cpu."
        )
    return engine
