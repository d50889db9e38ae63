"""Resolves the devices, engine and library versions of a model before it is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_migo.core.errors import UsageError, create_missing_extra_error
from pytest_migo.transcription.backend import Backend, Engine
from pytest_migo.transcription.devices import find_torch_cuda_problem, resolve_devices
from pytest_migo.transcription.environments.environment import Environment
from pytest_migo.transcription.registry import get_installed_versions
from pytest_migo.transcription.settings import Settings


@dataclass(frozen=True, slots=True, kw_only=True)
class Runtime:
    """A model's devices and engine. A worker that cannot use them fails without a fallback."""

    devices: tuple[str, ...]
    engine: Engine | None
    versions: dict[str, str | None]
    warning: str | None

    @property
    def identity(self) -> dict[str, Any]:
        identity = {"libraries": self.versions, "device": self.devices[0].partition(":")[0]}
        return identity | ({"engine": self.engine.name} if self.engine else {})


def resolve_runtime(
    model_name: str,
    backend: type[Backend],
    options: Any,
    settings: Settings,
    environment: Environment | None,
) -> Runtime:
    """Raise `UsageError` if a library that the model needs on its device is not installed."""
    versions = (
        get_installed_versions(backend.requires, environment)
        if environment
        else _require_versions(f"the model '{model_name}'", backend.requires, backend.extra)
    )
    devices, warning = _select_devices(backend, settings), None
    is_automatic = settings.device == "auto" and settings.ray is None
    if (
        is_automatic
        and devices[0] != "cpu"
        and (problem := _find_gpu_problem(backend, options, environment))
    ):
        devices = ("cpu",)
        warning = f"'{model_name}' runs on the CPU although a GPU is present: {problem}."
    engine = backend.select_engine(options, devices[0])
    if engine:
        feature = f"the model '{model_name}' on {devices[0]}"
        versions |= _require_versions(feature, engine.requires, engine.extra)
    return Runtime(devices=devices, engine=engine, versions=versions, warning=warning)


def _find_gpu_problem(
    backend: type[Backend], options: Any, environment: Environment | None
) -> str | None:
    try:
        engine = backend.select_engine(options, "cuda")
    except UsageError as error:  # The options are valid only on a CPU.
        return str(error).partition(". ")[0]
    if engine and None in get_installed_versions(engine.requires).values():
        return f"the '{engine.extra}' extra is not installed (pytest-migo[{engine.extra}])"
    return find_torch_cuda_problem(environment.search_path if environment else None)


def _require_versions(
    feature: str, distributions: Sequence[str], extra: str | None
) -> dict[str, str | None]:
    versions = get_installed_versions(distributions)
    if missing_names := [name for name, version in versions.items() if version is None]:
        if extra:
            raise create_missing_extra_error(feature, extra)
        raise UsageError(
            f"{feature} requires missing packages: pip install {' '.join(missing_names)}"
        )
    return versions


def _select_devices(backend: type[Backend], settings: Settings) -> tuple[str, ...]:
    if settings.ray is not None and not backend.uses_network:
        from pytest_migo.transcription.ray.cluster import select_cluster_device

        return (select_cluster_device(settings, uses_device=backend.uses_device),)
    devices = resolve_devices(settings.device)
    return devices if backend.uses_device or settings.device != "auto" else ("cpu",)
