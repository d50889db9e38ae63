"""Connects to a Ray cluster and runs workers as actors, without a shared file system."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pytest_migo.core.errors import MigoError, UsageError, create_missing_extra_error
from pytest_migo.support.file_states import FileState
from pytest_migo.support.hashing import hash_value
from pytest_migo.transcription.ray.actor import FileManifest, WorkerActor, get_package_versions
from pytest_migo.transcription.registry import find_backend
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.transcript import TranscriptionJob
from pytest_migo.transcription.worker.protocol import ModelFailed, TaskFailed
from pytest_migo.transcription.worker_messages import (
    EventHandler,
    LoadRequest,
    Task,
    WorkerExited,
    WorkerFactory,
)
from pytest_migo.transcription.worker_process import format_host_error

# Small actors can be scheduled on a busy cluster, while several cores still share the weights.
_MAX_CORES_PER_ACTOR = 4
_UPLOAD_CHUNK_BYTES = 32 << 20
# An actor is lost through a node failure far more often than through one of its tasks.
_MAX_ACTOR_RETRIES = 4
_connection_lock = threading.Lock()


def select_cluster_device(settings: Settings, *, uses_device: bool) -> str:
    """Connect to the cluster, and return the device that its actors use."""
    has_gpus = bool(_connect_to_cluster(settings).cluster_resources().get("GPU"))
    if settings.device == "auto":
        return "cuda:0" if has_gpus and uses_device else "cpu"
    if settings.device == "cpu" or (settings.device == "cuda" and has_gpus):
        return "cpu" if settings.device == "cpu" else "cuda:0"
    raise UsageError(
        f"--migo-device: '{settings.device}' is not supported on this Ray cluster. "
        f"Choose from: auto, cpu{', cuda' if has_gpus else ''}."
    )


def create_worker_factories(request: LoadRequest, settings: Settings) -> list[WorkerFactory]:
    """Return a factory for every actor that fits in the cluster. Actors start on demand."""
    ray = _connect_to_cluster(settings)
    backend = find_backend(request.backend_name)
    files = backend.list_model_files(request.setup)
    uses_gpu = request.setup.device != "cpu"
    actor_resources: list[dict[str, int]] = []
    for node in (node["Resources"] for node in ray.nodes() if node["Alive"]):
        core_count, gpu_count = int(node.get("CPU", 0)), int(node.get("GPU", 0))
        if uses_gpu:
            actor_cores = min(_MAX_CORES_PER_ACTOR, core_count // max(1, gpu_count))
            actor_resources += [{"num_cpus": actor_cores, "num_gpus": 1}] * gpu_count
        else:
            actor_cores = _MAX_CORES_PER_ACTOR if backend.uses_device else 1
            actor_resources += [
                {"num_cpus": min(actor_cores, core_count - first_core)}
                for first_core in range(0, core_count, actor_cores)
            ]
    # If the cluster has scaled down to its head node, requesting an actor scales it up.
    actor_resources = actor_resources or [{"num_cpus": 1, "num_gpus": int(uses_gpu)}]
    return [partial(RemoteWorker, request, files, resources) for resources in actor_resources]


def create_manifest(files: Mapping[str, Path]) -> FileManifest:
    states = {str(path): FileState.from_stat(path.stat()) for path in files.values()}
    key = hash_value([socket.gethostname(), list(files), list(states.items())])
    return FileManifest(key[:32], states, [os.path.abspath(path) for path in (*sys.path, ".")])


def _connect_to_cluster(settings: Settings) -> Any:
    """Return the initialized `ray` module."""
    if settings.ray == "local":
        # Ray would start a head node, which listens on the network and probes cloud metadata.
        raise UsageError(
            "--migo-ray: 'local' is not an address. Start a cluster with `ray start --head` and "
            "pass its address, or omit the option to use the cores of this machine."
        )
    if find_spec("ray") is None:
        raise create_missing_extra_error("--migo-ray", "ray")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    address = settings.ray or "auto"
    with _connection_lock:
        if ray.is_initialized():
            return ray
        try:
            if ":" in address:
                # `ray.init` retries an unreachable address for many minutes.
                url = urlsplit(address if "://" in address else f"//{address}")
                socket.create_connection((url.hostname, url.port or 10001), timeout=10).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:
            raise UsageError(
                f"--migo-ray: cannot connect to the cluster: {str(error).rstrip('.')}. "
                "Pass the address that `ray start --head` printed."
            ) from None
    return ray


class RemoteWorker:
    """The proxy of a `WorkerActor`. It decodes audio locally and sends the samples."""

    def __init__(
        self,
        request: LoadRequest,
        files: Mapping[str, Path],
        resources: dict[str, int],
        handle_event: EventHandler,
    ) -> None:
        import ray

        self._handle_event = handle_event
        self._decoder_pool = ThreadPoolExecutor(1)
        self._is_scheduled = False
        self._is_killed = False
        actor_class: Any = ray.remote(WorkerActor)
        self._actor = actor_class.options(max_concurrency=4, **resources).remote()
        setup = replace(request.setup, cores=max(1, resources["num_cpus"]))
        arguments = (replace(request, setup=setup), files)
        threading.Thread(target=self._relay_events, args=arguments, daemon=True).start()

    def send_task(self, task: Task) -> None:
        with suppress(RuntimeError):  # `kill_process` has shut down the pool.
            self._decoder_pool.submit(self._send_samples, task)

    def kill_process(self) -> None:
        import ray

        self._decoder_pool.shutdown(wait=False, cancel_futures=True)
        self._is_killed = True
        # After `ray.shutdown`, any Ray call would start a new cluster.
        if ray.is_initialized():
            with suppress(Exception):  # The cluster may be unreachable.
                self._actor.stop_actor.remote() if self._is_scheduled else ray.kill(self._actor)

    def _send_samples(self, task: Task) -> None:
        import ray

        from pytest_migo.transcription.samples import load_samples

        try:
            if isinstance(task.source, TranscriptionJob):
                task = replace(task, source=load_samples(task.source))
            if self._is_killed:
                return
            with suppress(ray.exceptions.RayActorError):  # `_relay_events` reports it.
                ray.get(self._actor.send_task.remote(task))
        except Exception as error:
            self._handle_event(TaskFailed(task.id, format_host_error(error)))

    def _relay_events(self, request: LoadRequest, files: Mapping[str, Path]) -> None:
        import ray

        try:
            self._verify_versions(request)
            self._load_model(request, files)
            while not self._is_killed:
                for event in ray.get(self._actor.poll_events.remote()):
                    self._handle_event(event)
        except ray.exceptions.RayTaskError as error:
            self._handle_event(ModelFailed(f"on a Ray node: {error.cause}"))
        except ray.exceptions.RayError as error:
            details = " ".join(str(error).split())
            reason = f"the Ray actor is unavailable: {details[:200]} ... {details[-300:]}"
            self._handle_event(WorkerExited(reason, _MAX_ACTOR_RETRIES))
        except SystemExit:
            self._handle_event(ModelFailed("Ray has been shut down."))
        except Exception as error:
            self._handle_event(ModelFailed(str(error)))

    def _verify_versions(self, request: LoadRequest) -> None:
        import ray

        backend = find_backend(request.backend_name)
        engine = backend.select_engine(request.setup.options, request.setup.device)
        distributions = (*backend.requires, *(engine.requires if engine else ()))
        if request.environment:  # The actor compares the packages of its own copy.
            distributions = ()
        node_versions = ray.get(self._actor.get_package_versions.remote(distributions))
        self._is_scheduled = True
        if node_versions != (local_versions := get_package_versions(distributions)):
            raise MigoError(
                f"a Ray node has {node_versions}, but this machine has {local_versions}. "
                "Install the same versions on all nodes."
            )

    def _load_model(self, request: LoadRequest, files: Mapping[str, Path]) -> None:
        import ray

        manifest = create_manifest(files)
        if ray.get(self._actor.needs_upload.remote(manifest)):
            for name, path in files.items():
                with path.open("rb") as file:
                    mode, chunk = path.stat().st_mode, None
                    while chunk != b"":
                        chunk = file.read(_UPLOAD_CHUNK_BYTES)
                        ray.get(self._actor.append_chunk.remote(name, chunk, mode))
        ray.get(self._actor.load_model.remote(request, manifest))
