from collections.abc import Sequence

from pytest_migo.alignment.aligner import Alignment
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio


class WordErrorRate(Metric):
    name = "wer"
    label = "WER"
    unmeasurable_reason = "the references contain no words"
    counts_word_errors = True
    has_column = False  # it has its own table
    worst_case_order = "error_count"

    def measure_case(self, case: CaseResult, alignment: Alignment) -> Ratio:
        return Ratio(case.counts.errors, case.counts.words)


def list_case_wers(cases: Sequence[CaseResult]) -> list[float]:
    """The WER of each scored case that has reference words."""
    return [wer for case in cases if (wer := case.counts.wer) is not None]
