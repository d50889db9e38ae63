"""`migo models`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pytest_migo.transcription.backend import Backend, Engine


@click.command("models")
def run_models_command() -> None:
    """List the aliases and the backends, and what is installed."""
    from pytest_migo.transcription.registry import (
        MODEL_ALIASES,
        SAVED_OUTPUT_BACKEND,
        list_backend_names,
    )
    from pytest_migo.transcription.specs import SavedOutputOptions

    names = list_backend_names()
    width = max(map(len, [*MODEL_ALIASES, *names])) + 2
    click.echo("Aliases")
    for alias, spec in MODEL_ALIASES.items():
        click.echo(f"  {alias:<{width}}{spec}")
    click.echo("\nBackends")
    click.echo(f"  {SAVED_OUTPUT_BACKEND:<{width}}ready")
    click.echo(f"  {'':<{width}}options: {', '.join(SavedOutputOptions.model_fields)}")
    for name in names:
        state, *details = _describe_backend(name)
        click.echo(f"  {name:<{width}}{state}")
        for detail in details:
            click.echo(f"  {'':<{width}}{detail}")


def _describe_backend(name: str) -> list[str]:
    """Return the CPU status, CUDA status (if its engine differs) and options of backend `name`."""
    from pytest_migo.core.errors import UsageError
    from pytest_migo.transcription.registry import find_backend

    try:
        backend = find_backend(name)
    except UsageError as error:
        return [f"broken: {error}"]
    cpu_engine = _select_default_engine(backend, "cpu")
    cuda_engine = _select_default_engine(backend, "cuda:0")
    lines = [_get_status(backend, cpu_engine)]
    if cuda_engine != cpu_engine:
        lines.append(f"on cuda: {_get_status(backend, cuda_engine)}")
    if options := ", ".join(backend.options_type.model_fields):
        lines.append(f"options: {options}")
    return lines


def _select_default_engine(backend: "type[Backend]", device: str) -> "Engine | None":
    from pydantic import ValidationError

    from pytest_migo.core.errors import UsageError

    try:
        return backend.select_engine(backend.options_type(), device)
    except (ValidationError, UsageError):  # An option has no default, or `device` is unsupported.
        return None


def _get_status(backend: "type[Backend]", engine: "Engine | None") -> str:
    from pytest_migo.transcription.environments.creation import find_uv
    from pytest_migo.transcription.environments.resolution import needs_default_environment
    from pytest_migo.transcription.registry import get_installed_versions

    if needs_default_environment(backend) and find_uv():
        return "ready (in an environment that the first run creates)"
    remedies = [_get_install_hint(backend.requires, backend.extra)]
    if engine:
        remedies.append(_get_install_hint(engine.requires, engine.extra))
    if remedy := " and ".join(dict.fromkeys(filter(None, remedies))):
        return f"not installed: needs {remedy}"
    versions = get_installed_versions((*backend.requires, *(engine.requires if engine else ())))
    installed_versions = ", ".join(f"{library} {version}" for library, version in versions.items())
    return f"ready ({installed_versions})" if installed_versions else "ready"


def _get_install_hint(distributions: Sequence[str], extra: str | None) -> str:
    """Return the installation instruction for `distributions`, or "" if all are installed."""
    from pytest_migo.core.errors import get_required_python
    from pytest_migo.transcription.registry import get_installed_versions

    versions = get_installed_versions(distributions)
    missing_libraries = ", ".join(
        library for library, version in versions.items() if version is None
    )
    if not (missing_libraries and extra):
        return missing_libraries
    python_version = get_required_python(extra)
    return f"pytest-migo[{extra}]" + (f" on Python {python_version}" if python_version else "")
