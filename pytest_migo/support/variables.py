"""Expands `${VAR}` in plan values at the time of use, so that secrets are never stored."""

import os
import re
from pathlib import Path

from pytest_migo.core.errors import UsageError
from pytest_migo.support.redaction import VARIABLE_PATTERN, register_secret_path

# A path up to the end of the last component that contains a variable.
_VARIABLE_PREFIX = re.compile(rf".*{VARIABLE_PATTERN.pattern}[^/\\]*", re.DOTALL)


class UnsetVariableError(UsageError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The environment variable {name} is not set.")
        self.name = name


def expand_variables(template: str) -> str:
    """An empty variable counts as unset, because CI services pass withheld secrets as empty."""

    def get_value(match: re.Match[str]) -> str:
        if value := os.environ.get(match[1]):
            return value
        raise UnsetVariableError(match[1])

    return VARIABLE_PATTERN.sub(get_value, template)


def resolve_path(template: str, plan_directory: Path) -> Path:
    """Expand a path from a plan, and register the values of its variables for redaction."""
    if "\0" in template:
        raise UsageError("a path cannot contain a null character. Enclose it in single quotes.")
    if prefix := _VARIABLE_PREFIX.match(template):
        _register_secret_paths(prefix[0], plan_directory)
    return _join_path(plan_directory, expand_variables(template))


def resolve_stored_path(template: str) -> Path:
    """Expand a path from results.json. If a variable is unset, the path is left unexpanded."""
    try:
        return (
            _join_path(Path(), expand_variables(template)) if "${" in template else Path(template)
        )
    except UnsetVariableError:
        return Path(template)


def _join_path(directory: Path, name: str) -> Path:
    return Path(os.path.normpath(directory / os.path.expanduser(name)))


def _register_secret_paths(template: str, directory: Path) -> None:
    value = os.path.expanduser(expand_variables(template))
    path = _join_path(directory, value)
    placeholder = (
        os.path.expanduser(template) if os.path.isabs(value) else os.path.join(directory, template)
    )
    public_paths = (directory, _join_path(directory, template.partition("${")[0]))
    # A manifest's audio is in the same or a parent directory, which reveals most of the value.
    for depth, ancestor in enumerate((path, *path.parents)[:-1]):
        if depth and any(public.is_relative_to(ancestor) for public in public_paths):
            break
        register_secret_path(str(ancestor), placeholder=placeholder + "/.." * depth)
