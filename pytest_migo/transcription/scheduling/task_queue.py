"""The tasks that wait for a worker, in dispatch order."""

import heapq
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass

from pytest_migo.transcription.caching.fingerprints import Fingerprint
from pytest_migo.transcription.transcript import Transcription
from pytest_migo.transcription.worker_messages import Task


@dataclass(slots=True, eq=False)
class PendingTask:
    """A task with its scheduling state."""

    task: Task
    future: Future[Transcription]
    estimated_audio_seconds: float
    fingerprint: Fingerprint | None = None  # None for in-memory samples, which are not cached
    unlock: Callable[[], None] | None = None  # set while this process holds the job's lock
    # Set after a crash or a timeout: running the task alone shows whether it was the cause.
    is_isolated: bool = False
    crash_count: int = 0
    timeout_seconds: float | None = None  # set when inference starts
    has_verified_dependencies: bool = False

    @property
    def id(self) -> int:
        return self.task.id

    def release_lock(self) -> None:
        if self.unlock:
            self.unlock()
            self.unlock = None

    def set_outcome(self, outcome: Transcription | Exception) -> None:
        self.release_lock()
        resolve_future(self.future, outcome)


def resolve_future(future: Future[Transcription], outcome: Transcription | Exception) -> None:
    with suppress(InvalidStateError):  # The future was cancelled.
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


class TaskQueue:
    """A FIFO queue, except that a long task starts early enough not to finish alone."""

    def __init__(self) -> None:
        self._tasks: OrderedDict[int, PendingTask] = OrderedDict()
        self._duration_heap: list[tuple[float, int]] = []  # longest first, with lazy deletion
        self._total_seconds = 0.0

    def __len__(self) -> int:
        return len(self._tasks)

    def __iter__(self) -> Iterator[PendingTask]:
        return iter(self._tasks.values())

    def add_task(self, task: PendingTask, *, at_front: bool = False) -> None:
        self._tasks[task.id] = task
        self._tasks.move_to_end(task.id, last=not at_front)
        heapq.heappush(self._duration_heap, (-task.estimated_audio_seconds, task.id))
        self._total_seconds += task.estimated_audio_seconds

    def remove_task(self, task: PendingTask) -> None:
        del self._tasks[task.id]
        self._total_seconds -= task.estimated_audio_seconds
        while self._duration_heap and self._duration_heap[0][1] not in self._tasks:
            heapq.heappop(self._duration_heap)

    def get_next_task(self, concurrency: int) -> PendingTask:
        """Return the task to dispatch next, if workers run `concurrency` calls in parallel."""
        first, longest = next(iter(self)), self._tasks[self._duration_heap[0][1]]
        if first.fingerprint is None or first.is_isolated:
            return first
        parallel_seconds = (concurrency - 1) * longest.estimated_audio_seconds
        return longest if 2 * parallel_seconds >= self._total_seconds > 0 else first
