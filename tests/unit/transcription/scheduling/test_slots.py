import pytest

from pytest_migo.transcription.scheduling.slots import WorkerSlot
from pytest_migo.transcription.scheduling.task_queue import PendingTask
from pytest_migo.transcription.worker.protocol import ModelLoaded
from pytest_migo.transcription.worker_messages import Task


def create_task(task_id, audio_seconds=5, **fields):
    return PendingTask(Task(task_id, None, None), None, audio_seconds, **fields)


def create_slot(concurrency=1, batch_size=256):
    slot = WorkerSlot(create_worker=None)
    slot.limits = ModelLoaded(concurrency, batch_size)
    return slot


@pytest.mark.parametrize(
    ("concurrency", "batch_size", "audio_seconds", "can_prefetch", "expected_count"),
    [
        (1, 1, 5, False, 1),
        (1, 1, 5, True, 2),
        (8, 1, 5, True, 10),
        (1, 256, 5, True, 512),
        (1, 256, 3600, True, 8),
        (1, 256, 36000, True, 1),
    ],
)
def test_capacity_follows_model_limits_and_audio_duration(
    concurrency, batch_size, audio_seconds, can_prefetch, expected_count
):
    slot = create_slot(concurrency, batch_size)
    task = create_task(0, audio_seconds)
    while slot.has_capacity(task, 0, can_prefetch=can_prefetch):
        slot.running.add_task(task)
        task = create_task(task.id + 1, audio_seconds)
    assert len(slot.running) == expected_count
    slot.running.remove_task(slot.running.tasks[0])
    assert slot.has_capacity(task, 0, can_prefetch=can_prefetch)


@pytest.mark.parametrize("is_first_isolated", [False, True])
def test_isolated_task_runs_alone(is_first_isolated):
    slot = create_slot()
    slot.running.add_task(create_task(0, is_isolated=is_first_isolated))
    second_task = create_task(1, is_isolated=not is_first_isolated)
    assert not slot.has_capacity(second_task, 0, can_prefetch=True)


def test_slot_is_stalled_only_if_all_started_tasks_are_overdue():
    slot = create_slot()
    running, tasks = slot.running, [create_task(task_id) for task_id in range(4)]
    for task in tasks:
        running.add_task(task)
    for task_id, timeout in enumerate([1, 2, 9]):
        running.start_timer(task_id, timeout, now=0)
    running.start_timer(1, 2, now=2)  # A later chunk does not extend the deadline.
    running.remove_task(tasks[0])
    assert slot.has_capacity(create_task(4), 1.5, can_prefetch=True)
    assert (list(running.get_overdue_tasks(3)), running.is_stalled(3)) == ([1], False)
    assert not slot.has_capacity(create_task(4), 3, can_prefetch=True)
    running.remove_task(tasks[2])
    assert running.is_stalled(3)
    running.remove_task(tasks[1])
    assert not running.is_stalled(10)
