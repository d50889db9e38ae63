from collections.abc import Sequence

from pytest_migo.alignment.aligner import Alignment
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio


class KeywordRecall(Metric):
    name = "keyword_recall"
    label = "keyword recall"
    unit = "proportion"
    higher_is_better = True
    unmeasurable_reason = "none of the plan's `keywords` occurs in the references"

    def measure_case(self, case: CaseResult, alignment: Alignment) -> Ratio | None:
        ratios = [
            Ratio(count.recognized_count, count.reference_count) for count in case.keywords.values()
        ]
        return Ratio.from_sum(ratios) if ratios else None

    def list_failed_terms(self, cases: Sequence[CaseResult]) -> list[str]:
        return [
            keyword
            for case in cases
            for keyword, count in case.keywords.items()
            if count.recognized_count < count.reference_count
        ]
