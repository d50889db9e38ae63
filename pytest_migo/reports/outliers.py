"""Finds the few cases that contain most of a run's word errors. This decides no gate."""

import heapq
import math
from collections.abc import Iterable
from typing import NamedTuple

from pytest_migo.results.schema import CaseRecord

_MIN_CASE_COUNT = 10
_CASES_PER_OUTLIER = 20  # at most 5% of the cases are outliers, rounded up
_MIN_OUTLIER_ERRORS = 20  # excludes the isolated errors of a nearly perfect run
_MIN_WER_RATIO = 5  # excludes a case that has many errors only because it is long


class Outliers(NamedTuple):
    cases: list[CaseRecord]  # in descending order of errors
    scored_count: int
    error_share: float
    remaining_wer: float  # pooled over the other scored cases


def find_outliers(cases: Iterable[CaseRecord]) -> Outliers | None:
    """The outliers among the scored cases, or None unless they contain most of the errors."""
    scored_cases = [case for case in cases if case.status == "scored"]
    error_count, word_count = _sum_counts(scored_cases)
    if len(scored_cases) < _MIN_CASE_COUNT:
        return None
    # Ranks by the errors in excess of the pooled WER, multiplied by `word_count`.
    top_cases = heapq.nlargest(
        math.ceil(len(scored_cases) / _CASES_PER_OUTLIER),
        scored_cases,
        key=lambda case: case.errors * word_count - error_count * case.words,
    )
    top_errors, top_words = _sum_counts(top_cases)
    if top_words == word_count:
        return None
    trimmed_wer = (error_count - top_errors) / (word_count - top_words)
    outlier_cases = [
        case
        for case in top_cases
        if case.errors >= max(_MIN_OUTLIER_ERRORS, _MIN_WER_RATIO * trimmed_wer * case.words)
    ]
    outlier_errors, outlier_words = _sum_counts(outlier_cases)
    if 2 * outlier_errors <= error_count:
        return None
    return Outliers(
        cases=sorted(outlier_cases, key=lambda case: -case.errors),
        scored_count=len(scored_cases),
        error_share=outlier_errors / error_count,
        remaining_wer=(error_count - outlier_errors) / (word_count - outlier_words),
    )


def _sum_counts(cases: list[CaseRecord]) -> tuple[int, int]:
    """The numbers of errors and of reference words."""
    return sum(case.errors for case in cases), sum(case.words for case in cases)
