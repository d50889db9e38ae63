"""`faster-whisper:NAME_ID_OR_DIR`: the faster-whisper library, with its default settings."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.transcription.backend import Backend, Located, Lookup
from pytest_migo.transcription.backends.whisper_languages import (
    ENGLISH_ONLY,
    MULTILINGUAL_VOCABULARY_SIZE,
    expand_language_codes,
)
from pytest_migo.transcription.backends.whisper_libraries import (
    WhisperLibraryOptions,
    resolve_model_name,
)
from pytest_migo.transcription.checkpoints import locate_checkpoint
from pytest_migo.transcription.worker.runners.faster_whisper import FasterWhisperRunner

_PATTERNS = (
    "config.json",
    "preprocessor_config.json",
    "model.bin",
    "tokenizer.json",
    "vocabulary.*",
)


class FasterWhisperOptions(WhisperLibraryOptions):
    precision: Literal[
        "default",
        "float32",
        "float16",
        "bfloat16",
        "int16",
        "int8",
        "int8_float32",
        "int8_float16",
        "int8_bfloat16",
    ] = "default"
    vad_filter: bool | None = None
    without_timestamps: bool | None = None
    hotwords: str | None = None


class FasterWhisperBackend(FasterWhisperRunner, Backend):
    options_type = FasterWhisperOptions
    requires = ("faster-whisper", "ctranslate2")
    extra = "faster-whisper"
    uses_device = True
    runner_type = FasterWhisperRunner
    default_environment = EnvironmentSpec(
        python=">=3.12,<3.15", packages=("faster-whisper>=1.2.1", "ctranslate2>=4.9.6")
    )

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        name, separator, revision = lookup.target.partition("@")
        repository = resolve_model_name(
            lookup, name, library="faster-whisper", module="faster_whisper/utils.py"
        )
        target = repository + separator + revision if repository else lookup.target
        located = locate_checkpoint(replace(lookup, target=target), patterns=_PATTERNS)
        directory = Path(located.location)
        if not (directory / "model.bin").is_file():
            raise UsageError(
                f"'{lookup.target}' has no model.bin. Convert it with ct2-transformers-converter, "
                "or use the backend whisper."
            )
        return replace(located, languages=_read_languages(directory))


def _read_languages(directory: Path) -> frozenset[str] | None:
    """Read the vocabulary's tokens between <|startoftranscript|> and <|translate|>."""
    for path in directory.glob("vocabulary.*"):
        with suppress(OSError, ValueError):  # Loading the model reports an invalid vocabulary.
            text = path.read_text(encoding="utf-8")
            tokens = json.loads(text) if path.suffix == ".json" else text.rstrip("\n").split("\n")
            start, end = tokens.index("<|startoftranscript|>") + 1, tokens.index("<|translate|>")
            is_multilingual = len(tokens) >= MULTILINGUAL_VOCABULARY_SIZE
            return expand_language_codes(tokens[start:end]) if is_multilingual else ENGLISH_ONLY
    return None
