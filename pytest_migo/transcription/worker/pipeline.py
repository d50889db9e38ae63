"""Queues the chunks of received tasks, and transcribes them in batches."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pytest_migo.core.errors import ModelError
from pytest_migo.core.transcript import Transcript
from pytest_migo.transcription.worker.chunks import Chunk, ChunkQueue, join_transcripts
from pytest_migo.transcription.worker.inference import InferenceRunner, describe_error
from pytest_migo.transcription.worker.protocol import (
    ChunkedTask,
    ModelFailed,
    ModelLoaded,
    TaskCompleted,
    TaskFailed,
    TaskStarted,
    WorkerEvent,
)
from pytest_migo.transcription.worker.runner import SAMPLE_RATE, Runner

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples


@dataclass(slots=True)
class _DecodedTask:
    samples: dict[Chunk, "Samples"]
    audio_seconds: float
    transcripts: dict[Chunk, Transcript] = field(default_factory=dict)
    inference_seconds: float = 0.0


class Pipeline:
    def __init__(self, template: str, send_event: Callable[[WorkerEvent], None]) -> None:
        self._template = template
        self._send_event = send_event
        self._condition = threading.Condition()  # guards `_tasks` and `_queue`
        self._tasks: dict[int, _DecodedTask] = {}
        self._queue = ChunkQueue()
        self._backend: Runner
        self._runner: InferenceRunner

    def run_model(self, load_runner: Callable[[], Runner]) -> None:
        """Load the model and process tasks. This returns only after `ModelFailed`."""
        try:
            self._backend = backend = load_runner()
            max_seconds = float(backend.max_seconds) if backend.max_seconds else None
            limits = ModelLoaded(int(backend.concurrency), int(backend.batch_size), max_seconds)
        except BaseException as error:
            self._send_event(ModelFailed(describe_error(error, self._template)))
            return
        self._runner = InferenceRunner(self._backend, self._template)
        self._send_event(limits)
        for _ in range(self._backend.concurrency - 1):
            threading.Thread(target=self._process_batches, daemon=True).start()
        # A model can depend on thread-local state from loading, such as `torch.set_grad_enabled`.
        self._process_batches()

    def submit_task(self, task: ChunkedTask) -> None:
        if task.decoding_error is not None:
            self._send_event(TaskFailed(task.id, task.decoding_error))
            return
        chunks = {Chunk(task.id, i, len(c), task.language): c for i, c in enumerate(task.chunks)}
        if not (sample_count := sum(chunk.sample_count for chunk in chunks)):
            self._send_event(TaskCompleted(task.id, Transcript(""), 0.0, 0.0))
            return
        with self._condition:
            self._tasks[task.id] = _DecodedTask(chunks, sample_count / SAMPLE_RATE)
            for chunk in chunks:
                self._queue.add_chunk(chunk)
            self._condition.notify(len(chunks))

    def _process_batches(self) -> None:
        try:
            while True:
                self._transcribe_batch(self._wait_for_batch())
        except BaseException as error:
            model_error = error if isinstance(error, ModelError) else ModelError(repr(error))
            self._send_event(ModelFailed(describe_error(model_error, self._template)))

    def _wait_for_batch(self) -> dict[Chunk, "Samples"]:
        with self._condition:
            self._condition.wait_for(lambda: self._queue)
            # The final batches are smaller, so that all threads finish at the same time.
            chunks_per_thread = math.ceil(len(self._queue) / self._backend.concurrency)
            chunks = self._queue.pop_batch(min(self._runner.batch_size, chunks_per_thread))
            for task_id in dict.fromkeys(chunk.task_id for chunk in chunks):
                audio_seconds = self._tasks[task_id].audio_seconds
                self._send_event(TaskStarted(task_id, audio_seconds, len(chunks)))
            return {chunk: self._tasks[chunk.task_id].samples[chunk] for chunk in chunks}

    def _transcribe_batch(self, batch: dict[Chunk, "Samples"]) -> None:
        language = next(iter(batch)).language
        outcomes, seconds = self._runner.transcribe_batch(list(batch.values()), language)
        seconds_per_sample = seconds / sum(chunk.sample_count for chunk in batch)
        with self._condition:
            for chunk, outcome in zip(batch, outcomes, strict=True):
                if chunk.task_id not in self._tasks:  # Another chunk of the task has failed.
                    continue
                if isinstance(outcome, str):
                    self._fail_task(chunk.task_id, outcome)
                else:
                    self._record_transcript(chunk, outcome, seconds_per_sample * chunk.sample_count)

    def _fail_task(self, task_id: int, message: str) -> None:
        for chunk in self._tasks.pop(task_id).samples:
            self._queue.discard_chunk(chunk)
        self._send_event(TaskFailed(task_id, message))

    def _record_transcript(self, chunk: Chunk, transcript: Transcript, seconds: float) -> None:
        task = self._tasks[chunk.task_id]
        task.transcripts[chunk] = transcript
        task.inference_seconds += seconds
        if len(task.transcripts) == len(task.samples):
            del self._tasks[chunk.task_id]
            parts = [(task.transcripts[c], c.sample_count / SAMPLE_RATE) for c in task.samples]
            transcript = join_transcripts(parts)
            self._send_event(
                TaskCompleted(chunk.task_id, transcript, task.audio_seconds, task.inference_seconds)
            )
