"""Continuous batching: finished sequences leave the batch, and queued windows take their slots."""

from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytest_migo.transcription.backends.whisper.engine import Array, WhisperEngine
from pytest_migo.transcription.backends.whisper.logits import LogitsProcessor
from pytest_migo.transcription.backends.whisper.search import Hypothesis, Search
from pytest_migo.transcription.transcript import Transcript


class Request(NamedTuple):
    """Consecutive requests of a job with the same `window` object share one encoder pass."""

    window: Array
    search: Search


type Job = Generator[Request, Hypothesis, Transcript]


@dataclass(slots=True)
class _Sequence:
    job_index: int
    request: Request
    token_count: int = 0  # tokens in the key-value cache


class BatchDecoder:
    """Runs jobs to completion. The active sequences always occupy the first slots of the cache."""

    def __init__(
        self, engine: WhisperEngine, processor: LogitsProcessor, jobs: Sequence[Job]
    ) -> None:
        self._engine = engine
        self._processor = processor
        self._jobs = jobs
        self._unstarted = deque(range(len(jobs)))
        self._queued: deque[_Sequence] = deque()
        self._active: list[_Sequence] = []
        self._transcripts: dict[int, Transcript] = {}

    def run_jobs(self) -> list[Transcript]:
        self._start_jobs()
        while self._queued or self._active:
            self._fill_slots()
            self._decode_step()
            self._release_slots()
        return [self._transcripts[index] for index in range(len(self._jobs))]

    def _start_jobs(self) -> None:
        while self._unstarted and len(self._queued) < self._engine.encoder_batch_size:
            index = self._unstarted.popleft()
            self._queued.append(_Sequence(index, next(self._jobs[index])))

    def _fill_slots(self) -> None:
        engine, active = self._engine, self._active
        while self._queued:
            count = min(len(self._queued), engine.encoder_batch_size, engine.cache.slot_count)
            if len(active) + count > engine.cache.slot_count:
                return
            admitted = [self._queued.popleft() for _ in range(count)]
            engine.encode_windows([sequence.request.window for sequence in admitted], len(active))
            active += admitted
            # On a GPU, the next features are prepared while the encoder runs.
            self._start_jobs()

    def _decode_step(self) -> None:
        """Feed one token to every row. A prompt is fed through the same steps as the output."""
        cache, beam_size = self._engine.cache, self._engine.cache.beam_size
        inputs: list[int] = []
        rows: list[int] = []
        searches: list[tuple[int, Search]] = []
        for sequence in self._active:
            search, first_row = sequence.request.search, len(inputs)
            prompt = search.config.prompt
            if sequence.token_count < len(prompt):
                inputs += [prompt[sequence.token_count]] * beam_size
            else:
                inputs += [beam[-1] for beam in search.beams]
                inputs += inputs[-1:] * (beam_size - len(search.beams))
            sequence.token_count += 1
            if sequence.token_count >= len(prompt):
                rows += range(first_row, first_row + len(search.beams))
                searches.append((first_row, search))
        positions = np.repeat([sequence.token_count - 1 for sequence in self._active], beam_size)
        logits = self._engine.compute_logits(np.array(inputs), positions)
        if not rows:
            return

        if len(rows) < len(inputs):
            logits = logits[self._engine.arrays.copy_from_host(np.array(rows))]
        beams = [(search.config, beam) for _, search in searches for beam in search.beams]
        tokens, scores = self._processor.select_candidates(logits, beams)
        start, sources, targets = 0, [], []
        for first_row, search in searches:
            end = start + len(search.beams)
            for beam, parent in enumerate(
                search.advance_beams(tokens[start:end], scores[start:end])
            ):
                if parent != beam:
                    sources.append(first_row + parent)
                    targets.append(first_row + beam)
            start = end
        if sources:
            cache.copy_rows(sources, targets, int(positions[targets].max()) + 1)

    def _release_slots(self) -> None:
        active = self._active
        for slot in reversed(range(len(active))):
            sequence = active[slot]
            if (result := sequence.request.search.result) is None:
                continue
            try:
                request = self._jobs[sequence.job_index].send(result)
            except StopIteration as stop:
                self._transcripts[sequence.job_index] = stop.value
            else:
                if request.window is sequence.request.window:
                    active[slot] = _Sequence(sequence.job_index, request)
                    continue
                self._queued.append(_Sequence(sequence.job_index, request))
            last = active.pop()
            if slot < len(active):
                self._engine.cache.move_slot(len(active), slot, last.token_count)
                active[slot] = last
