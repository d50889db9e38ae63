import io
import random
from pathlib import Path

import numpy as np
import pytest

from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.support.file_states import FileState
from pytest_migo.transcription.worker import protocol

PATH, STATE = Path("caf\udce9/模型"), FileState(1, 2, 3, 2**62)
EVENTS = [
    protocol.ModelLoaded(2, 8, 30.0),
    protocol.ModelFailed("two\nlines"),
    protocol.TaskStarted(1, 0.1, 4),
    protocol.TaskFailed(1, ""),
    protocol.TaskCompleted(
        1, Transcript("é", (Segment(0.1, 1 / 3, "é", 0.5, "a"),), "fr", 1.0), 2, 3
    ),
    protocol.LogOpened(PATH),
    protocol.FileActivity(
        1, (protocol.FileChange(PATH, STATE, True, False),), (protocol.FileRead(PATH, None, True),)
    ),
]


@pytest.mark.parametrize("event", EVENTS, ids=lambda event: type(event).__name__)
def test_event_round_trips_and_every_prefix_is_end_of_file(event):
    frame = protocol.encode_event(event)
    assert protocol.read_event(io.BytesIO(frame)) == event
    for length in range(len(frame)):
        with pytest.raises(EOFError):
            protocol.read_event(io.BytesIO(frame[:length]))


@pytest.mark.parametrize("seed", range(10))
def test_task_round_trips_as_writable_arrays(seed):
    lengths = random.Random(seed).choices([0, 1, 7, 16_000], k=3)
    chunks = [np.random.default_rng(seed).random(2 * n, np.float32)[::2] for n in [*lengths, 1]]
    pipe = io.BytesIO()
    protocol.write_task(pipe, protocol.ChunkedTask(seed, None, chunks))
    task = protocol.read_task(io.BytesIO(pipe.getvalue()))
    assert (task.id, task.language) == (seed, None)
    assert [chunk.tobytes() for chunk in task.chunks] == [chunk.tobytes() for chunk in chunks]
    assert all(chunk.flags.writeable for chunk in task.chunks)
    with pytest.raises(EOFError):
        protocol.read_task(io.BytesIO(pipe.getvalue()[:-1]))
