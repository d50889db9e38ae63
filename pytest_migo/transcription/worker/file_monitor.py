"""Records which files a model reads and writes."""

import os
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from pytest_migo.support.file_states import FileState, get_file_state
from pytest_migo.transcription.worker.files import (
    VIRTUAL_DIRECTORIES,
    find_site_directory,
    stat_files,
)
from pytest_migo.transcription.worker.protocol import FileActivity, FileChange, FileRead, LogOpened

_FileStates = dict[Path, FileState | None]
_AUDIT_EVENTS = frozenset({"open", "import", "os.listdir", "os.scandir"})


class FileMonitor:
    """Detects Python's file access with an audit hook, and other writes from file states."""

    def __init__(
        self,
        roots: Sequence[Path],
        initial_states: _FileStates,
        cache_directory: Path,
        send_event: Callable[[LogOpened], None],
    ) -> None:
        self._roots = roots
        self._initial_states = initial_states
        self._cache_directory = cache_directory
        self._send_event = send_event
        self._task_states: dict[int, _FileStates] = {}
        self._task_count = 0
        self._always_modified_paths: set[Path] | None = None  # in every task so far
        self._overwritten_paths: set[Path] = set()
        self._log_paths: set[Path] = set()
        self._read_states: _FileStates = {}
        self._unreported_reads: list[FileRead] = []
        self._lock = threading.Lock()
        self._thread_state = threading.local()
        # The digest of the dependencies covers the copies that Ray has uploaded to this node.
        ignored_directories = (
            cache_directory / "shipped",
            tempfile.gettempdir(),
            Path(__file__).parents[2],
        )
        self._ignored_prefixes = (
            *VIRTUAL_DIRECTORIES,
            *(f"{d}{os.sep}" for d in ignored_directories),
        )
        self._standard_library = sysconfig.get_path("stdlib")
        sys.addaudithook(self._handle_audit_event)

    def start_task(self, task_id: int) -> None:
        with self._lock, self._suspend_auditing():
            if task_id not in self._task_states:
                candidates = self._always_modified_paths
                self._task_states[task_id] = (
                    self._stat_dependencies()
                    if candidates is None
                    else {path: get_file_state(path) for path in candidates}
                )

    def finish_task(self, task_id: int, max_parallel_tasks: int) -> FileActivity:
        with self._lock, self._suspend_auditing():
            states = self._stat_dependencies()
            if (start_states := self._task_states.pop(task_id, None)) is not None:
                candidates = (
                    states if self._always_modified_paths is None else self._always_modified_paths
                )
                self._always_modified_paths = {
                    p for p in candidates if states.get(p) != start_states.get(p)
                }
                self._task_count += 1
            modified_paths = {
                path
                for path in states.keys() | self._initial_states.keys()
                if states.get(path) != self._initial_states.get(path)
                and Path(os.path.abspath(path)) not in self._log_paths
            }
            changes = tuple(
                FileChange(
                    path,
                    states.get(path),
                    self._is_output(path, max_parallel_tasks),
                    path in (self._always_modified_paths or ()),
                )
                for path in modified_paths
            )
            reads = tuple(self._unreported_reads)
            del self._unreported_reads[: len(reads)]
        return FileActivity(task_id, changes, reads)

    def _is_output(self, path: Path, max_parallel_tasks: int) -> bool:
        if Path(os.path.abspath(path)) in self._overwritten_paths:
            return True
        # A single edit by another program is visible to all tasks that run at that time.
        return path in (self._always_modified_paths or ()) and (
            self._task_count > max_parallel_tasks or path not in self._initial_states
        )

    def _stat_dependencies(self) -> _FileStates:
        return stat_files(self._roots, self._cache_directory)

    @contextmanager
    def _suspend_auditing(self) -> Iterator[None]:
        self._thread_state.is_suspended = True
        try:
            yield
        finally:
            self._thread_state.is_suspended = False

    def _handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _AUDIT_EVENTS or getattr(self._thread_state, "is_suspended", False):
            return
        # An exception would abort the model's call. A descriptor has no path, and raises TypeError.
        with self._suspend_auditing(), suppress(OSError, TypeError, ValueError):
            if event == "open":
                self._record_access(arguments[0], arguments[2])
            elif event == "import":
                self._record_access(arguments[1], os.O_RDONLY)  # set for extension modules
            elif "importlib" not in sys._getframe(1).f_globals.get("__name__", ""):
                self._record_access(arguments[0] or ".", os.O_RDONLY, is_listing=True)

    def _record_access(self, file: Any, flags: int, *, is_listing: bool = False) -> None:
        name = os.path.join(os.getcwd(), os.fsdecode(file))
        if "__pycache__" in name or (sys.pycache_prefix and name.endswith(".pyc")):
            name = source_from_cache(name)
        path = Path(name)
        if f"{name}{os.sep}".startswith(self._ignored_prefixes):
            return
        if name.startswith(self._standard_library) and not find_site_directory(path):
            return
        normalized_path = Path(os.path.abspath(path))
        if flags & os.O_WRONLY and flags & os.O_APPEND:
            if normalized_path not in self._log_paths:
                self._log_paths.add(normalized_path)
                self._send_event(LogOpened(normalized_path))
        elif flags & (os.O_WRONLY | os.O_TRUNC):
            self._overwritten_paths.add(normalized_path)
        elif is_listing or not os.path.isdir(path):
            state = get_file_state(path)
            if path not in self._read_states or self._read_states[path] != state:
                self._read_states[path] = state
                is_output = normalized_path in self._overwritten_paths
                self._unreported_reads.append(FileRead(path, state, is_output))
