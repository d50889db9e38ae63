"""Additive edit counts, and the error rates derived from them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Edit(NamedTuple):
    """One word error. Offsets index the raw texts; the span of an absent word is empty."""

    kind: Literal["S", "D", "I"]
    position: int  # index of the reference word; an insertion precedes that word
    reference: str  # normalized
    hypothesis: str
    reference_start: int
    reference_end: int
    hypothesis_start: int
    hypothesis_end: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """Word-level edit counts. All rates are None if `words` is 0."""

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            words=self.words + other.words,
            substitutions=self.substitutions + other.substitutions,
            deletions=self.deletions + other.deletions,
            insertions=self.insertions + other.insertions,
        )

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def hits(self) -> int:
        return self.words - self.substitutions - self.deletions

    @property
    def wer(self) -> float | None:
        return self.errors / self.words if self.words else None

    @property
    def mer(self) -> float | None:
        return self.errors / (self.errors + self.hits) if self.words else None

    @property
    def wip(self) -> float | None:
        if not self.words:
            return None
        hypothesis_word_count = self.hits + self.substitutions + self.insertions
        return self.hits**2 / (self.words * hypothesis_word_count) if hypothesis_word_count else 0.0

    @property
    def wil(self) -> float | None:
        return None if self.wip is None else 1 - self.wip

    @property
    def word_accuracy(self) -> float | None:
        return None if self.wer is None else 1 - self.wer
