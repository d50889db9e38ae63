"""Inter-process file locks. The operating system releases them when their process exits."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_migo.support.filesystem import ensure_directory
from pytest_migo.transcription.caching.transcript_cache import (
    get_run_directory,
    translate_write_errors,
)
from pytest_migo.transcription.settings import Settings

if TYPE_CHECKING:
    from filelock import BaseFileLock

Unlock = Callable[[], None]


class LockManager:
    """Acquires locks without blocking. A method returns None if another owner has the lock."""

    def __init__(self, model_key: str, settings: Settings) -> None:
        self._model_key = model_key
        self._settings = settings
        self._run_directory = get_run_directory(settings)
        self._stripes: dict[str, tuple[BaseFileLock, set[str]]] = {}  # the lock and its job keys

    def try_lock_job(self, job_key: str) -> Unlock | None:
        """Lock a job among all processes that share the cache."""
        # Deleting a lock file is never safe, so jobs are striped over a fixed set of files.
        stripe = f"{int(job_key[:3], 16) ^ int(self._model_key[:3], 16):03x}"
        if stripe not in self._stripes:
            if (lock := self._try_lock_file(self._settings.cache / "locks" / stripe)) is None:
                return None
            self._stripes[stripe] = lock, set()
        _, job_keys = self._stripes[stripe]
        if job_key in job_keys:
            return None
        job_keys.add(job_key)
        return partial(self._unlock_job, stripe, job_key)

    def try_lock_device(self, name: str) -> Unlock | None:
        """Lock a device or a service among the processes of this run."""
        lock = self._try_lock_file(self._run_directory / f"{name.replace(':', '-')}.lock")
        return lock.release if lock else None

    def _unlock_job(self, stripe: str, job_key: str) -> None:
        lock, job_keys = self._stripes[stripe]
        job_keys.remove(job_key)
        if not job_keys:
            del self._stripes[stripe]
            lock.release()

    def _try_lock_file(self, path: Path) -> "BaseFileLock | None":
        from filelock import FileLock, Timeout

        with translate_write_errors(self._settings.cache):
            if not path.parent.is_dir():
                ensure_directory(path.parent)
            lock = FileLock(path, thread_local=False)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return None
        return lock
