from pytest_migo.alignment.aligner import Alignment
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio
from pytest_migo.plan.plan import Rules


class CharacterErrorRate(Metric):
    name = "cer"
    label = "CER"
    unmeasurable_reason = "the references contain no words"
    worst_case_order = "error_count"

    def is_enabled(self, rules: Rules) -> bool:
        return rules.cer

    def measure_case(self, case: CaseResult, alignment: Alignment) -> Ratio:
        return Ratio(*alignment.count_character_errors())
