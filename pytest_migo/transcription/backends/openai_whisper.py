"""`openai-whisper:NAME_OR_FILE`: the openai-whisper library, with its default settings."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.backend import Backend, Located, Lookup
from pytest_migo.transcription.backends.whisper_languages import ENGLISH_ONLY
from pytest_migo.transcription.backends.whisper_libraries import (
    WhisperLibraryOptions,
    resolve_model_name,
)
from pytest_migo.transcription.caching.digests import hash_path
from pytest_migo.transcription.checkpoints import locate_checkpoint
from pytest_migo.transcription.published import fetch_checkpoint
from pytest_migo.transcription.worker.runners.openai_whisper import OpenAIWhisperRunner


class OpenAIWhisperOptions(WhisperLibraryOptions):
    """`precision: default` is float16 on an accelerator and float32 on a CPU."""

    precision: Literal["default", "float32"] = "default"


class OpenAIWhisperBackend(OpenAIWhisperRunner, Backend):
    options_type = OpenAIWhisperOptions
    requires = ("openai-whisper", "torch")
    extra = "openai-whisper"
    uses_device = True
    runner_type = OpenAIWhisperRunner

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        name = lookup.target
        url = resolve_model_name(
            lookup, name, library="openai-whisper", module="whisper/__init__.py"
        )
        if url:
            located = _fetch_official_checkpoint(url, lookup)
            return replace(located, languages=ENGLISH_ONLY if ".en" in name else None)
        located = locate_checkpoint(lookup, patterns=["*.pt"])
        path = Path(located.location)
        files = [path] if path.is_file() else sorted(path.glob("*.pt"))
        if len(files) != 1:
            raise UsageError(
                f"'{name}' contains {len(files)} .pt files. Specify one checkpoint in OpenAI's "
                "format, or use the backend whisper for the format of transformers."
            )
        return replace(located, location=str(files[0]))


def _fetch_official_checkpoint(url: str, lookup: Lookup) -> Located:
    """Download and verify an OpenAI checkpoint. `url` ends in SHA256/FILE_NAME."""
    expected_digest, file_name = url.split("/")[-2:]
    # Reuse the file in the library's download directory if its digest matches.
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "whisper", file_name)
    if not (path.is_file() and hash_path(path, lookup.cache) == expected_digest):
        path = fetch_checkpoint(url, lookup)
        if hash_path(path, lookup.cache) != expected_digest:
            path.unlink()
            raise UsageError(
                f"The download of '{lookup.target}' is corrupt: its SHA-256 is not "
                f"{expected_digest}. Run again to repeat the download."
            )
    return Located(location=str(path), identity={"sha256": expected_digest})
