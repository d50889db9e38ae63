"""`whisper:ID_OR_DIR`: a Whisper checkpoint in the format of transformers."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from pytest_migo.core.errors import UsageError, create_missing_extra_error
from pytest_migo.transcription.backend import Backend, Engine, Located, Lookup, Setup
from pytest_migo.transcription.backends.engines import (
    OPENVINO,
    TORCH,
    EngineOptions,
    resolve_engine,
)
from pytest_migo.transcription.backends.transformers_format import (
    list_weight_files,
    locate_pretrained,
    read_json_config,
    validate_processor_files,
)
from pytest_migo.transcription.backends.whisper_languages import (
    ENGLISH_ONLY,
    read_checkpoint_languages,
)
from pytest_migo.transcription.transcript import Transcript
from pytest_migo.transcription.worker.runners.load_errors import wrap_load_errors

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples

_PRECISIONS = {OPENVINO: ("float32", "int8"), TORCH: ("float32", "float16", "bfloat16")}


class WhisperOptions(EngineOptions):
    """None selects the value in the checkpoint's generation_config.json."""

    beam_size: int = Field(1, ge=1, le=64)
    long_form: Literal["pauses", "sequential"] = "pauses"
    precision: Literal["float32", "float16", "bfloat16", "int8"] = "float32"
    prompt: str | None = None
    seed: int = Field(0, ge=0)
    task: Literal["transcribe", "translate"] | None = None
    temperature_fallback: bool = False
    timestamps: bool | None = None


class WhisperBackend(Backend):
    options_type = WhisperOptions
    requires = ("ml-dtypes", "safetensors", "tokenizers", "transformers")
    extra = "whisper"
    uses_device = True

    @classmethod
    def select_engine(cls, options: WhisperOptions, device: str) -> Engine:
        engine = resolve_engine(options, device)
        if options.precision not in _PRECISIONS[engine]:
            raise UsageError(
                f"`precision: {options.precision}` is not supported by the {engine.name} engine "
                f"on {device}. Choose from: {', '.join(_PRECISIONS[engine])}."
            )
        return engine

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        located = locate_pretrained(lookup)
        directory = Path(located.location)
        model_type = read_json_config(directory / "config.json").get("model_type")
        if model_type != "whisper":
            raise UsageError(
                f"'{lookup.target}' is a {model_type} model, not a Whisper model. "
                "Use the backend wav2vec2 or transformers."
            )
        validate_processor_files(lookup, directory)
        for path in list_weight_files(directory):
            if path.suffix != ".safetensors" and not find_spec("torch"):
                raise create_missing_extra_error(
                    f"reading {path.name} of '{lookup.target}' with torch", "gpu"
                )
        languages = read_checkpoint_languages(directory)
        if languages == ENGLISH_ONLY and lookup.options.task == "translate":
            raise UsageError(
                f"`task: translate` is not supported by the English-only model '{lookup.target}'."
            )
        return replace(located, languages=languages)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        with wrap_load_errors(setup.located.location):
            from pytest_migo.transcription.backends.whisper.model import WhisperModel

            engine = self.select_engine(setup.options, setup.device)
            self._model = WhisperModel(setup, engine.name)
        self.max_seconds = self._model.max_seconds
        self.concurrency = self._model.concurrency
        self.batch_size = self._model.batch_size

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        return self._model.transcribe(clips, language)
