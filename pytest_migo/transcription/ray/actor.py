"""The Ray actor that runs a worker process on a cluster node."""

import os
import shutil
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

from pytest_migo import __version__
from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.support.file_states import FileState, get_file_state
from pytest_migo.transcription.backend import Backend
from pytest_migo.transcription.environments.creation import (
    create_environment,
    find_created_environment,
)
from pytest_migo.transcription.environments.environment import Environment
from pytest_migo.transcription.environments.inspection import inspect_environment
from pytest_migo.transcription.environments.resolution import add_source_digests
from pytest_migo.transcription.registry import find_backend, get_installed_versions
from pytest_migo.transcription.worker_messages import Event, LoadRequest, Task
from pytest_migo.transcription.worker_process import WorkerProcess

_POLL_TIMEOUT_SECONDS = 5


class FileManifest(NamedTuple):
    """The states of a model's files on the machine that runs pytest."""

    key: str
    states: dict[str, FileState]
    import_paths: list[str]

    def matches_local_files(self) -> bool:
        return all(get_file_state(Path(path)) == state for path, state in self.states.items())


def get_package_versions(distributions: Sequence[str]) -> dict[str, str | None]:
    """Return the versions that a node must match for the model's identity to be correct."""
    return {"pytest-migo": __version__, **get_installed_versions(distributions)}


class WorkerActor:
    """Relays messages between the scheduler and a worker process, which exits with the actor."""

    def __init__(self) -> None:
        cache_home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        self._cache_directory = Path(cache_home, "pytest-migo")
        self._upload_directory = self._cache_directory / "shipped" / f"{uuid.uuid4().hex}.partial"
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._process: WorkerProcess | None = None

    def get_package_versions(self, distributions: Sequence[str]) -> dict[str, str | None]:
        return get_package_versions(distributions)

    def needs_upload(self, manifest: FileManifest) -> bool:
        model_directory = self._upload_directory.with_name(manifest.key)
        return not (manifest.matches_local_files() or model_directory.is_dir())

    def append_chunk(self, name: str, chunk: bytes, mode: int) -> None:
        path = self._upload_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(chunk)
        path.chmod(mode & 0o777 | 0o600)

    def load_model(self, request: LoadRequest, manifest: FileManifest) -> None:
        setup = replace(request.setup, cache=self._cache_directory)
        if manifest.matches_local_files():
            sys.path += [path for path in manifest.import_paths if path not in sys.path]
        else:
            model_directory = self._upload_directory.with_name(manifest.key)
            with suppress(OSError):  # Another actor on this node may have finished its upload.
                self._upload_directory.rename(model_directory)
            os.utime(model_directory)
            setup = replace(setup, directory=model_directory / "project")
            if (model_directory / "weights").is_dir():
                weights = model_directory / "weights" / Path(setup.located.location).name
                setup = replace(setup, located=replace(setup.located, location=str(weights)))
        if not setup.directory.is_dir():
            setup = replace(setup, directory=Path.cwd())
        environment = request.environment and self._replicate_environment(
            request.environment, find_backend(request.backend_name), is_offline=request.is_offline
        )
        setup = replace(setup, search_path=environment.search_path if environment else None)
        request = replace(request, setup=setup, environment=environment)
        if request.dependencies:  # The node's copies have other paths.
            dependencies = find_backend(request.backend_name).find_dependencies(setup)
            request = replace(request, dependencies=dependencies)
        self._process = WorkerProcess(request, self._events.put)

    def send_task(self, task: Task) -> None:
        if self._process:
            self._process.send_task(task)

    def poll_events(self) -> list[Event]:
        events = []
        with suppress(Empty):
            events.append(self._events.get(timeout=_POLL_TIMEOUT_SECONDS))
            while True:
                events.append(self._events.get_nowait())
        return events

    def stop_actor(self) -> None:
        import ray.actor

        if self._process:
            self._process.kill_process()
        shutil.rmtree(self._upload_directory, ignore_errors=True)
        exit_actor: Callable[[], None] = ray.actor.exit_actor
        exit_actor()

    def _replicate_environment(
        self, expected: Environment, backend: type[Backend], *, is_offline: bool
    ) -> Environment:
        """Return this node's environment with the same packages, which is created if necessary.

        Ray's `runtime_env` cannot do this, since it requires the cluster's Python version.
        """
        cache = self._cache_directory

        def has_expected_identity(environment: Environment) -> bool:
            return add_source_digests(environment, backend, cache).identity == expected.identity

        with suppress(UsageError):
            environment = inspect_environment(expected.directory, cache)
            if has_expected_identity(environment):
                return environment
        if recipe := expected.recipe:
            pins = [f"{name}=={v}" for name, v in expected.packages.items() if " " not in v]
            recipe = replace(
                recipe,
                python=expected.python_version,
                constraints=(*recipe.constraints, *pins),
                directory=recipe.directory if recipe.directory.is_dir() else Path.cwd(),
            )
            created = find_created_environment(recipe, cache)
            if not (created or is_offline):
                created = create_environment(recipe, cache, "Ray actor", lambda _: None)
            if created and has_expected_identity(created):
                return created
        raise MigoError(
            "there is no environment with the same packages and editable sources as "
            f"{expected.directory}. Create it at that path on every node, or list `packages` in "
            "the plan and run once online."
        )
