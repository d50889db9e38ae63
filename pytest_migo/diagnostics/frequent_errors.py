"""Counts a model's most frequent word errors."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import itemgetter

from pytest_migo.core.languages import is_english
from pytest_migo.diagnostics.hesitations import iter_filler_confusions, parse_filler_confusion
from pytest_migo.metrics.case_result import CaseResult

DEFAULT_LIMIT = 20

# The reference word (empty for an insertion) and the hypothesis word (empty for a deletion).
WordPair = tuple[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class ErrorCount:
    """`reference` is empty for an insertion, and `hypothesis` for a deletion."""

    reference: str
    hypothesis: str
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class FrequentErrors:
    """Each field is sorted by descending count."""

    substitutions: tuple[ErrorCount, ...] = ()
    deletions: tuple[ErrorCount, ...] = ()
    insertions: tuple[ErrorCount, ...] = ()
    # Confusions of hesitations with backchannels, including those that the normalizer removes.
    hesitations: tuple[ErrorCount, ...] = ()


def count_frequent_errors(
    cases: Iterable[CaseResult], limit: int = DEFAULT_LIMIT
) -> FrequentErrors:
    errors: Counter[WordPair] = Counter()
    non_english_errors: Counter[WordPair] = Counter()  # "er" and "um" can be words in these
    raw_confusions: Counter[WordPair] = Counter()
    for case in cases:
        word_pairs = map(itemgetter(2, 3), case.edits)
        if is_english(case.language):
            errors.update(word_pairs)
            raw_confusions.update(iter_filler_confusions(case))
        else:
            non_english_errors.update(word_pairs)
    scored_confusions: Counter[WordPair] = Counter()
    for reference, hypothesis in list(errors):
        if hypothesis and (
            confusion := parse_filler_confusion(reference=reference, hypothesis=hypothesis)
        ):
            scored_confusions[confusion] += errors.pop((reference, hypothesis))
    errors.update(non_english_errors)
    substitutions = {pair: count for pair, count in errors.items() if pair[0] and pair[1]}
    deletions = {pair: count for pair, count in errors.items() if not pair[1]}
    insertions = {pair: count for pair, count in errors.items() if not pair[0]}
    return FrequentErrors(
        substitutions=rank_errors(substitutions, limit),
        deletions=rank_errors(deletions, limit),
        insertions=rank_errors(insertions, limit),
        hesitations=rank_errors(raw_confusions | scored_confusions, limit),
    )


def rank_errors(counts: Mapping[WordPair, int], limit: int) -> tuple[ErrorCount, ...]:
    """Return the top `limit` errors. Ties sort alphabetically, so case order has no effect."""
    min_count = min(heapq.nlargest(limit, counts.values()), default=0)
    ranking = sorted((-count, pair) for pair, count in counts.items() if count >= min_count)
    return tuple(
        ErrorCount(reference=reference, hypothesis=hypothesis, count=-negated_count)
        for negated_count, (reference, hypothesis) in ranking[:limit]
    )
