"""The part of a backend that loads and runs a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_migo.core.transcript import Transcript

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples

SAMPLE_RATE = 16_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Located:
    """The result of `Backend.locate`: the location and identity of a model that is not loaded."""

    location: str
    # JSON values that identify the weights. If it is None, later runs reuse transcripts only if
    # the plan sets a `version`.
    identity: Mapping[str, Any] | None = None
    # Language codes without region. If it is None, every language is accepted.
    languages: frozenset[str] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """The argument of a backend's constructor."""

    located: Located
    directory: Path
    options: Any
    cache: Path  # for converted weights
    device: str  # "cpu", "cuda:N" or "mps"
    cores: int
    # The `sys.path` of the model's `environment`, or None if it has none.
    search_path: tuple[str, ...] | None = None


class Runner(ABC):
    """A loaded model. Importing its module must be fast, so `__init__` imports the toolkit."""

    # Longer audio is split at pauses. If it is None, the backend accepts any duration.
    max_seconds: float | None = None
    # Shorter audio is padded with silence. Empty audio is never passed to a backend.
    min_seconds: float = 0.1
    # The maximum number of concurrent `transcribe` calls, and of clips per call.
    concurrency: int = 1
    batch_size: int = 1

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        """Return a transcript per clip (float32, mono, 16 kHz), independent of the other clips."""


def get_primary_subtag(language: str) -> str:
    """Return `en` for `en-GB`. The primary subtag is canonical when a built-in runner gets it."""
    return language.replace("_", "-").partition("-")[0].lower()
