"""`wav2vec2:ID_OR_DIR`: a CTC model that reads the waveform, decoded greedily."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.backend import Backend, Engine, Located, Lookup, Setup
from pytest_migo.transcription.backends.engines import EngineOptions, resolve_engine
from pytest_migo.transcription.backends.toolkit_options import (
    ToolkitOptions,
    read_model_card_languages,
    resolve_languages,
)
from pytest_migo.transcription.backends.transformers_format import (
    CONFIG_PATTERNS,
    locate_pretrained,
    read_json_config,
    validate_processor_files,
)
from pytest_migo.transcription.transcript import Transcript
from pytest_migo.transcription.worker.runners.load_errors import wrap_load_errors

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


class Wav2Vec2Options(EngineOptions):
    """`adapter` picks a language of an MMS model; `languages` replaces the model card's."""

    adapter: str | None = Field(None, pattern=r"^[\w-]+$")
    languages: str | tuple[str, ...] = ()
    max_seconds: float = Field(30.0, ge=2, le=120)

    @property
    def files(self) -> tuple[str, ...]:
        adapters = (f"adapter.{self.adapter}.safetensors",) if self.adapter else ()
        return (*CONFIG_PATTERNS, "README.md", *adapters)


class Wav2Vec2Backend(Backend):
    options_type = Wav2Vec2Options
    requires = ("torch", "transformers")
    extra = "wav2vec2"
    uses_device = True

    @classmethod
    def select_engine(cls, options: Wav2Vec2Options, device: str) -> Engine:
        return replace(resolve_engine(options, device), extra="wav2vec2")

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        options: Wav2Vec2Options = lookup.options
        located = locate_pretrained(lookup, config_patterns=options.files)
        directory = Path(located.location)
        config = read_json_config(directory / "config.json")
        if "conv_stride" not in config:
            raise UsageError(
                f"'{lookup.target}' is a {config.get('model_type')} model, which is not of the "
                "wav2vec2 family. Use the backend whisper or transformers."
            )
        validate_processor_files(lookup, directory)
        if options.adapter and not (directory / options.files[-1]).is_file():
            raise UsageError(f"'{lookup.target}' has no {options.files[-1]}. Check `adapter`.")
        published = [] if options.adapter else read_model_card_languages(directory)
        named = ToolkitOptions.model_validate({"languages": options.languages})
        return replace(located, languages=resolve_languages(named, published))

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        with wrap_load_errors(setup.located.location):
            from pytest_migo.transcription.backends.wav2vec2.model import Wav2Vec2Model

            self._model = Wav2Vec2Model(setup, self.select_engine(setup.options, setup.device).name)
        self.max_seconds = setup.options.max_seconds
        self.concurrency = self._model.concurrency
        self.batch_size = self._model.batch_size

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        return self._model.transcribe(clips)
