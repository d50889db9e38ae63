"""The result types of the detectors."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class FindingKind(StrEnum):
    """The type of a finding. The values are stored in results.json and the history."""

    TABOO = "taboo"
    LOOP = "loop"
    INVENTED = "invented"
    DROPPED = "dropped"
    BAD_REFERENCE = "bad_reference"


HALLUCINATION_KINDS = frozenset({FindingKind.LOOP, FindingKind.INVENTED, FindingKind.DROPPED})


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    kind: FindingKind
    text: str
    context: str = ""
    span: tuple[int, int] | None = None  # character offsets in the raw hypothesis
    time: float | None = None  # seconds from the start of the case's audio
    confidence: float | None = None

    @property
    def start_offset(self) -> int:
        return self.span[0] if self.span else 0


class KeywordCount(NamedTuple):
    """A keyword's occurrences in the reference, in the hypothesis, and aligned in both."""

    reference_count: int
    hypothesis_count: int
    recognized_count: int
