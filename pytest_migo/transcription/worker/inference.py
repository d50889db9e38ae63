"""Calls a backend, validates its output, and attributes its errors to individual clips."""

import gc
import math
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from pytest_migo.core.errors import CaseError, MigoError, ModelError, UsageError
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.support.redaction import redact_variables
from pytest_migo.transcription.worker.runner import SAMPLE_RATE, Runner

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples

_OUT_OF_MEMORY = re.compile(r"out ?of ?memory|MemoryError|allocate|ALLOC_FAILED|bad_alloc", re.I)
# These are raised only by the first inference on the GPU, not by loading the model.
_CUDA_INSTALLATION_ERROR = re.compile(
    r"libcu\S+ is not found|no kernel image|driver version is insufficient"
)
# These corrupt the CUDA context, so every later call in the process fails too.
_STICKY_CUDA_ERROR = re.compile(
    r"device-side assert|illegal (?:memory access|instruction)|misaligned address|launch failure"
)
_MAX_MESSAGE_CHARACTERS = 2000


class InferenceRunner:
    def __init__(self, backend: Runner, template: str) -> None:
        self.batch_size = backend.batch_size
        self._backend = backend
        self._template = template
        self._clock = _SharedClock()

    def transcribe_batch(
        self, clips: Sequence["Samples"], language: str | None
    ) -> tuple[list[Transcript | str], float]:
        """Return a transcript or an error message per clip, and the batch's share of wall time."""
        min_length = round(self._backend.min_seconds * SAMPLE_RATE)
        padded_clips = [
            clip if len(clip) >= min_length else np.pad(clip, (0, min_length - len(clip)))
            for clip in clips
        ]
        start_time = self._clock.update_call_count(+1)
        outcomes = self._call_backend(padded_clips, language)
        return outcomes, self._clock.update_call_count(-1) - start_time

    def _call_backend(
        self, clips: Sequence["Samples"], language: str | None
    ) -> list[Transcript | str]:
        """Retry a failed batch clip by clip, or at half the size after an out-of-memory error."""
        try:
            transcripts = self._backend.transcribe(clips, language)
            if len(transcripts) != len(clips):
                raise CaseError(
                    f"The backend returned {len(transcripts)} transcripts for {len(clips)} clips. "
                    "`transcribe` must return one transcript per clip."
                )
            return [_validate_transcript(transcript) for transcript in transcripts]
        except (ModelError, UsageError) as error:
            raise ModelError(str(error)) from error
        except BaseException as error:
            message = describe_error(error, self._template)
            if not isinstance(error, MigoError):
                _handle_fatal_cuda_error(message)
            if len(clips) == 1:
                return [message if isinstance(error, MigoError) else f"The model raised {message}"]
        size = 1
        if _OUT_OF_MEMORY.search(message):
            size = self.batch_size = min(self.batch_size, len(clips) // 2)
            gc.collect()
        batches = (clips[start : start + size] for start in range(0, len(clips), size))
        return [outcome for batch in batches for outcome in self._call_backend(batch, language)]


def _handle_fatal_cuda_error(message: str) -> None:
    if _CUDA_INSTALLATION_ERROR.search(message):
        raise ModelError(f"{message}. Repair the CUDA installation, or pass --migo-device cpu.")
    if _STICKY_CUDA_ERROR.search(message):
        os._exit(1)  # As after any crash, the tasks are retried in a new process.


class _SharedClock:
    """Advances at 1/N speed during N concurrent calls, so their durations sum to the wall time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._call_count = 0
        self._seconds = 0.0
        self._last_update_time = time.perf_counter()

    def update_call_count(self, delta: int) -> float:
        """Return the clock's current value in seconds."""
        with self._lock:
            now = time.perf_counter()
            self._seconds += (now - self._last_update_time) / max(1, self._call_count)
            self._last_update_time = now
            self._call_count += delta
            return self._seconds


def describe_error(error: BaseException, template: str) -> str:
    """Return a redacted message, and write the traceback of an unexpected error to the log."""
    message = str(error)
    if not isinstance(error, MigoError):
        with suppress(OSError):
            sys.stderr.write(redact_variables("".join(traceback.format_exception(error)), template))
        frames = traceback.extract_tb(error.__traceback__)
        location = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
        message = f"{type(error).__name__}: {message}".removesuffix(": ") + location
    return _replace_surrogates(redact_variables(message, template)[:_MAX_MESSAGE_CHARACTERS])


def _validate_transcript(transcript: object) -> Transcript:
    """Return a copy with built-in types only, which can be encoded as JSON."""
    text = transcript.text if isinstance(transcript, Transcript) else transcript
    if not isinstance(text, str):
        raise CaseError(f"The model returned {type(text).__name__}. Return a str or a Transcript.")
    if not isinstance(transcript, Transcript):
        return Transcript(_replace_surrogates(text))
    segments = tuple(
        Segment(
            start,
            end,
            _replace_surrogates(segment.text),
            _convert_to_finite_float(segment.confidence),
            _convert_to_speaker_label(segment.speaker),
        )
        for segment in transcript.segments
        if (start := _convert_to_finite_float(segment.start)) is not None
        and (end := _convert_to_finite_float(segment.end)) is not None
    )
    language = _replace_surrogates(transcript.language) if transcript.language else None
    confidence = _convert_to_finite_float(transcript.confidence)
    return Transcript(_replace_surrogates(text), segments, language, confidence)


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def _convert_to_speaker_label(speaker: object) -> str | None:
    # Diarization libraries also label speakers with integers, starting at 0.
    return None if speaker is None else _replace_surrogates(str(speaker)) or None


def _convert_to_finite_float(number: float | None) -> float | None:
    return float(number) if number is not None and math.isfinite(number) else None
