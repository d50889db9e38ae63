"""Decides when a task times out, and whether it is retried after a worker failure."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_migo.transcription.scheduling.task_queue import PendingTask


@dataclass(frozen=True, slots=True, kw_only=True)
class RetryPolicy:
    load_timeout_seconds: float = 1800
    # The default timeout of a task is linear in the duration of its audio.
    base_timeout_seconds: float = 300
    timeout_per_audio_second: float = 20
    # A model is aborted if this many tasks crash or time out before any task succeeds.
    max_initial_failures: int = 10

    def compute_default_timeout(self, audio_seconds: float) -> float:
        return self.base_timeout_seconds + self.timeout_per_audio_second * audio_seconds

    def record_crash(self, tasks: Sequence[PendingTask], max_retries: int) -> list[PendingTask]:
        """Isolate the tasks of a crashed worker, and return those that exceed `max_retries`."""
        for task in tasks:
            task.is_isolated = True
            task.crash_count += 1
        return [task for task in tasks if task.crash_count > max_retries]

    def record_timeout(self, overdue_tasks: Sequence[PendingTask]) -> list[PendingTask]:
        """Isolate the overdue tasks of a worker, and return those that fail.

        If there are several, none fails, because any of them can have blocked the others.
        """
        for task in overdue_tasks:
            task.is_isolated = True
        return list(overdue_tasks) if len(overdue_tasks) == 1 else []
