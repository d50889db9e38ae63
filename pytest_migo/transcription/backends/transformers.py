"""`transformers:ID_OR_DIR`: the ASR pipeline of transformers, with the library's defaults."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import Field

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.backend import Backend, Located, Lookup
from pytest_migo.transcription.backends.toolkit_options import (
    ToolkitOptions,
    read_model_card_languages,
    resolve_languages,
)
from pytest_migo.transcription.backends.transformers_format import (
    locate_pretrained,
    read_json_config,
    validate_processor_files,
)
from pytest_migo.transcription.backends.whisper_languages import read_checkpoint_languages
from pytest_migo.transcription.worker.runners.transformers import TransformersRunner

_PATTERNS = ("*.json", "*.txt", "*.model", "*.spm", "*.jinja", "language_model/*", "README.md")
_DECODER_LIBRARIES = ("pyctcdecode", "kenlm")


class TransformersOptions(ToolkitOptions):
    """None selects the library's default. `trust_checkpoint` sets `trust_remote_code`."""

    beam_size: int | None = Field(None, ge=1, le=64)
    precision: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    prompt: str | None = None
    task: Literal["transcribe", "translate"] | None = None


class TransformersBackend(TransformersRunner, Backend):
    options_type = TransformersOptions
    requires = ("transformers", "torch")
    extra = "transformers"
    uses_device = True
    runner_type = TransformersRunner

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        options: TransformersOptions = lookup.options
        code_patterns = ("*.py",) if options.trust_checkpoint else ()
        located = locate_pretrained(lookup, config_patterns=(*_PATTERNS, *code_patterns))
        directory = Path(located.location)
        if read_json_config(directory / "config.json").get("model_type") == "whisper":
            validate_processor_files(lookup, directory)
            languages = resolve_languages(options, []) or read_checkpoint_languages(directory)
            return replace(located, languages=languages)
        if options.prompt or options.task:
            raise UsageError(
                f"The options `prompt` and `task` require a Whisper model, and '{lookup.target}' "
                "is not one. Remove them."
            )
        # Without these libraries, the pipeline silently decodes without the language model.
        is_installed = lookup.environment.get_version if lookup.environment else find_spec
        if (directory / "language_model").is_dir() and not all(
            map(is_installed, _DECODER_LIBRARIES)
        ):
            raise UsageError(
                f"'{lookup.target}' includes a language model, which requires: pip install "
                f"{' '.join(_DECODER_LIBRARIES)}. To decode without it, use the backend wav2vec2."
            )
        languages = resolve_languages(options, read_model_card_languages(directory))
        return replace(located, languages=languages)
