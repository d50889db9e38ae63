"""Maps a function over a process pool, if the input is large enough to amortize its startup."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from pytest_migo.transcription.devices import get_usable_core_count

MIN_CHARACTERS_PER_PROCESS = 400_000
_MIN_CHUNK_CHARACTERS = 30_000
_MAX_PROCESSES = 8

_worker_function: Callable[[Any], Any]  # set in each worker process


def map_in_processes[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    character_counts: Sequence[int],
    *,
    max_processes: int | None = None,
) -> list[R]:
    """`map` for a pure, picklable `function`. `character_counts` are the sizes of `items`.

    Workers take chunks from the start of `items`. This process takes them from the end, and also
    those of workers that cannot start or that die.
    """
    process_count = min(
        max_processes or get_usable_core_count(),
        sum(character_counts) // MIN_CHARACTERS_PER_PROCESS,
        len(items),
        _MAX_PROCESSES,
    )
    if process_count < 2 or (start_method := _select_start_method()) is None:
        return [function(item) for item in items]

    chunks = _split_into_chunks(items, character_counts)
    results: dict[int, list[R]] = {}
    with ExitStack() as cleanup:
        futures: dict[int, Future[list[R]]] = {}
        with suppress(OSError, NotImplementedError, BrokenExecutor):  # such as no semaphores
            futures = _submit_chunks(function, chunks, process_count - 1, start_method, cleanup)
        for index in reversed(range(len(chunks))):
            if index in futures and not futures[index].cancel():
                with suppress(BrokenExecutor):
                    results[index] = futures[index].result()
            if index not in results:
                results[index] = [function(item) for item in chunks[index]]
    return [result for index in range(len(chunks)) for result in results[index]]


def _submit_chunks[T, R](
    function: Callable[[T], R],
    chunks: Sequence[list[T]],
    worker_count: int,
    start_method: str,
    cleanup: ExitStack,
) -> dict[int, Future[list[R]]]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Starting a process can set the default start method, which is the user's to choose.
    default_method = multiprocessing.get_start_method(allow_none=True)
    cleanup.callback(multiprocessing.set_start_method, default_method, force=True)
    executor = ProcessPoolExecutor(
        worker_count, multiprocessing.get_context(start_method), _initialize_worker, (function,)
    )
    cleanup.callback(executor.shutdown, wait=False, cancel_futures=True)
    return {index: executor.submit(_map_chunk, chunk) for index, chunk in enumerate(chunks)}


def _select_start_method() -> str | None:
    """`fork` needs no startup time, but the child of a process with threads can deadlock."""
    with suppress(OSError):
        if sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1:
            return "fork"
    return "spawn" if _can_reimport_main() else None


def _can_reimport_main() -> bool:
    """A spawned worker runs the main script again, which is safe only for known entry points."""
    path = getattr(sys.modules["__main__"], "__file__", None)
    module_name = getattr(sys.modules["__main__"].__spec__, "name", "")
    return (
        path is None
        or module_name.endswith(".__main__")
        or Path(path).name in ("pytest", "py.test", "migo")
    )


def _split_into_chunks[T](items: Sequence[T], character_counts: Sequence[int]) -> list[list[T]]:
    chunks: list[list[T]] = []
    chunk_characters = _MIN_CHUNK_CHARACTERS
    for item, character_count in zip(items, character_counts, strict=True):
        if chunk_characters >= _MIN_CHUNK_CHARACTERS:
            chunks.append([])
            chunk_characters = 0
        chunks[-1].append(item)
        chunk_characters += character_count
    return chunks


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it
    gc.disable()
    atexit.register(gc.freeze)  # skips the garbage collections at the exit of a spawned worker


def _map_chunk(chunk: Sequence[Any]) -> list[Any]:
    return [_worker_function(item) for item in chunk]
