"""A Python environment other than pytest's."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, distribution, distributions
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    """The complete input of uv. Its lines have no variables or includes, and can have secrets."""

    python: str
    requirements: tuple[str, ...] = field(repr=False)
    constraints: tuple[str, ...] = field(repr=False)
    directory: Path  # relative paths start here, and uv finds its configuration here
    local_digest: str | None  # of the local wheels and projects in `requirements`
    template: str = field(repr=False)  # the lines before expansion, for redaction


@dataclass(frozen=True, slots=True, kw_only=True)
class Environment:
    directory: Path
    executable: Path
    python_version: str  # MAJOR.MINOR
    search_path: tuple[str, ...]
    # Versions by normalized name. A package that is not from an index has "VERSION (DIGEST)".
    packages: Mapping[str, str] = field(repr=False)
    editable_projects: Mapping[str, str] = field(repr=False)  # directories by normalized name
    # Of the `.py` files of editable toolkits, by normalized name. Set by `add_source_digests`.
    source_digests: Mapping[str, str] = field(default_factory=dict, repr=False)
    recipe: Recipe | None = None  # None for an existing environment

    @property
    def identity(self) -> dict[str, Any]:
        sources = {"sources": dict(self.source_digests)} if self.source_digests else {}
        return {"python": self.python_version, "packages": dict(self.packages), **sources}

    def get_version(self, name: str) -> str | None:
        return self.packages.get(normalize_package_name(name))

    def activate_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return `variables` as after `activate`, without those that add pytest's packages."""
        excluded_names = ("PYTHONHOME", "PYTHONPATH")
        return {name: value for name, value in variables.items() if name not in excluded_names} | {
            "PATH": f"{self.executable.parent}{os.pathsep}{variables.get('PATH', os.defpath)}",
            "PYTHONNOUSERSITE": "1",
            "VIRTUAL_ENV": str(self.directory),
        }


def normalize_package_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def find_executable(directory: Path) -> Path | None:
    """Return the interpreter of a virtual or conda environment."""
    candidates = (directory / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((path for path in candidates if os.path.isfile(path)), None)


def locate_installed_file(package: str, file: str, search_path: Sequence[str] | None) -> Path:
    """Return the path of a package's file. If `search_path` is None, `sys.path` is searched."""
    if search_path is None:
        return Path(str(distribution(package).locate_file(file)))
    for match in distributions(name=package, path=list(search_path)):
        return Path(str(match.locate_file(file)))
    raise PackageNotFoundError(package)
