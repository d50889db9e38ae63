"""Prints the interpreter of the toolkit in the first argument, with the cache in the second."""

import sys
from pathlib import Path

from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.environments.resolution import resolve_environment
from pytest_migo.transcription.registry import find_backend
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import parse_model


def get_toolkit_python(toolkit, cache):
    """Return this interpreter if it has the toolkit, or else that of the default environment."""
    spec = parse_model(ModelEntry(spec=f"{toolkit}:model", directory=Path.cwd()))
    environment = resolve_environment(
        spec, find_backend(toolkit), Settings(cache=cache), lambda _: None
    )
    return environment.executable if environment else sys.executable


if __name__ == "__main__":
    print(get_toolkit_python(sys.argv[1], Path(sys.argv[2])))
