"""Computes the edit counts and the edits between two word sequences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from rapidfuzz.distance import Levenshtein

from pytest_migo.alignment.character_distance import compute_character_distance
from pytest_migo.alignment.counts import Counts, Edit
from pytest_migo.normalization.characters import join_words
from pytest_migo.normalization.tokens import TokenizedText

if TYPE_CHECKING:
    from rapidfuzz.distance import Editops

_MAX_UNBANDED_WORDS = 500

# (tag, reference index, hypothesis index) for each edit.
EditSteps = list[tuple[str, int, int]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Alignment:
    counts: Counts
    edits: tuple[Edit, ...]
    reference_words: list[str]
    hypothesis_words: list[str]
    # The (reference, hypothesis) strings for CER; None selects the joined words.
    character_texts: tuple[str, str] | None = field(default=None, repr=False)

    def count_character_errors(self) -> tuple[int, int]:
        """Return the character edit distance and the reference length, spaces included."""
        reference, hypothesis = self.character_texts or map(
            join_words, (self.reference_words, self.hypothesis_words)
        )
        distance = compute_character_distance(
            reference=reference,
            hypothesis=hypothesis,
            reference_words=self.reference_words,
            edits=self.edits,
        )
        return distance, len(reference)


def compute_edit_operations(reference: Sequence[str], hypothesis: Sequence[str]) -> "Editops":
    """Return the Levenshtein operations from `reference` to `hypothesis`, by rapidfuzz as in jiwer.

    For long inputs, `score_hint` enables banded alignment. The distance is the same, but ties
    can be resolved differently.
    """
    score_hint = len(reference) // 6 if len(reference) > _MAX_UNBANDED_WORDS else None
    return Levenshtein.editops(reference, hypothesis, score_hint=score_hint)


def compute_edit_steps(reference: Sequence[str], hypothesis: Sequence[str]) -> EditSteps:
    # rapidfuzz's type stubs incorrectly declare the opcode type for this list.
    return cast(EditSteps, compute_edit_operations(reference, hypothesis).as_list())


def compute_jiwer_steps(
    reference_words: Sequence[str], hypothesis_words: Sequence[str]
) -> EditSteps:
    """Return jiwer's alignment, for results that must match published figures."""
    import jiwer

    [chunks] = jiwer.process_words(" ".join(reference_words), " ".join(hypothesis_words)).alignments
    steps = []
    for chunk in chunks:
        if chunk.type != "equal":
            reference_index, hypothesis_index = chunk.ref_start_idx, chunk.hyp_start_idx
            for step in range(
                max(chunk.ref_end_idx - reference_index, chunk.hyp_end_idx - hypothesis_index)
            ):
                steps.append(
                    (
                        chunk.type,
                        reference_index + step * (chunk.type != "insert"),
                        hypothesis_index + step * (chunk.type != "delete"),
                    )
                )
    return steps


def align_words(
    *, reference: TokenizedText, hypothesis: TokenizedText, use_jiwer: bool
) -> Alignment:
    reference_words, hypothesis_words = reference.get_words(), hypothesis.get_words()
    edits = []
    deletions = insertions = 0
    for tag, reference_index, hypothesis_index in (
        compute_jiwer_steps if use_jiwer else compute_edit_steps
    )(reference_words, hypothesis_words):
        if tag == "insert":
            kind, word = "I", ""
            start = end = reference.get_end_offset(reference_index - 1) if reference_index else 0
            insertions += 1
        else:
            kind, word, start, end = (
                "S",
                reference_words[reference_index],
                reference.start_offsets[reference_index],
                reference.get_end_offset(reference_index),
            )
        if tag == "delete":
            offset = hypothesis.get_end_offset(hypothesis_index - 1) if hypothesis_index else 0
            edit = "D", reference_index, word, "", start, end, offset, offset
            deletions += 1
        else:
            edit = (
                kind,
                reference_index,
                word,
                hypothesis_words[hypothesis_index],
                start,
                end,
                hypothesis.start_offsets[hypothesis_index],
                hypothesis.get_end_offset(hypothesis_index),
            )
        edits.append(Edit._make(edit))
    counts = Counts(
        words=len(reference_words),
        substitutions=len(edits) - deletions - insertions,
        deletions=deletions,
        insertions=insertions,
    )
    return Alignment(
        counts=counts,
        edits=tuple(edits),
        reference_words=reference_words,
        hypothesis_words=hypothesis_words,
    )
