"""Options and model names shared by openai-whisper and faster-whisper."""

import ast
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from pydantic import Field

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.transcription.backend import Lookup, Options
from pytest_migo.transcription.environments.environment import locate_installed_file


class WhisperLibraryOptions(Options):
    """None selects the library's default."""

    beam_size: int | None = Field(None, ge=1, le=64)
    temperature: float | None = Field(None, ge=0, le=2)
    prompt: str | None = None
    task: Literal["transcribe", "translate"] | None = None
    condition_on_previous_text: bool | None = None


def resolve_model_name(lookup: Lookup, name: str, *, library: str, module: str) -> str | None:
    """Return the URL or Hub id of `name` in the library's model list; None for a path or Hub id."""
    if "/" in name or os.path.exists(lookup.directory / os.path.expanduser(lookup.target)):
        return None
    models = read_model_list(library, module, lookup.search_path)
    if name not in models:
        raise UsageError(
            f"'{name}' is neither a path in {lookup.directory} nor a model name of {library}. "
            + format_suggestion(name, models)
        )
    return models[name]


def read_model_list(
    library: str, module: str, search_path: Sequence[str] | None = None
) -> dict[str, str]:
    """Parse `_MODELS` from the source file `module`. Importing the library would take seconds."""
    with suppress(OSError, ValueError):
        source = locate_installed_file(library, module, search_path).read_bytes()
        for statement in ast.parse(source).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id="_MODELS")], value=value):
                    return dict(ast.literal_eval(value))
    raise UsageError(
        f"Cannot read the model list in {module} of {library}. Specify a checkpoint path instead."
    )
