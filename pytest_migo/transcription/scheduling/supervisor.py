"""Starts workers, handles their events, and restarts them after crashes and timeouts."""

import time
from collections.abc import Callable
from functools import partial

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.models import Model
from pytest_migo.transcription.scheduling.recorder import OutcomeRecorder
from pytest_migo.transcription.scheduling.retry_policy import RetryPolicy
from pytest_migo.transcription.scheduling.slots import WorkerSlot
from pytest_migo.transcription.scheduling.task_queue import PendingTask, TaskQueue
from pytest_migo.transcription.worker.protocol import (
    ModelFailed,
    ModelLoaded,
    TaskCompleted,
    TaskFailed,
    TaskStarted,
)
from pytest_migo.transcription.worker_messages import Event, FilesAccessed, WorkerExited


class WorkerSupervisor:
    """Runs in the scheduler's thread, to which `call_soon` passes the events of workers.

    A task stays in a slot or in `queue` until its outcome is recorded, so that the scheduler can
    still fail it if a method raises `ModelError`.
    """

    def __init__(
        self,
        model: Model,
        queue: TaskQueue,
        recorder: OutcomeRecorder,
        policy: RetryPolicy,
        call_soon: Callable[[Callable[[], None]], None],
    ) -> None:
        self._model = model
        self._queue = queue
        self._recorder = recorder
        self._policy = policy
        self._call_soon = call_soon
        self._failure_count = 0  # of tasks that failed with a crash or a timeout

    def start_worker(self, slot: WorkerSlot) -> None:
        handle_event = partial(self._handle_event, slot, slot.generation)
        slot.start_time = time.monotonic()
        slot.worker = slot.create_worker(
            lambda event: self._call_soon(partial(handle_event, event))
        )

    def enforce_timeouts(self, slots: list[WorkerSlot]) -> None:
        now, load_timeout = time.monotonic(), self._policy.load_timeout_seconds
        last_start_time = max((slot.start_time for slot in slots if slot.is_loading), default=now)
        if now - last_start_time > load_timeout and not any(slot.limits for slot in slots):
            raise ModelError(
                f"Loading the model '{self._model.name}' timed out after {load_timeout:g} s. "
                "Check its output in the cache's logs directory."
            )
        for slot in slots:
            # Tasks that are within their timeouts can finish before the worker is killed.
            if slot.running.is_stalled(now):
                tasks = list(slot.running.get_overdue_tasks(now).values())
                failed_tasks = self._policy.record_timeout(tasks)
                self._reset_slot(slot, failed_tasks, _format_timeout_error(tasks[0]))

    def _handle_event(self, slot: WorkerSlot, generation: int, event: Event) -> None:
        if generation != slot.generation:
            return
        match event:
            case ModelLoaded():
                slot.limits, slot.load_failure_count = event, 0
            case ModelFailed(message):
                raise ModelError(f"The model '{self._model.name}' cannot run: {message}")
            case TaskStarted(task_id, audio_seconds, batch_size):
                default_timeout = self._policy.compute_default_timeout(audio_seconds)
                timeout = self._model.spec.entry.timeout or default_timeout
                slot.running.start_timer(task_id, timeout * batch_size, time.monotonic())
            case FilesAccessed(task_id):
                self._recorder.record_file_access(slot.running.tasks[task_id], event)
            case TaskCompleted() | TaskFailed():
                self._finish_task(slot, event)
            case WorkerExited():
                self._handle_exit(slot, event)

    def _finish_task(self, slot: WorkerSlot, event: TaskCompleted | TaskFailed) -> None:
        task = slot.running.tasks[event.task_id]
        if isinstance(event, TaskFailed):
            self._recorder.record_failure(task, event.message)
        elif task.id in slot.running.get_overdue_tasks(time.monotonic()):
            self._recorder.record_failure(task, _format_timeout_error(task))
        else:
            self._recorder.record_success(task, event)
        slot.running.remove_task(task)

    def _handle_exit(self, slot: WorkerSlot, event: WorkerExited) -> None:
        if slot.limits:
            tasks = list(slot.running.tasks.values())
            failed_tasks = self._policy.record_crash(tasks, event.max_retries)
            self._reset_slot(slot, failed_tasks, f"The model's process crashed ({event.reason}).")
            return
        slot.stop_worker()
        slot.load_failure_count += 1
        if slot.load_failure_count > event.max_retries:
            raise ModelError(
                f"The model '{self._model.name}' crashed while loading ({event.reason})."
            )

    def _reset_slot(self, slot: WorkerSlot, failed_tasks: list[PendingTask], message: str) -> None:
        """Stop the worker, fail `failed_tasks` with `message`, and requeue its other tasks."""
        for task in reversed(slot.stop_worker()):
            self._queue.add_task(task, at_front=True)
        for task in failed_tasks:
            self._recorder.record_failure(task, message)
            self._queue.remove_task(task)
        self._failure_count += len(failed_tasks)
        max_failures = self._policy.max_initial_failures
        if self._failure_count >= max_failures and not self._recorder.has_transcript:
            raise ModelError(
                f"The model '{self._model.name}' crashed or timed out on its first {max_failures} "
                f"cases, so the remaining cases were not run. {message}"
            )


def _format_timeout_error(task: PendingTask) -> str:
    return (
        f"Transcription exceeded the timeout of {task.timeout_seconds:g} s. "
        "If the model is slow, increase its `timeout` in the plan's `models`."
    )
