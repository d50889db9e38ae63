"""Transcribes jobs with a model: from the cache if possible, and otherwise in a worker."""

import itertools
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Self

from pytest_migo.core.errors import CaseError, MigoError, ModelError
from pytest_migo.transcription.caching.fingerprints import AudioHasher
from pytest_migo.transcription.caching.transcript_cache import TranscriptCache
from pytest_migo.transcription.models import Model
from pytest_migo.transcription.scheduling.retry_policy import RetryPolicy
from pytest_migo.transcription.scheduling.task_queue import PendingTask, resolve_future
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.transcript import Transcript, Transcription, TranscriptionJob
from pytest_migo.transcription.worker_messages import Task

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from pytest_migo.transcription.scheduling.scheduler import Scheduler

# Estimates a file's duration for scheduling only. It is typical of 16 kHz FLAC and of MP3.
_AUDIO_BYTES_PER_SECOND = 16_000
_LOOKUP_BATCH_SIZE = 64


class Transcriber:
    """Thread-safe. The model is loaded at the first cache miss."""

    def __init__(
        self, model: Model, settings: Settings, retry_policy: RetryPolicy | None = None
    ) -> None:
        if not model.needs_audio:
            raise ModelError(
                f"The model '{model.name}' uses the `transcripts:` backend, which reads a file "
                "and does not accept audio input."
            )
        self._model = model
        self._settings = settings
        self._retry_policy = retry_policy or RetryPolicy()
        self._cache = TranscriptCache(model, settings)
        self._hasher = AudioHasher(settings.cache)
        self._task_ids = itertools.count()
        self._lock = threading.Lock()
        self._job_futures: dict[TranscriptionJob, Future[Transcription]] = {}
        self._job_keys: dict[TranscriptionJob, str] = {}
        self._sample_futures: set[Future[Transcription]] = set()
        self._lookup_queue: deque[TranscriptionJob] = deque()
        self._has_lookup_thread = False
        self._is_closed = False
        self._scheduler: Scheduler | None = None
        self._cache.update_last_use()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit_jobs(self, jobs: Sequence[TranscriptionJob]) -> list[Future[Transcription]]:
        """Return a future per job. Equal jobs share a future until their audio file changes.

        A future raises `CaseError`, or `ModelError` if the model cannot run any job.
        """
        with self._lock:
            self._check_open()
            futures = []
            for job in jobs:
                future = self._job_futures.get(job)
                if future is None or (future.done() and self._is_outdated(job)):
                    future = self._job_futures[job] = Future()
                    self._lookup_queue.append(job)
                futures.append(future)
            if self._lookup_queue and not self._has_lookup_thread:
                self._has_lookup_thread = True
                threading.Thread(target=self._look_up_jobs, name="migo-cache", daemon=True).start()
        return futures

    def transcribe_samples(self, samples: "ArrayLike", language: str | None) -> Transcript:
        """Transcribe mono float samples at 16 kHz, before all queued jobs and without the cache."""
        import numpy as np

        from pytest_migo.audio.decode import SAMPLE_RATE

        audio = np.asarray(samples)
        if audio.ndim != 1 or audio.dtype.kind != "f" or not np.isfinite(audio).all():
            raise CaseError(
                "`audio` must be a one-dimensional array of finite floats from -1 to 1, at 16 kHz, "
                f"but it has dtype {audio.dtype} and shape {audio.shape}."
            )
        future: Future[Transcription] = Future()
        task = Task(next(self._task_ids), audio.astype(np.float32), language)
        with self._lock:
            self._check_open()
            self._sample_futures.add(future)
        try:
            self._schedule_tasks([PendingTask(task, future, len(audio) / SAMPLE_RATE)])
            return future.result().transcript
        finally:
            with self._lock:
                self._sample_futures.discard(future)

    def close(self) -> None:
        """Cancel the pending futures, and kill the workers."""
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
            futures = [*self._job_futures.values(), *self._sample_futures]
        if self._scheduler:
            self._scheduler.close()
        for future in futures:
            if future.cancel():
                future.set_running_or_notify_cancel()  # Notifies `wait` and `as_completed`.

    def _check_open(self) -> None:
        if self._is_closed:
            raise ModelError(f"The transcriber of the model '{self._model.name}' is closed.")

    def _is_outdated(self, job: TranscriptionJob) -> bool:
        """Return whether the audio has changed. Users' tests often overwrite the same path."""
        try:
            return self._hasher.compute_fingerprint(job).key != self._job_keys.get(job)
        except MigoError:
            return job in self._job_keys

    def _look_up_jobs(self) -> None:
        while True:
            with self._lock:
                count = 0 if self._is_closed else min(len(self._lookup_queue), _LOOKUP_BATCH_SIZE)
                jobs = [self._lookup_queue.popleft() for _ in range(count)]
                if not jobs:
                    self._has_lookup_thread = False
                    return
            if tasks := [task for job in jobs if (task := self._look_up_job(job))]:
                self._schedule_tasks(tasks)

    def _look_up_job(self, job: TranscriptionJob) -> PendingTask | None:
        """Resolve the job's future from the cache, or return a task after a cache miss."""
        future = self._job_futures[job]
        self._job_keys.pop(job, None)
        try:
            fingerprint = self._hasher.compute_fingerprint(job)
            self._job_keys[job] = fingerprint.key
            outcome = self._cache.read_outcome(fingerprint, job.audio)
        except Exception as error:
            outcome = CaseError(str(error) if isinstance(error, MigoError) else repr(error))
        if outcome is not None:
            resolve_future(future, outcome)
            return None
        file_seconds = fingerprint.size_bytes / _AUDIO_BYTES_PER_SECOND
        seconds = file_seconds if job.duration is None else job.duration
        task = Task(next(self._task_ids), job, job.language)
        return PendingTask(task, future, seconds, fingerprint)

    def _schedule_tasks(self, tasks: list[PendingTask]) -> None:
        from pytest_migo.transcription.scheduling.scheduler import Scheduler

        with self._lock:
            if self._is_closed:
                return
            if self._scheduler is None:
                self._scheduler = Scheduler(
                    self._model, self._settings, self._cache, self._hasher, self._retry_policy
                )
            self._scheduler.submit_tasks(tasks)
