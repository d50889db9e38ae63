"""The messages between a worker and its host, and their encoding.

The worker first writes the line `GREETING`. After that, a frame in either direction is the length
of a JSON header as 4 big-endian bytes, the header, and the native float32 samples that a task's
header announces. The host's first frame is the load request, and all later ones are tasks.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.support.file_states import FileState

if TYPE_CHECKING:
    from io import BufferedReader

    from pytest_migo.audio.decode import Samples

GREETING_PREFIX = b"pytest-migo worker protocol "
GREETING = GREETING_PREFIX + b"1\n"
# Each read of a pipe waits for the GIL, so it should return entire clips.
PIPE_BUFFER_BYTES = 1 << 20
_LENGTH_BYTES = 4


class ChunkedTask(NamedTuple):
    id: int
    language: str | None
    chunks: "Sequence[Samples]"
    decoding_error: str | None = None


@dataclass(frozen=True, slots=True)
class ModelLoaded:
    concurrency: int
    batch_size: int
    max_seconds: float | None = None


@dataclass(frozen=True, slots=True)
class ModelFailed:
    """The model cannot run any task."""

    message: str


@dataclass(frozen=True, slots=True)
class TaskStarted:
    """Inference has started on a chunk of the task, in a batch of `batch_size` chunks."""

    task_id: int
    audio_seconds: float
    batch_size: int


class FileRead(NamedTuple):
    path: Path
    state: FileState | None  # None if the file did not exist
    is_output: bool = False  # the model had overwritten the file before it read it


class FileChange(NamedTuple):
    """A dependency whose state differs from its state before the model was loaded."""

    path: Path
    state: FileState | None
    is_output: bool  # the model itself wrote the file
    is_modified_by_every_task: bool


@dataclass(frozen=True, slots=True)
class FileActivity:
    """Precedes `TaskCompleted` and `TaskFailed` if the load request has `monitored_files`."""

    task_id: int
    changes: tuple[FileChange, ...]
    reads: tuple[FileRead, ...]  # since the previous message


@dataclass(frozen=True, slots=True)
class LogOpened:
    """The model has opened a file in append-only mode."""

    path: Path


@dataclass(frozen=True, slots=True)
class TaskCompleted:
    task_id: int
    transcript: Transcript
    audio_seconds: float
    inference_seconds: float


@dataclass(frozen=True, slots=True)
class TaskFailed:
    task_id: int
    message: str


WorkerEvent = (
    ModelLoaded | ModelFailed | TaskStarted | FileActivity | LogOpened | TaskCompleted | TaskFailed
)


def encode_frame(header: object) -> bytes:
    body = json.dumps(header, default=_convert_to_json).encode()
    return len(body).to_bytes(_LENGTH_BYTES, "big") + body


def read_frame(pipe: IO[bytes]) -> Any:
    """Return the next header, or raise `EOFError`."""
    length = int.from_bytes(_read_exactly(pipe, _LENGTH_BYTES), "big")
    return json.loads(_read_exactly(pipe, length))


def write_task(pipe: IO[bytes], task: ChunkedTask) -> None:
    sample_counts = [len(chunk) for chunk in task.chunks]
    pipe.write(encode_frame([task.id, task.language, sample_counts, task.decoding_error]))
    for chunk in task.chunks:
        pipe.write(chunk.astype("float32", order="C", copy=False).data)
    pipe.flush()


def read_task(pipe: "BufferedReader") -> ChunkedTask:
    import numpy as np  # A fully cached run imports this module, and needs no NumPy.

    task_id, language, sample_counts, decoding_error = read_frame(pipe)
    chunks = [np.empty(sample_count, np.float32) for sample_count in sample_counts]
    for chunk in chunks:
        if pipe.readinto(chunk.data) != chunk.nbytes:
            raise EOFError
    return ChunkedTask(task_id, language, chunks, decoding_error)


def encode_event(event: WorkerEvent) -> bytes:
    return encode_frame([type(event).__name__, event])


def read_event(pipe: IO[bytes]) -> WorkerEvent:
    match read_frame(pipe):
        case ["ModelLoaded", values]:
            return ModelLoaded(*values)
        case ["ModelFailed", values]:
            return ModelFailed(*values)
        case ["TaskStarted", values]:
            return TaskStarted(*values)
        case ["TaskFailed", values]:
            return TaskFailed(*values)
        case ["TaskCompleted", [task_id, [text, rows, language, confidence], *seconds]]:
            segments = tuple(Segment(*row) for row in rows)
            return TaskCompleted(
                task_id, Transcript(text, segments, language, confidence), *seconds
            )
        case ["LogOpened", [path]]:
            return LogOpened(Path(path))
        case ["FileActivity", [task_id, changes, reads]]:
            return FileActivity(
                task_id,
                tuple(FileChange(Path(p), decode_state(s), *flags) for p, s, *flags in changes),
                tuple(FileRead(Path(p), decode_state(s), flag) for p, s, flag in reads),
            )
    raise ValueError("The worker sent an unknown event.")


def decode_state(values: Sequence[int] | None) -> FileState | None:
    return None if values is None else FileState(*values)


def _convert_to_json(value: Any) -> object:
    """Convert a path to a string, and a dataclass to the list of its field values."""
    if isinstance(value, Path):
        return str(value)
    return [getattr(value, field.name) for field in fields(value)]


def _read_exactly(pipe: IO[bytes], byte_count: int) -> bytes:
    if len(data := pipe.read(byte_count)) < byte_count:
        raise EOFError
    return data
