"""A pool of daemon threads. `ThreadPoolExecutor` would block the exit after an interrupt."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock, Thread
from typing import Any

_SHUTDOWN_TIMEOUT_SECONDS = 0.3


class DaemonThreadPool:
    def __init__(self, max_workers: int) -> None:
        self._max_workers = max_workers
        self._queue: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._threads: list[Thread] = []
        self._worker_count = 0
        self._lock = Lock()

    def submit[Result](self, task: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._queue.append((future, task))
            if self._worker_count < self._max_workers:
                self._worker_count += 1
                thread = Thread(target=self._run_worker, name="migo-pool", daemon=True)
                self._threads = [*filter(Thread.is_alive, self._threads), thread]
                thread.start()
        return future

    def close(self) -> None:
        """Cancel the queued tasks, and wait briefly for the running tasks to clean up."""
        with self._lock:
            pending_tasks, self._queue = self._queue, deque()
        for future, _ in pending_tasks:
            future.cancel()
        deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _run_worker(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._worker_count -= 1
                    return
                future, task = self._queue.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except Exception as error:
                    future.set_exception(error)
