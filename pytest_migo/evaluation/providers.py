"""The three sources of transcripts: a model, a transcript file and a saved run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError
from pytest_migo.metrics.case_result import CaseKey, CaseResult
from pytest_migo.plan.plan import Plan
from pytest_migo.transcription.transcript import Transcription

if TYPE_CHECKING:
    from pytest_migo.evaluation.model_pool import ModelPool, PooledModel


class TranscriptProvider(Protocol):
    """Provides the transcripts of one run."""

    needs_audio: bool

    def prefetch_cases(self, keys: Iterable[CaseKey]) -> None:
        """Declare the cases that will be requested. It does not block."""
        return

    def get_transcription(self, key: CaseKey) -> Transcription:
        """Raises `CaseError`, or `ModelError` if the model cannot run at all."""
        ...


class ModelProvider(TranscriptProvider):
    needs_audio = True

    def __init__(self, pool: "ModelPool", model: "PooledModel", plan: Plan) -> None:
        self._pool = pool
        self._model = model
        self._plan = plan
        self._cases: Mapping[CaseKey, Case] = {case.key: case for case in plan.cases}

    def prefetch_cases(self, keys: Iterable[CaseKey]) -> None:
        self._model.enqueue_cases(self._plan, (self._cases[key] for key in keys))

    def get_transcription(self, key: CaseKey) -> Transcription:
        return self._pool.transcribe_case(self._model, self._plan, self._cases[key])


class TranscriptFileProvider(TranscriptProvider):
    needs_audio = False

    def __init__(
        self, match_cases: Callable[[], Mapping[CaseKey, Transcription | CaseError]]
    ) -> None:
        """`match_cases` is called at the first request, since it hashes the audio files."""
        self._match_cases = match_cases

    @cached_property
    def _matches(self) -> Mapping[CaseKey, Transcription | CaseError]:
        return self._match_cases()

    def get_transcription(self, key: CaseKey) -> Transcription:
        match = self._matches[key]
        if isinstance(match, CaseError):
            raise match.with_traceback(None)
        return match


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedTranscription(Transcription):
    saved_result: CaseResult


class SavedRunProvider(TranscriptProvider):
    needs_audio = False

    def __init__(self, saved_results: Iterable[CaseResult]) -> None:
        self.saved_results = {result.key: result for result in saved_results}

    def get_transcription(self, key: CaseKey) -> Transcription:
        result = self.saved_results.get(key)
        if result is None or result.status != "scored" or result.hypothesis is None:
            raise CaseError("the saved results have no transcript of it")
        return SavedTranscription(
            transcript=result.hypothesis,
            audio_sha256=result.audio.sha256,
            audio_seconds=result.audio.decoded_seconds,
            inference_seconds=result.inference_seconds,
            saved_result=result,
        )
