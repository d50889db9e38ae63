"""Runs downloads and models ahead of their use, with one model in memory at a time."""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError
from pytest_migo.evaluation.progress import ProgressDisplay
from pytest_migo.metrics.case_result import CaseKey
from pytest_migo.plan.plan import EnvironmentSpec, ModelEntry, Plan
from pytest_migo.transcription.models import Model, locate_model
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import ModelSpec
from pytest_migo.transcription.transcript import Transcription, TranscriptionJob

if TYPE_CHECKING:
    from pytest_migo.download.fetcher import Fetcher
    from pytest_migo.transcription.transcriber import Transcriber


class PlanCaseKey(NamedTuple):
    plan: str
    case: CaseKey


class ModelKey(NamedTuple):
    """Entries that differ only in name or origin share one model."""

    spec: str
    directory: Path
    options_json: str
    version: str | None
    timeout: float | None
    environment: EnvironmentSpec | str | None


@dataclass(eq=False)
class PooledModel:
    """A located model, with its queued and its submitted cases."""

    model: Model
    queued_cases: dict[PlanCaseKey, tuple[Plan, Case]] = field(default_factory=dict)
    futures: dict[PlanCaseKey, Future[Transcription]] = field(default_factory=dict)

    def enqueue_cases(self, plan: Plan, cases: Iterable[Case]) -> None:
        """All queued cases are transcribed while the model is loaded."""
        for case in cases:
            key = PlanCaseKey(plan.name, case.key)
            if not case.skip and (case.audio or case.remote) and key not in self.futures:
                self.queued_cases[key] = plan, case


class ModelPool:
    def __init__(self, settings: Settings, progress: ProgressDisplay) -> None:
        self.settings = settings
        self._progress = progress
        self._models: dict[ModelKey, PooledModel] = {}
        self._downloaders: dict[str, Fetcher] = {}  # by plan name
        self._downloads: dict[PlanCaseKey, Future[Case]] = {}
        self._active: tuple[PooledModel, Transcriber] | None = None

    def locate_model(self, entry: ModelEntry, spec: ModelSpec) -> PooledModel:
        options_json = json.dumps(entry.options)
        key = ModelKey(
            entry.spec,
            entry.directory,
            options_json,
            entry.version,
            entry.timeout,
            entry.environment,
        )
        if key not in self._models:
            model = locate_model(spec, self.settings, self._progress.print_status)
            self._models[key] = PooledModel(model)
            if model.warning:
                self._progress.print_warning(model.warning)
        return self._models[key]

    def get_downloader(self, plan: Plan) -> "Fetcher":
        if plan.name not in self._downloaders:
            from pytest_migo.download.fetcher import Fetcher

            settings = self.settings
            self._downloaders[plan.name] = Fetcher(
                plan, cache=settings.cache, offline=settings.offline, run_id=settings.run_id
            )
        return self._downloaders[plan.name]

    def start_download(self, plan: Plan, case: Case) -> Future[Case]:
        key = PlanCaseKey(plan.name, case.key)
        if key not in self._downloads:
            self._downloads[key] = self.get_downloader(plan).submit_case(case)
        return self._downloads[key]

    def download_case(self, plan: Plan, case: Case) -> Case:
        """`case` with its local audio file and its subtitles."""
        return self._progress.get_result(self.start_download(plan, case))

    def transcribe_case(self, model: PooledModel, plan: Plan, case: Case) -> Transcription:
        if not (case.audio or case.remote):
            raise _create_no_audio_error(case)
        key = PlanCaseKey(plan.name, case.key)
        if key not in model.futures:
            model.enqueue_cases(plan, [case])
            self.activate_model(model)
        return self._progress.get_result(model.futures[key])

    def activate_model(self, model: PooledModel) -> "Transcriber":
        """Submit the queued cases of `model`, after the previous model has finished its own."""
        from pytest_migo.transcription.transcriber import Transcriber

        if self._active and self._active[0] is not model:
            for future in self._active[0].futures.values():
                self._progress.wait_for_future(future)
            self._unload_model()
        if self._active is None:
            self._active = model, Transcriber(model.model, self.settings)
        if model.queued_cases:
            self._submit_queued_cases(*self._active)
        return self._active[1]

    def close(self) -> None:
        for downloader in self._downloaders.values():
            downloader.close()
        self._unload_model()

    def _unload_model(self) -> None:
        if self._active:
            self._active[1].close()
            self._active = None

    def _submit_queued_cases(self, model: PooledModel, transcriber: "Transcriber") -> None:
        queued_cases, model.queued_cases = model.queued_cases, {}
        requests = {
            key: _build_request(case) for key, (_, case) in queued_cases.items() if not case.remote
        }
        model.futures.update(
            zip(requests, transcriber.submit_jobs([*requests.values()]), strict=True)
        )
        for key, (plan, case) in queued_cases.items():
            if case.remote:
                model.futures[key] = _chain_futures(
                    self.start_download(plan, case),
                    lambda local_case: transcriber.submit_jobs([_build_request(local_case)])[0],
                )
        self._progress.track_futures(
            model.model.name,
            [(model.futures[key], case.duration) for key, (_, case) in queued_cases.items()],
        )


def _create_no_audio_error(case: Case) -> CaseError:
    return CaseError(f"{case.origin}: this case has no audio. Set `audio`, `url` or `youtube`.")


def _build_request(case: Case) -> TranscriptionJob:
    if case.audio is None:
        raise _create_no_audio_error(case)
    return TranscriptionJob(
        audio=case.audio,
        language=None if case.detect_language else case.language,
        offset=case.offset,
        duration=case.duration,
        channel=case.channel,
        degradation=case.degradation,
    )


def _chain_futures(
    download: Future[Case], submit_case: Callable[[Case], Future[Transcription]]
) -> Future[Transcription]:
    """The future of `submit_case` on the result of `download`, without a blocked thread."""
    chained: Future[Transcription] = Future()

    def forward_result(callback: Callable[[Any], None], completed: Future[Any]) -> None:
        try:
            callback(completed.result())
        except BaseException as error:
            chained.set_exception(error)

    def start_transcription(case: Case) -> None:
        submit_case(case).add_done_callback(partial(forward_result, chained.set_result))

    download.add_done_callback(partial(forward_result, start_transcription))
    return chained
