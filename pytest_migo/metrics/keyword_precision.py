from pytest_migo.alignment.aligner import Alignment
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio


class KeywordPrecision(Metric):
    name = "keyword_precision"
    label = "keyword precision"
    unit = "proportion"
    higher_is_better = True
    has_threshold = False

    def measure_case(self, case: CaseResult, alignment: Alignment) -> Ratio | None:
        ratios = [
            Ratio(count.recognized_count, count.hypothesis_count)
            for count in case.keywords.values()
        ]
        return Ratio.from_sum(ratios) if ratios else None
