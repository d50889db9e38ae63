"""Detects project modules that are imported instead of the packages of a model's `environment`."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from inspect import getattr_static
from pathlib import Path

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.worker.files import find_site_directory


class ShadowingDetector:
    """Only imported modules count, since many wheels install an unused `tests` or `examples`."""

    def __init__(self, search_path: Sequence[str]) -> None:
        self._search_path = search_path
        self._verified_names: set[str] = set()

    def verify_imports(self) -> None:
        """Raise `ModelError` if an imported module shadows one in site-packages."""
        modules = sys.modules.copy()
        for name in sorted(modules.keys() - self._verified_names):
            spec = getattr_static(modules[name], "__spec__", None)  # loads no lazy module
            if isinstance(spec, ModuleSpec) and (installed_path := self._find_shadowed_file(spec)):
                raise ModelError(
                    f"{spec.origin} shadows the module '{spec.name}' that the model's "
                    f"`environment` installs ({installed_path}). Rename or move the project's "
                    "copy, or install it with `-e` to test that copy."
                )
            self._verified_names.add(name)

    def _find_shadowed_file(self, spec: ModuleSpec) -> str | None:
        if not (spec.has_location and spec.origin) or find_site_directory(Path(spec.origin)):
            return None
        if spec.name.partition(".")[0] == "pytest_migo":  # The worker is always pytest's copy.
            return None
        *parents, name = spec.name.split(".")
        directories = [os.path.join(directory, *parents) for directory in self._search_path]
        installed_spec = PathFinder.find_spec(name, directories)
        origin = installed_spec.origin if installed_spec else None
        return origin if origin and find_site_directory(Path(origin)) else None
