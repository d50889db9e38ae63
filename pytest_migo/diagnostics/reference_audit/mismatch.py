"""Classifies the difference between a reference and a hypothesis."""

from dataclasses import dataclass
from enum import Enum, auto

from rapidfuzz.distance import Indel

from pytest_migo.diagnostics.reference_audit.model_runs import MIN_EXTRA_FRACTION, MIN_EXTRA_WORDS
from pytest_migo.diagnostics.reference_audit.tokenized_text import TokenizedText

# Unrelated sentences of one language have a letter distance of about 0.75. A misrecognition has a
# much lower distance, even if every word is wrong.
MIN_UNRELATED_DISTANCE = 0.66

_MIN_ANCHOR_WORDS = 3
_MIN_MATCHED_FRACTION = 0.6
_MIN_AFFIX_SIMILARITY = 0.85


class MismatchKind(Enum):
    PARTIAL = auto()  # the reference omits much of the hypothesis
    TOO_LONG = auto()  # the reference contains the hypothesis and many more words
    SHIFTED = auto()  # both boundaries of the reference are too early, or both are too late
    UNRELATED = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Mismatch:
    kind: MismatchKind
    evidence: str


def classify_mismatch(
    *, reference: TokenizedText, hypothesis: TokenizedText, distance: float
) -> Mismatch:
    """`distance` is the normalized letter distance between `reference` and `hypothesis`."""
    blocks = Indel.editops(reference.words, hypothesis.words).as_matching_blocks()
    # Single words match by chance.
    matched_count = sum(block.size for block in blocks if block.size > 1)
    extra_count = len(hypothesis) - len(reference)
    min_extra_count = max(MIN_EXTRA_WORDS, MIN_EXTRA_FRACTION * len(reference))
    if anchors := [block for block in blocks if block.size >= _MIN_ANCHOR_WORDS]:
        # The reference's surplus of words before the first anchor and after the last anchor.
        leading_surplus = anchors[0].a - anchors[0].b
        trailing_surplus = -extra_count - (anchors[-1].a - anchors[-1].b)
        span_length = anchors[-1].a + anchors[-1].size - anchors[0].a
        if (
            leading_surplus * trailing_surplus < 0
            and min(abs(leading_surplus), abs(trailing_surplus)) >= min_extra_count - 1
            and matched_count >= max(_MIN_MATCHED_FRACTION * span_length, _MIN_ANCHOR_WORDS + 1)
        ):
            boundary, direction = ("begins", "early") if leading_surplus > 0 else ("ends", "late")
            return Mismatch(
                MismatchKind.SHIFTED,
                f"Out of step: the reference is cut about {abs(leading_surplus):,} words "
                f"{direction}, and {boundary} with text that is not heard.",
            )
    if extra_count >= min_extra_count and (
        matched_count >= _MIN_MATCHED_FRACTION * len(reference)
        or _compute_affix_similarity(reference, hypothesis) >= _MIN_AFFIX_SIMILARITY
    ):
        return Mismatch(
            MismatchKind.PARTIAL,
            f"Partial: it has {len(reference):,} words, and {len(hypothesis):,} are heard.",
        )
    if -extra_count >= min_extra_count and matched_count >= _MIN_MATCHED_FRACTION * len(hypothesis):
        return Mismatch(
            MismatchKind.TOO_LONG,
            f"Too long: only {len(hypothesis):,} of its {len(reference):,} words are heard.",
        )
    return Mismatch(
        MismatchKind.UNRELATED if distance >= MIN_UNRELATED_DISTANCE else MismatchKind.OTHER,
        f"Not what is said: only {matched_count:,} of its {len(reference):,} words are heard in "
        "order.",
    )


def _compute_affix_similarity(reference: TokenizedText, hypothesis: TokenizedText) -> float:
    """Return the letter similarity of `reference` to the prefix or suffix of `hypothesis`."""
    if not (length := len(reference.letters)):
        return 1
    affixes = hypothesis.letters[:length], hypothesis.letters[-length:]
    return max(Indel.normalized_similarity(reference.letters, affix) for affix in affixes)
