import statistics
from collections.abc import Sequence

from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.wer import WordErrorRate, list_case_wers


class MedianWordErrorRate(Metric):
    name = "median_wer"
    label = "median WER"
    unmeasurable_reason = WordErrorRate.unmeasurable_reason
    has_column = False
    worst_case_order = "error_rate"

    def aggregate_cases(self, cases: Sequence[CaseResult]) -> float | None:
        rates = list_case_wers(cases)
        return statistics.median(rates) if rates else None
