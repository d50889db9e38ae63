"""Worker slots: the devices on which a model can run, and the tasks that each is running."""

import heapq
from collections.abc import Callable
from functools import partial

from pytest_migo.transcription.devices import get_usable_core_count
from pytest_migo.transcription.models import Model, create_setup
from pytest_migo.transcription.registry import find_backend
from pytest_migo.transcription.scheduling.task_queue import PendingTask
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.worker.protocol import ModelLoaded
from pytest_migo.transcription.worker_messages import LoadRequest, Worker, WorkerFactory
from pytest_migo.transcription.worker_process import WorkerProcess

# Decoded audio takes 230 MB per hour, so the audio in a worker is limited.
_MAX_AUDIO_SECONDS = 8 * 3600


class RunningTasks:
    """The tasks that a worker has received. No operation on a single task scans the others."""

    def __init__(self) -> None:
        self.tasks: dict[int, PendingTask] = {}
        self.audio_seconds = 0.0
        self.isolated_count = 0
        self._deadlines: dict[int, float] = {}  # of the tasks whose inference has started
        self._deadline_heap: list[tuple[float, int]] = []  # with lazy deletion
        self._overdue_tasks: dict[int, PendingTask] = {}

    def __len__(self) -> int:
        return len(self.tasks)

    def add_task(self, task: PendingTask) -> None:
        self.tasks[task.id] = task
        self.audio_seconds += task.estimated_audio_seconds
        self.isolated_count += task.is_isolated

    def remove_task(self, task: PendingTask) -> None:
        del self.tasks[task.id]
        self.audio_seconds -= task.estimated_audio_seconds
        self.isolated_count -= task.is_isolated
        self._deadlines.pop(task.id, None)
        self._overdue_tasks.pop(task.id, None)

    def start_timer(self, task_id: int, timeout_seconds: float, now: float) -> None:
        """Set the task's deadline, unless an earlier chunk of its audio has set it."""
        if task_id not in self._deadlines:
            self.tasks[task_id].timeout_seconds = timeout_seconds
            self._deadlines[task_id] = now + timeout_seconds
            heapq.heappush(self._deadline_heap, (self._deadlines[task_id], task_id))

    def get_overdue_tasks(self, now: float) -> dict[int, PendingTask]:
        heap = self._deadline_heap
        while heap and (heap[0][0] < now or heap[0][1] not in self._deadlines):
            _, task_id = heapq.heappop(heap)
            if task_id in self._deadlines:
                self._overdue_tasks[task_id] = self.tasks[task_id]
        return self._overdue_tasks

    def is_stalled(self, now: float) -> bool:
        """Return whether inference has started on some tasks, and all of them are overdue."""
        return 0 < len(self.get_overdue_tasks(now)) == len(self._deadlines)


class WorkerSlot:
    def __init__(self, create_worker: WorkerFactory, lock_name: str | None = None) -> None:
        self.create_worker = create_worker
        # The inter-process lock that gives one xdist worker exclusive use of the device, with
        # all cores. None disables locking.
        self.lock_name = lock_name
        self.unlock: Callable[[], None] | None = None
        self.worker: Worker | None = None
        self.limits: ModelLoaded | None = None  # None until the worker has loaded the model
        self.start_time = 0.0
        self.generation = 0  # incremented when a worker stops, to identify its late events
        self.load_failure_count = 0
        self.running = RunningTasks()

    @property
    def is_loading(self) -> bool:
        return self.worker is not None and self.limits is None

    def has_capacity(self, task: PendingTask, now: float, *, can_prefetch: bool) -> bool:
        """With `can_prefetch`, extra tasks are accepted, to be decoded during inference."""
        if self.limits is None:
            return False
        if not self.running:
            return True
        if task.is_isolated or self.running.isolated_count or self.running.get_overdue_tasks(now):
            return False
        if task.estimated_audio_seconds + self.running.audio_seconds > _MAX_AUDIO_SECONDS:
            return False
        capacity = self.limits.concurrency * self.limits.batch_size
        if can_prefetch:
            capacity += capacity if self.limits.batch_size > 1 else max(1, capacity // 4)
        return len(self.running) < capacity

    def stop_worker(self) -> list[PendingTask]:
        """Kill the worker, and return its unfinished tasks."""
        if self.worker:
            self.worker.kill_process()
        tasks = list(self.running.tasks.values())
        self.worker, self.limits, self.running = None, None, RunningTasks()
        self.generation += 1
        return tasks

    def release_lock(self) -> None:
        if self.unlock:
            self.unlock()
            self.unlock = None


def create_worker_slots(model: Model, settings: Settings) -> list[WorkerSlot]:
    backend = find_backend(model.spec.backend)

    def create_request(device: str, core_count: int) -> LoadRequest:
        return LoadRequest(
            backend_name=model.spec.backend,
            setup=create_setup(model.lookup, model.located, device, max(1, core_count)),
            raw_options=model.spec.expand_options(),
            template=model.spec.template,
            is_offline=settings.offline,
            environment=model.lookup.environment,
            dependencies=model.dependencies,
        )

    if settings.ray is not None and not backend.uses_network:
        from pytest_migo.transcription.ray.cluster import create_worker_factories

        factories = create_worker_factories(create_request(model.devices[0], 1), settings)
        return [WorkerSlot(factory, f"ray-{index}") for index, factory in enumerate(factories)]
    if backend.uses_device:
        core_count = get_usable_core_count() // len(model.devices)
        return [
            WorkerSlot(partial(WorkerProcess, create_request(device, core_count)), device)
            for device in model.devices
        ]
    request = create_request(model.devices[0], get_usable_core_count() // settings.process_count)
    lock_name = model.key[:32] if backend.uses_network else None
    return [WorkerSlot(partial(WorkerProcess, request), lock_name)]
