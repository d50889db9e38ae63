"""Statistics over a set of cases."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_migo.alignment.counts import Counts
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.registry import METRICS


@dataclass(frozen=True, slots=True, kw_only=True)
class DistributionSummary:
    min: float
    lower_quartile: float
    median: float
    upper_quartile: float
    max: float
    mean: float
    deviation: float


def aggregate_metrics(cases: Sequence[CaseResult]) -> dict[str, float]:
    """The value of each registered metric that is measurable on `cases`."""
    return {
        name: value
        for name, metric in METRICS.items()
        if (value := metric.aggregate_cases(cases)) is not None
    }


def sum_counts(cases: Sequence[CaseResult]) -> Counts:
    return Counts(
        words=sum(case.counts.words for case in cases),
        substitutions=sum(case.counts.substitutions for case in cases),
        deletions=sum(case.counts.deletions for case in cases),
        insertions=sum(case.counts.insertions for case in cases),
    )


def summarize_distribution(values: list[float]) -> DistributionSummary | None:
    if not values:
        return None
    mean = statistics.fmean(values)
    lower_quartile, _, upper_quartile = (
        statistics.quantiles(values, method="inclusive") if len(values) > 1 else values * 3
    )
    sum_of_squares = sum((value - mean) ** 2 for value in values)
    return DistributionSummary(
        min=min(values),
        lower_quartile=lower_quartile,
        median=statistics.median(values),
        upper_quartile=upper_quartile,
        max=max(values),
        mean=mean,
        deviation=(sum_of_squares / max(len(values) - 1, 1)) ** 0.5,
    )
