"""Computes the character edit distance of long texts in sections.

The cost of an edit distance is the length times the distance, so it is quadratic at a fixed error
rate. The sum over sections is never lower than the distance, and equals it if an optimal alignment
passes through every split point. Texts are therefore split only at anchors: correct phrases that
are unique in both texts, and have no adjacent range with a high word error rate. A text without
anchors, such as a repetitive or badly recognized one, is not split.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from pytest_migo.alignment.counts import Edit
from pytest_migo.normalization.characters import join_words

MIN_SPLIT_WORDS = 10_000
_SECTION_WORDS = 1_000
_ANCHOR_WORDS = 8
# Aligning unrelated text costs about 0.75 edits per character, which is far more than this rate.
_MIN_WORDS_PER_ERROR = 3
_INITIAL_BAND_CHARACTERS = 64


def compute_character_distance(
    *, reference: str, hypothesis: str, reference_words: list[str], edits: Sequence[Edit]
) -> int:
    """Return the character edit distance of the texts. `edits` is their word alignment."""
    offsets = [(0, 0)]
    if len(reference_words) > MIN_SPLIT_WORDS:
        for index in _iterate_anchor_indices(len(reference_words), edits):
            anchor = join_words(reference_words[index : index + _ANCHOR_WORDS])
            reference_offset, hypothesis_offset = (
                _find_unique(reference, anchor),
                _find_unique(hypothesis, anchor),
            )
            if reference_offset > offsets[-1][0] and hypothesis_offset > offsets[-1][1]:
                offsets.append(
                    (reference_offset + len(anchor) // 2, hypothesis_offset + len(anchor) // 2)
                )
    offsets.append((len(reference), len(hypothesis)))
    return sum(
        Levenshtein.distance(
            reference[reference_offset:next_reference_offset],
            hypothesis[hypothesis_offset:next_hypothesis_offset],
            score_hint=_INITIAL_BAND_CHARACTERS,
        )
        for (reference_offset, hypothesis_offset), (
            next_reference_offset,
            next_hypothesis_offset,
        ) in pairwise(offsets)
    )


def _iterate_anchor_indices(word_count: int, edits: Sequence[Edit]) -> Iterator[int]:
    """Yield the first word index of at most one candidate anchor per section."""
    costs = [-1] * (word_count + 1)
    for edit in edits:
        costs[edit.position] += _MIN_WORDS_PER_ERROR
    # The maximum cost of a range that ends, or starts, at each word. It is positive if that range
    # has too many errors.
    left_costs = list(accumulate(costs, _extend_range))
    right_costs = list(accumulate(reversed(costs), _extend_range))[::-1]
    index = _SECTION_WORDS
    while index < word_count - _SECTION_WORDS:
        end = index + _ANCHOR_WORDS
        if left_costs[index] < 0 and right_costs[end] < 0 and max(costs[index:end]) < 0:
            yield index
            index += _SECTION_WORDS
        index += 1


def _extend_range(range_cost: int, word_cost: int) -> int:
    return max(range_cost, 0) + word_cost


def _find_unique(text: str, phrase: str) -> int:
    """Return the offset of `phrase`, or -1 unless it occurs exactly once."""
    offset = text.find(phrase)
    return offset if text.find(phrase, offset + 1) < 0 else -1
