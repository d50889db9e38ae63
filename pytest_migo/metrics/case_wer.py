from collections.abc import Sequence

from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.wer import WordErrorRate, list_case_wers


class MaxWordErrorRate(Metric):
    name = "case_wer"
    label = "maximum case WER"
    unmeasurable_reason = WordErrorRate.unmeasurable_reason
    is_limit_per_case = True
    has_column = False
    worst_case_order = "error_rate"

    def aggregate_cases(self, cases: Sequence[CaseResult]) -> float | None:
        # As in jiwer, each word inserted into an empty reference counts as 100%.
        insertion_rates = [
            float(case.counts.errors)
            for case in cases
            if case.counts.errors and not case.counts.words
        ]
        return max(list_case_wers(cases) + insertion_rates, default=None)
