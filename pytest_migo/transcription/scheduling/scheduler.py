"""An event loop that locks queued tasks and dispatches them to worker slots."""

import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue

from pytest_migo.core.errors import MigoError, ModelError
from pytest_migo.transcription.caching.fingerprints import AudioHasher
from pytest_migo.transcription.caching.locks import LockManager
from pytest_migo.transcription.caching.transcript_cache import TranscriptCache
from pytest_migo.transcription.models import Model
from pytest_migo.transcription.registry import find_backend
from pytest_migo.transcription.scheduling.recorder import OutcomeRecorder
from pytest_migo.transcription.scheduling.retry_policy import RetryPolicy
from pytest_migo.transcription.scheduling.slots import WorkerSlot, create_worker_slots
from pytest_migo.transcription.scheduling.supervisor import WorkerSupervisor
from pytest_migo.transcription.scheduling.task_queue import PendingTask, TaskQueue
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.transcript import TranscriptionJob

_POLL_INTERVAL_SECONDS = 0.05
_MAX_POLLED_TASKS = 64


class Scheduler:
    """A single thread owns all scheduling state. The public methods are thread-safe."""

    def __init__(
        self,
        model: Model,
        settings: Settings,
        cache: TranscriptCache,
        hasher: AudioHasher,
        policy: RetryPolicy,
    ) -> None:
        self._model = model
        self._settings = settings
        self._cache = cache
        self._locks = LockManager(cache.model_key, settings)
        self._callbacks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._queue = TaskQueue()
        self._blocked_tasks: list[PendingTask] = []  # their job locks have another owner
        self._slots: list[WorkerSlot] = []  # created at the first cache miss
        self._supervisor = WorkerSupervisor(
            model, self._queue, OutcomeRecorder(model, cache, hasher), policy, self._callbacks.put
        )
        self._last_poll_time = 0.0
        self._fatal_error: ModelError | None = None
        self._is_closed = False
        self._thread = threading.Thread(target=self._run_loop, name="migo-scheduler", daemon=True)
        self._thread.start()

    def submit_tasks(self, tasks: list[PendingTask]) -> None:
        self._callbacks.put(partial(self._enqueue_tasks, tasks))

    def close(self) -> None:
        self._is_closed = True
        self._callbacks.put(lambda: None)
        for slot in self._slots:
            if worker := slot.worker:
                worker.kill_process()
        if threading.current_thread() is not self._thread:
            self._thread.join(timeout=1)

    def _run_loop(self) -> None:
        while not self._is_closed:
            try:
                self._run_iteration()
            except Exception as error:
                message = str(error) if isinstance(error, MigoError) else repr(error)
                self._fatal_error = ModelError(message)
                self._fatal_error.__cause__ = error
                for task in self._drain_tasks():
                    task.set_outcome(self._fatal_error)
        for task in self._drain_tasks():
            task.release_lock()

    def _run_iteration(self) -> None:
        is_busy = self._queue or self._blocked_tasks or any(slot.running for slot in self._slots)
        try:
            callback = self._callbacks.get(timeout=_POLL_INTERVAL_SECONDS if is_busy else None)
        except Empty:
            pass
        else:
            if self._is_closed:  # The exit of a worker that `close` has killed is not a crash.
                return
            callback()
        if self._callbacks.empty():
            self._supervisor.enforce_timeouts(self._slots)
        if time.monotonic() - self._last_poll_time > _POLL_INTERVAL_SECONDS:
            self._poll_cache()
        while self._queue and not self._is_closed and self._dispatch_next_task():
            pass
        if not (self._queue or self._blocked_tasks):
            for slot in self._slots:
                if not slot.running:
                    slot.release_lock()

    def _enqueue_tasks(self, tasks: list[PendingTask]) -> None:
        for task in tasks:
            if self._fatal_error:
                task.set_outcome(self._fatal_error)
            else:
                self._queue.add_task(task, at_front=task.fingerprint is None)

    def _drain_tasks(self) -> list[PendingTask]:
        """Stop all workers, and remove and return all unfinished tasks."""
        tasks = list(self._queue)
        for task in tasks:
            self._queue.remove_task(task)
        tasks += self._blocked_tasks
        self._blocked_tasks.clear()
        for slot in self._slots:
            tasks += slot.stop_worker()
            slot.release_lock()
        return tasks

    def _poll_cache(self) -> None:
        """Requeue blocked tasks, and resolve the tasks that other processes have finished."""
        while self._blocked_tasks:
            self._queue.add_task(self._blocked_tasks.pop(), at_front=True)
        if self._settings.process_count > 1:
            for task in list(islice(self._queue, _MAX_POLLED_TASKS)):
                self._resolve_from_cache(task)
        self._last_poll_time = time.monotonic()

    def _resolve_from_cache(self, task: PendingTask) -> bool:
        """Dequeue `task` if it is cached or cancelled, and return whether it was."""
        job = task.task.source
        if not task.future.done():
            if not (task.fingerprint and isinstance(job, TranscriptionJob)):
                return False
            if (outcome := self._cache.read_outcome(task.fingerprint, job.audio)) is None:
                return False
            task.set_outcome(outcome)
        task.release_lock()
        self._queue.remove_task(task)
        return True

    def _dispatch_next_task(self) -> bool:
        """Return False if the next task has to wait for a slot."""
        concurrency = sum(slot.limits.concurrency for slot in self._slots if slot.limits)
        task = self._queue.get_next_task(concurrency)
        if self._resolve_from_cache(task):
            return True
        if not self._slots:
            self._reject_offline_service()
            self._slots = create_worker_slots(self._model, self._settings)
        if (slot := self._select_slot(task)) is None:
            return False
        if task.fingerprint and not task.unlock:
            task.unlock = self._locks.try_lock_job(task.fingerprint.key)
            if not task.unlock:
                self._queue.remove_task(task)
                self._blocked_tasks.append(task)
                return True
            # The previous owner of the lock may have finished since the lookup above.
            if self._resolve_from_cache(task):
                return True
        if slot.worker is None:
            self._supervisor.start_worker(slot)
        else:
            self._queue.remove_task(task)
            slot.running.add_task(task)
            slot.worker.send_task(task.task)
        return True

    def _select_slot(self, task: PendingTask) -> WorkerSlot | None:
        """Return the least loaded slot that has capacity for `task` or can start a worker."""
        # Near the end of the queue, prefetching in one worker would leave another idle.
        can_prefetch = len(self._slots) == 1 or len(self._queue) > len(self._slots)
        now = time.monotonic()
        slots = [s for s in self._slots if s.has_capacity(task, now, can_prefetch=can_prefetch)]
        if sum(slot.is_loading for slot in self._slots) < len(self._queue):
            slots += [slot for slot in self._slots if slot.worker is None]
        slots.sort(key=lambda slot: len(slot.running))
        return next((s for s in slots if task.fingerprint is None or self._try_lock_slot(s)), None)

    def _try_lock_slot(self, slot: WorkerSlot) -> bool:
        if self._settings.process_count == 1 or slot.lock_name is None:
            return True
        slot.unlock = slot.unlock or self._locks.try_lock_device(slot.lock_name)
        return slot.unlock is not None

    def _reject_offline_service(self) -> None:
        if self._settings.offline and find_backend(self._model.spec.backend).uses_network:
            raise ModelError(
                f"The model '{self._model.name}' requires network access, because some of its "
                "transcripts are not cached. Run once without --migo-offline."
            )
