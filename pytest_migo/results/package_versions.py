"""Compares the package versions in the identities of models."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_migo.transcription.environments.environment import normalize_package_name


def find_version_differences(
    identities: Sequence[Mapping[str, Any]],
) -> dict[str, list[str | None]]:
    """Map each package that has several versions to its version in each identity, or to None.

    The backends' own libraries come first, then Python, then the other packages.
    """
    versions = [_read_versions(identity) for identity in identities]
    library_names = [name for identity in identities for name in _read_libraries(identity)]
    names = [*library_names, "Python", *sorted(name for values in versions for name in values)]
    rows = {name: [values.get(name) for values in versions] for name in names}
    return {name: row for name, row in rows.items() if len(set(row) - {None}) > 1}


def _read_libraries(identity: Mapping[str, Any]) -> dict[str, str]:
    match identity:
        case {"libraries": {**libraries}}:
            return {normalize_package_name(str(n)): str(v) for n, v in libraries.items() if v}
    return {}


def _read_versions(identity: Mapping[str, Any]) -> dict[str, str]:
    match identity:
        case {"environment": {"python": python, "packages": {**packages}}}:
            return {"Python": str(python)} | {str(n): str(v) for n, v in packages.items()}
    return _read_libraries(identity)
