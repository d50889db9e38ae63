"""Imports and calls the function of a `python:` model."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pytest_migo.core.errors import ModelError
from pytest_migo.core.transcript import Transcript
from pytest_migo.transcription.worker.runner import Runner, Setup
from pytest_migo.transcription.worker.runners.shadowing import ShadowingDetector

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


class EntryPoint(NamedTuple):
    """The fields of `Located.location`, which are separated by colons."""

    root: str  # the import root of a file, relative to the plan; empty for a module name
    module: str
    function: str

    @classmethod
    def parse_location(cls, location: str) -> "EntryPoint":
        return cls(*location.rsplit(":", 2))

    def list_project_directories(self, plan_directory: Path) -> list[str]:
        root = [os.path.normpath(plan_directory / self.root)] if self.root else []
        return [*root, str(plan_directory), str(Path.cwd())]


class PythonRunner(Runner):
    min_seconds = 0.0

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        entry_point = EntryPoint.parse_location(setup.located.location)
        sys.path[:0] = entry_point.list_project_directories(setup.directory)
        # Bytecode is validated by size and mtime in seconds, so it can be stale after an edit.
        sys.dont_write_bytecode = True
        self._detector = ShadowingDetector(setup.search_path) if setup.search_path else None
        module = import_module(entry_point.module)
        self._verify_imports()
        self._function = attrgetter(entry_point.function)(module)
        if not callable(self._function):
            raise ModelError(f"'{entry_point.function}' in '{entry_point.module}' is not callable.")

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        results = [self._function(clip) for clip in clips]
        self._verify_imports()  # The function can import lazily.
        return [r if isinstance(r, Transcript) else Transcript(r) for r in results]

    def _verify_imports(self) -> None:
        if self._detector:
            self._detector.verify_imports()
