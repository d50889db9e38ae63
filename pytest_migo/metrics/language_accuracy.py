from pytest_migo.alignment.aligner import Alignment
from pytest_migo.core.languages import get_primary_language
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio


class LanguageAccuracy(Metric):
    name = "language_accuracy"
    label = "language identification accuracy"
    column_label = "language identified"
    unit = "proportion"
    higher_is_better = True
    has_threshold = False

    def measure_case(self, case: CaseResult, alignment: Alignment) -> Ratio | None:
        return measure_language_match(case.language, case.detected_language)


def measure_language_match(expected: str | None, detected: str | None) -> Ratio | None:
    if not (expected and detected):
        return None
    return Ratio(int(get_primary_language(expected) == get_primary_language(detected)), 1)
