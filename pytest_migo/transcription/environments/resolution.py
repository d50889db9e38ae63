"""Selects the environment in which a model runs."""

from dataclasses import replace
from pathlib import Path

from pytest_migo.core.errors import UsageError, create_missing_extra_error
from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.support.variables import resolve_path
from pytest_migo.transcription.backend import Backend
from pytest_migo.transcription.environments.creation import (
    ProgressHandler,
    create_environment,
    find_created_environment,
    find_uv,
)
from pytest_migo.transcription.environments.environment import Environment, normalize_package_name
from pytest_migo.transcription.environments.inspection import inspect_environment
from pytest_migo.transcription.environments.recipes import create_recipe, hash_source_files
from pytest_migo.transcription.registry import get_installed_versions
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import ModelSpec


def resolve_environment(
    spec: ModelSpec, backend: type[Backend], settings: Settings, report_progress: ProgressHandler
) -> Environment | None:
    """Return the model's environment, which is created if necessary, or None for pytest's."""
    environment = _select_environment(spec, backend, settings, report_progress)
    return environment and add_source_digests(environment, backend, settings.cache)


def _select_environment(
    spec: ModelSpec, backend: type[Backend], settings: Settings, report_progress: ProgressHandler
) -> Environment | None:
    requested, directory = spec.entry.environment, spec.entry.directory.absolute()
    required_packages = ("numpy", *backend.requires)
    if isinstance(requested, str):
        existing = inspect_environment(resolve_path(requested, directory), settings.cache)
        if missing_names := [name for name in required_packages if not existing.get_version(name)]:
            raise UsageError(
                f"the model '{spec.name}' requires packages that its `environment` lacks. "
                f"Install them in {existing.directory}: {' '.join(missing_names)}"
            )
        return existing
    if requested is None and not needs_default_environment(backend):
        return None
    complete_spec = _apply_defaults(requested, backend.default_environment)
    recipe = create_recipe(complete_spec, required_packages, directory, settings.cache)
    if environment := find_created_environment(recipe, settings.cache):
        return environment
    if requested is None and backend.extra and find_uv() is None:
        raise create_missing_extra_error(f"the model '{spec.name}'", backend.extra)
    if settings.offline:
        raise UsageError(
            f"the environment of the model '{spec.name}' has not been created. "
            "Run once online, without --migo-offline."
        )
    return create_environment(recipe, settings.cache, spec.name, report_progress)


def needs_default_environment(backend: type[Backend]) -> bool:
    return bool(backend.default_environment) and (
        None in get_installed_versions(backend.requires).values()
    )


def add_source_digests(
    environment: Environment, backend: type[Backend], cache_directory: Path
) -> Environment:
    """An editable toolkit can change without an installation, so its source is hashed."""
    digests = {
        name: hash_source_files(Path(project), cache_directory, ".py")[:32]
        for name in map(normalize_package_name, backend.requires)
        if (project := environment.editable_projects.get(name))
    }
    return replace(environment, source_digests=digests)


def _apply_defaults(
    requested: EnvironmentSpec | None, default: EnvironmentSpec | None
) -> EnvironmentSpec:
    requested, default = requested or EnvironmentSpec(), default or EnvironmentSpec()
    packages = requested.packages or (() if requested.requirements else default.packages)
    return replace(requested, python=requested.python or default.python, packages=packages)
