"""Starts a worker as a child process, so that a hang or a crash of the model is recoverable."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from pytest_migo.core.errors import MigoError, ModelError
from pytest_migo.core.languages import get_primary_language
from pytest_migo.support.filesystem import ensure_directory
from pytest_migo.transcription.dependencies.verifier import DependencyVerifier
from pytest_migo.transcription.process_groups import kill_group_on_close
from pytest_migo.transcription.registry import find_backend, load_backend
from pytest_migo.transcription.worker import protocol
from pytest_migo.transcription.worker_messages import EventHandler, LoadRequest, Task, WorkerExited

# The package is imported by path: the directory that contains it also has pytest's libraries,
# which must not be visible in a model's own environment.
_BOOTSTRAP_CODE = """
import sys
_, entry_point, package_file, *sys.path[:] = sys.argv
del sys.argv[1:]
from importlib.util import module_from_spec, spec_from_file_location
spec = spec_from_file_location("pytest_migo", package_file)
sys.modules[spec.name] = module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
from pkgutil import resolve_name
resolve_name(entry_point)()
"""
_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerProcess:
    """The host of a worker. Its messages pass through a decoder, so the worker needs only NumPy."""

    def __init__(self, request: LoadRequest, handle_event: EventHandler) -> None:
        self._request = request
        self._handle_event = handle_event
        self._log_path = request.setup.cache / "logs" / f"migo-{uuid.uuid4().hex[:8]}.log"
        self._runner_type = find_backend(request.backend_name).runner_type
        self._messages: SimpleQueue[tuple[object, ...] | None] = SimpleQueue()
        self._max_seconds: float | None = None
        self._kill_lock = threading.Lock()  # acquired once and never released
        try:
            self._temporary_directory = tempfile.mkdtemp(prefix="migo-")
            self._spawn_process(request)
        except OSError as error:
            raise ModelError(f"Cannot start the model's process: {error}.") from error
        threading.Thread(target=self._write_messages, daemon=True).start()
        threading.Thread(target=self._run_session, daemon=True).start()

    def send_task(self, task: Task) -> None:
        """Valid after `ModelLoaded`."""
        language = task.language
        if language and self._runner_type:  # A runner has no table of language codes.
            _, *subtags = language.replace("_", "-").split("-")
            language = "-".join([get_primary_language(language), *subtags])
        self._messages.put((task.id, task.source, language, self._max_seconds))

    def kill_process(self) -> None:
        if not self._kill_lock.acquire(blocking=False):
            return
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        os.close(self._watchdog_descriptor)
        self._decoder.kill()
        self._messages.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._decoder.wait(timeout=0.2)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=0.8)
        shutil.rmtree(self._temporary_directory, ignore_errors=True)
        with suppress(OSError):
            if not self._log_path.stat().st_size:
                self._log_path.unlink()

    def _spawn_process(self, request: LoadRequest) -> None:
        executable, variables = sys.executable, dict(os.environ)
        if request.environment:
            executable = str(request.environment.executable)
            variables = request.environment.activate_variables(variables)
        search_path = [*(request.setup.search_path or sys.path), str(request.setup.directory), "."]
        # torch prefers MKL_NUM_THREADS, so its default must follow the user's OMP_NUM_THREADS.
        thread_count = os.environ.get("OMP_NUM_THREADS", str(request.setup.cores))
        environment = dict.fromkeys(_THREAD_COUNT_VARIABLES, thread_count) | variables
        environment["TMPDIR"] = self._temporary_directory
        if request.is_offline:
            environment["HF_HUB_OFFLINE"] = "1"
        ensure_directory(self._log_path.parent)
        read_descriptor, self._watchdog_descriptor = os.pipe()
        with open(read_descriptor, "rb"), self._log_path.open("wb") as log:
            self._process = subprocess.Popen(
                _build_command(executable, "worker.main:run_worker", search_path),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,
                pass_fds=(read_descriptor,) if sys.platform == "linux" else (),
            )
            kill_group_on_close(read_descriptor, group_id=self._process.pid)
            assert self._process.stdin
            # The worker exits when this pipe closes, which only the decoder keeps open.
            with self._process.stdin as worker_pipe:
                _enlarge_pipe(worker_pipe)
                self._decoder = subprocess.Popen(
                    _build_command(sys.executable, "decoder:run_decoder", sys.path),
                    stdin=subprocess.PIPE,
                    stdout=worker_pipe,
                    stderr=log,
                    env=os.environ | dict.fromkeys(_THREAD_COUNT_VARIABLES, "1"),
                    start_new_session=True,
                )

    def _run_session(self) -> None:
        """Send the load request, and relay the worker's events until it exits."""
        request, event_pipe = self._request, self._process.stdout
        assert event_pipe
        try:
            with event_pipe:
                verifier = None
                if request.dependencies:
                    verifier = DependencyVerifier(request.dependencies, request.setup.cache)
                _read_greeting(event_pipe)
                load_frame = protocol.encode_frame(self._encode_request(verifier))
                self._messages.put((load_frame, max(1, request.setup.cores // 2)))
                while True:
                    self._relay_event(protocol.read_event(event_pipe), verifier)
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=1)
            self._handle_event(WorkerExited(self._describe_exit()))
        except Exception as error:
            self._handle_event(protocol.ModelFailed(format_host_error(error)))

    def _encode_request(self, verifier: DependencyVerifier | None) -> dict[str, object]:
        request, setup = self._request, self._request.setup
        factory = self._runner_type or load_backend
        languages = setup.located.languages
        return {
            "factory": f"{factory.__module__}:{factory.__name__}",
            "arguments": [] if self._runner_type else [request.backend_name, request.raw_options],
            "template": request.template,
            "setup": {
                "location": setup.located.location,
                "identity": None
                if setup.located.identity is None
                else dict(setup.located.identity),
                "languages": None if languages is None else sorted(languages),
                "directory": setup.directory,
                "options": dict(setup.options) if self._runner_type else {},
                "cache": setup.cache,
                "device": setup.device,
                "cores": setup.cores,
                "search_path": setup.search_path,
            },
            "monitored_files": verifier
            and {"roots": verifier.snapshot.roots, "states": [*verifier.initial_states.items()]},
        }

    def _relay_event(
        self, event: protocol.WorkerEvent, verifier: DependencyVerifier | None
    ) -> None:
        if isinstance(event, protocol.ModelLoaded):
            self._max_seconds = event.max_seconds
        if isinstance(event, protocol.LogOpened):
            assert verifier
            verifier.record_log(event)
        elif isinstance(event, protocol.FileActivity):
            assert verifier
            self._handle_event(verifier.verify_activity(event))
        else:
            self._handle_event(event)

    def _write_messages(self) -> None:
        assert self._decoder.stdin
        with suppress(OSError), self._decoder.stdin as pipe:
            for message in iter(self._messages.get, None):
                pickle.dump(message, pipe)
                pipe.flush()

    def _describe_exit(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._decoder.wait(timeout=0.1)
        code = self._decoder.returncode or self._process.returncode or 0
        reason = f"signal {-code}: {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        if self._decoder.returncode:
            reason += " in the audio decoder"
        if code == -9:
            reason += ", possibly out of memory"
        with suppress(OSError):
            if self._log_path.stat().st_size:
                reason += f"; its output is in {self._log_path}"
        return reason


def _build_command(executable: str, entry_point: str, search_path: Sequence[str]) -> list[str]:
    package_file = str(Path(__file__).parents[1] / "__init__.py")
    arguments = [f"{__package__}.{entry_point}", package_file, *map(os.path.abspath, search_path)]
    return [executable, "-u", "-c", _BOOTSTRAP_CODE, *arguments]


def format_host_error(error: Exception) -> str:
    return str(error) if isinstance(error, MigoError) else repr(error)


def _read_greeting(pipe: IO[bytes]) -> None:
    """Skip what the environment's startup hooks print, and check the protocol's version."""
    greeting = next((line for line in pipe if line.startswith(protocol.GREETING_PREFIX)), None)
    if greeting is None:
        raise EOFError
    if greeting != protocol.GREETING:
        raise ModelError("pytest-migo was upgraded during the run. Run again.")


def _enlarge_pipe(pipe: IO[bytes]) -> None:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, protocol.PIPE_BUFFER_BYTES)
