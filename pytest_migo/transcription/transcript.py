"""The input and the output of a transcription."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_migo.core.transcript import Segment, Transcript

if TYPE_CHECKING:  # A `python:` model imports this module in its own environment.
    from pytest_migo.core.case import Degradation

__all__ = ["Segment", "Transcript", "Transcription", "TranscriptionJob"]


@dataclass(frozen=True, slots=True, kw_only=True)
class TranscriptionJob:
    """A time range of an audio file. With `language=None`, the model detects the language."""

    audio: Path
    language: str | None
    offset: float = 0.0
    duration: float | None = None
    channel: int | None = None
    degradation: "Degradation | None" = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcription:
    """A transcript with its provenance and timing."""

    transcript: Transcript
    audio_sha256: str | None = None  # of the entire file
    audio_seconds: float | None = None
    inference_seconds: float | None = None  # this job's share of the model's wall time
    fresh: bool = False  # transcribed during this run, by any of its processes
    # The digests of the files and directory listings that the model had read so far, by path
    # relative to the plan; None for a missing file. Installed packages are excluded.
    # Transcriptions with the same reads share one mapping object.
    input_digests: Mapping[str, str | None] = field(default_factory=dict, hash=False, repr=False)
