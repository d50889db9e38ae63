"""Compares a created environment with its recipe, which uv's configuration can override."""

import re
import tomllib
from contextlib import suppress
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.environments.environment import Environment, Recipe
from pytest_migo.transcription.environments.recipes import EDITABLE_OPTION, find_local_source

_TRAILING_OPTIONS = re.compile(r"\s+--\w.*")
_WHEEL_NAME = re.compile(r"(?:^|[/\\])(?P<name>[\w.]+)-\d[^/\\]*\.whl(?:[?#\[].*)?$")
_FULL_VERSION = re.compile(r"^version_info *= *(\S+)", re.MULTILINE)


def verify_requirements(recipe: Recipe, environment: Environment, model_name: str) -> None:
    """Raise `UsageError` if an installed package violates a requirement or a constraint."""
    match = _FULL_VERSION.search((environment.directory / "pyvenv.cfg").read_text("utf-8"))
    full_version = match[1] if match else environment.python_version
    marker_values = {
        "python_version": environment.python_version,
        "python_full_version": full_version,
        "implementation_version": full_version,
    }
    for lines, is_required in ((recipe.requirements, True), (recipe.constraints, False)):
        for requirement in filter(None, (_parse_requirement(line, recipe) for line in lines)):
            if requirement.marker and not requirement.marker.evaluate(marker_values):
                continue
            installed = environment.get_version(requirement.name)
            if _is_satisfied(requirement, installed) if installed else not is_required:
                continue
            expected = " from a URL or a path" if requirement.url else requirement.specifier
            raise UsageError(
                f"the `environment` of the model '{model_name}' requires {requirement.name}"
                f"{expected}, but uv installed {installed or 'no version'}. Remove the package "
                "from `override-dependencies` and `exclude-dependencies` in pyproject.toml or "
                "uv.toml, and from UV_OVERRIDE."
            )


def _is_satisfied(requirement: Requirement, installed: str) -> bool:
    version, _, source_digest = installed.partition(" ")
    if requirement.url:
        return bool(source_digest)
    return not requirement.specifier or requirement.specifier.contains(version, prereleases=True)


def _parse_requirement(line: str, recipe: Recipe) -> Requirement | None:
    """Return None for an option, and for a source whose package name is known only to its build."""
    line = _TRAILING_OPTIONS.sub("", line)
    source, separator, marker = EDITABLE_OPTION.sub("", line).partition(";")
    if source.startswith("-"):
        return None
    name = None
    if wheel := _WHEEL_NAME.search(unquote(source.strip())):
        name = wheel["name"]
    elif project := find_local_source(line, recipe.directory):
        with suppress(OSError, ValueError, KeyError):
            name = tomllib.loads((project / "pyproject.toml").read_text("utf-8"))["project"]["name"]
    with suppress(InvalidRequirement):
        if name:
            return Requirement(f"{name} @ file:source {separator}{marker}")
        requirement = Requirement(line)
        # A file name such as `toolkit-1.0.tar.gz` is also a valid package name.
        return (
            None
            if find_local_source(line, recipe.directory) and not requirement.url
            else requirement
        )
    return None
