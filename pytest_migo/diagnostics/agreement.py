"""Measures the agreement of two systems without a reference."""

from collections import Counter
from collections.abc import Iterable

from pytest_migo.detectors.raw_text import RawText
from pytest_migo.metrics.measurements import safe_divide


def compute_mutual_agreement(
    first_texts: Iterable[str], second_texts: Iterable[str]
) -> float | None:
    """Return the fraction of the joint vocabulary that has equal counts in both systems' texts.

    The definition is from Ramesh, KhudaBukhsh and Kumar (AAAI 2022). Returns None if no text
    contains a word.
    """
    first_counts, second_counts = _count_words(first_texts), _count_words(second_texts)
    vocabulary = first_counts.keys() | second_counts.keys()
    equal_count = sum(first_counts[word] == second_counts[word] for word in vocabulary)
    return safe_divide(equal_count, len(vocabulary))


def _count_words(texts: Iterable[str]) -> Counter[str]:
    # Removing apostrophes keeps each contraction as one word.
    return Counter(
        word for text in texts for word in RawText(text.replace("'", "").replace("’", "")).words
    )
