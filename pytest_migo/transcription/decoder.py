"""The process between a host and its worker, which decodes and splits the audio of tasks.

It has pytest's environment but not its GIL, and a crash of FFmpeg counts as a crash of the worker.
It reads pickles from the host. Its standard output is the worker's standard input.
"""

import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NoReturn

from pytest_migo.transcription.transcript import TranscriptionJob
from pytest_migo.transcription.worker.protocol import ChunkedTask, write_task

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


def run_decoder() -> NoReturn:
    try:
        _relay_tasks()
    except (EOFError, BrokenPipeError):  # The host or the worker has exited.
        os._exit(0)


def _relay_tasks() -> NoReturn:
    worker_pipe = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)
    load_frame, thread_count = pickle.load(sys.stdin.buffer)
    worker_pipe.write(load_frame)
    worker_pipe.flush()

    # These are imported while the model loads.
    from pytest_migo.audio.chunking import split_at_pauses
    from pytest_migo.transcription.samples import load_samples
    from pytest_migo.transcription.worker.inference import describe_error

    def decode_task(
        task_id: int,
        source: "TranscriptionJob | Samples",
        language: str | None,
        max_seconds: float | None,
    ) -> None:
        try:
            samples = load_samples(source) if isinstance(source, TranscriptionJob) else source
            chunks = split_at_pauses(samples, max_seconds) if max_seconds else [samples]
            task = ChunkedTask(task_id, language, chunks)
        except Exception as error:
            task = ChunkedTask(task_id, language, [], describe_error(error, template=""))
        with write_lock:
            write_task(worker_pipe, task)

    pool, write_lock = ThreadPoolExecutor(thread_count), threading.Lock()
    while True:
        pool.submit(decode_task, *pickle.load(sys.stdin.buffer))
