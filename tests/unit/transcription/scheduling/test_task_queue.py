import pytest

from pytest_migo.transcription.scheduling.task_queue import PendingTask, TaskQueue
from pytest_migo.transcription.worker_messages import Task


@pytest.mark.parametrize(("concurrency", "expected_index"), [(1, 100), (2, 80), (8, 0)])
def test_long_task_starts_earlier_with_higher_concurrency(concurrency, expected_index):
    queue = TaskQueue()
    for task_id, seconds in enumerate([5] * 100 + [100]):
        queue.add_task(PendingTask(Task(task_id, None, None), None, seconds, fingerprint=object()))
    task_ids = []
    while queue:
        queue.remove_task(task := queue.get_next_task(concurrency))
        task_ids.append(task.id)
    assert task_ids.index(100) == expected_index
    assert [task_id for task_id in task_ids if task_id != 100] == list(range(100))
