"""The text of a recording, as a reference or as a model's hypothesis."""

from dataclasses import dataclass
from typing import NamedTuple


class Segment(NamedTuple):
    """A word, phrase or subtitle cue. Times are seconds from the start of the case's audio."""

    start: float
    end: float
    text: str
    confidence: float | None = None
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Transcript:
    """Unnormalized text. `language` is set only if a model detected it."""

    text: str
    segments: tuple[Segment, ...] = ()
    language: str | None = None
    confidence: float | None = None
