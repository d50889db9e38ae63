"""The messages between the scheduler and a worker on any machine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from pytest_migo.transcription.backend import Dependencies, Setup
from pytest_migo.transcription.environments.environment import Environment
from pytest_migo.transcription.transcript import TranscriptionJob
from pytest_migo.transcription.worker.protocol import (
    FileRead,
    ModelFailed,
    ModelLoaded,
    TaskCompleted,
    TaskFailed,
    TaskStarted,
)

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


@dataclass(frozen=True, slots=True, kw_only=True)
class LoadRequest:
    backend_name: str
    setup: Setup
    raw_options: Mapping[str, Any]  # `setup.options` before validation, with variables expanded
    template: str  # `ModelSpec.template`, whose variables are redacted in error messages
    is_offline: bool = False
    environment: Environment | None = None
    dependencies: Dependencies | None = None  # if the model is identified by them


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    source: "TranscriptionJob | Samples"
    language: str | None


@dataclass(frozen=True, slots=True)
class FilesAccessed:
    """Precedes `TaskCompleted` and `TaskFailed` if the model is identified by its dependencies."""

    task_id: int
    dependency_digest: str | None  # None if another program has modified a dependency
    reads: tuple[FileRead, ...]  # since the previous message


@dataclass(frozen=True, slots=True)
class WorkerExited:
    reason: str
    max_retries: int = 1  # for a task, or for loading the model, after this type of exit


Event = (
    ModelLoaded
    | ModelFailed
    | TaskStarted
    | FilesAccessed
    | TaskCompleted
    | TaskFailed
    | WorkerExited
)
EventHandler = Callable[[Event], None]


class Worker(Protocol):
    def send_task(self, task: Task) -> None:
        """Enqueue `task` without blocking."""

    def kill_process(self) -> None:
        """Terminate the worker immediately. This is idempotent and thread-safe."""


WorkerFactory = Callable[[EventHandler], Worker]
