"""The model object that the fixtures return."""

import math
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import CaseError
from pytest_migo.core.transcript import Transcript
from pytest_migo.evaluation.model_pool import ModelPool, PooledModel
from pytest_migo.transcription.transcript import TranscriptionJob


@dataclass(frozen=True, slots=True)
class LoadedModel:
    name: str
    _pooled_model: PooledModel
    _pool: ModelPool

    def transcribe(
        self,
        audio: Any,
        language: str = "en",
        *,
        channel: int | None = None,
        offset: float = 0.0,
        duration: float | None = None,
    ) -> Transcript:
        """Transcribe a file, or mono 16 kHz samples. `language="auto"` lets the model detect it.

        `channel` (0-based), `offset` and `duration` (seconds) select part of a file.
        """
        _check_range(channel, offset, duration)
        model = self._pooled_model.model
        if not model.needs_audio:
            raise CaseError(f"Model '{self.name}' is saved output, and cannot transcribe audio.")
        language_code = None if language == "auto" else language
        model.check_language(language_code)
        transcriber = self._pool.activate_model(self._pooled_model)
        if isinstance(audio, str | PathLike):
            job = TranscriptionJob(
                audio=Path(audio).absolute(),
                language=language_code,
                channel=None if channel is None else int(channel),
                offset=float(offset),
                duration=None if duration is None else float(duration),
            )
            [future] = transcriber.submit_jobs([job])
            return future.result().transcript
        if offset or channel is not None or duration is not None:
            raise CaseError(
                "`channel`, `offset` and `duration` require a file. Slice the array instead."
            )
        return transcriber.transcribe_samples(audio, language_code)

    def __repr__(self) -> str:
        return f"<model {self.name}>"


def _check_range(channel: object, offset: float, duration: float | None) -> None:
    if channel is not None and not (isinstance(channel, Integral) and int(channel) >= 0):
        raise CaseError(f"`channel` must be a 0-based integer, not {channel!r}.")
    if not 0 <= offset < math.inf:
        raise CaseError(f"`offset` must be at least 0 seconds and finite, not {offset!r}.")
    if duration is not None and not 0 < duration < math.inf:
        raise CaseError(f"`duration` must be more than 0 seconds and finite, not {duration!r}.")
