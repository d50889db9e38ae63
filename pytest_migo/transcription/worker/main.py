"""The entry point of a worker process."""

import faulthandler
import os
import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from io import BufferedReader
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import IO, Any, NoReturn, cast

from pytest_migo.transcription.worker.file_monitor import FileMonitor
from pytest_migo.transcription.worker.pipeline import Pipeline
from pytest_migo.transcription.worker.protocol import (
    GREETING,
    PIPE_BUFFER_BYTES,
    ModelLoaded,
    TaskCompleted,
    TaskFailed,
    TaskStarted,
    WorkerEvent,
    decode_state,
    encode_event,
    read_frame,
    read_task,
)
from pytest_migo.transcription.worker.runner import Located, Runner, Setup


def run_worker() -> None:
    request_pipe, event_pipe = _detach_standard_streams()
    faulthandler.enable()
    event_pipe.write(b"\n" + GREETING)
    event_pipe.flush()
    request = read_frame(request_pipe)
    setup = _decode_setup(request["setup"])
    write_lock = threading.Lock()

    def write_event(event: WorkerEvent) -> None:
        with write_lock, suppress(OSError):
            event_pipe.write(encode_event(event))
            event_pipe.flush()

    monitor, max_parallel_tasks = None, 1
    if files := request["monitored_files"]:
        states = {Path(path): decode_state(state) for path, state in files["states"]}
        monitor = FileMonitor([*map(Path, files["roots"])], states, setup.cache, write_event)
    send_lock = threading.Lock()

    def send_event(event: WorkerEvent) -> None:
        nonlocal max_parallel_tasks
        with send_lock:
            if isinstance(event, ModelLoaded):
                max_parallel_tasks = event.concurrency * event.batch_size
            elif monitor and isinstance(event, TaskStarted):
                monitor.start_task(event.task_id)
            elif monitor and isinstance(event, TaskCompleted | TaskFailed):
                write_event(monitor.finish_task(event.task_id, max_parallel_tasks))
            write_event(event)

    pipeline = Pipeline(request["template"], send_event)
    threading.Thread(target=_receive_tasks, args=(request_pipe, pipeline), daemon=True).start()
    pipeline.run_model(partial(_load_runner, request["factory"], request["arguments"], setup))
    threading.Event().wait()


def _decode_setup(values: dict[str, Any]) -> Setup:
    languages, search_path = values["languages"], values["search_path"]
    return Setup(
        located=Located(
            location=values["location"],
            identity=values["identity"],
            languages=None if languages is None else frozenset(languages),
        ),
        directory=Path(values["directory"]),
        options=SimpleNamespace(**values["options"]),
        cache=Path(values["cache"]),
        device=values["device"],
        cores=values["cores"],
        search_path=None if search_path is None else tuple(search_path),
    )


def _load_runner(factory_name: str, arguments: list[Any], setup: Setup) -> Runner:
    runner: Runner = resolve_name(factory_name)(setup, *arguments)
    return runner


def _detach_standard_streams() -> tuple[BufferedReader, IO[bytes]]:
    """Return the pipes from and to the parent. The model gets the null device and the log."""
    request_pipe = cast(BufferedReader, open(os.dup(0), "rb", PIPE_BUFFER_BYTES))  # noqa: SIM115
    event_pipe = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # If a fork kept the pipes open, the parent would not detect the exit of this process.
        descriptors = (request_pipe.fileno(), event_pipe.fileno())
        os.register_at_fork(after_in_child=lambda: [os.dup2(0, fd) for fd in descriptors])
    return request_pipe, event_pipe


def _receive_tasks(pipe: BufferedReader, pipeline: Pipeline) -> NoReturn:
    try:
        while True:
            pipeline.submit_task(read_task(pipe))
    finally:
        # The parent has exited. Kill this process group, with the model's subprocesses.
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)
