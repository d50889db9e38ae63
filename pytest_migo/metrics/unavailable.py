from collections.abc import Sequence

from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult


class UnavailableRate(Metric):
    """The proportion of remote cases that are permanently unavailable."""

    name = "unavailable"
    label = "proportion of unavailable cases"
    unit = "proportion"
    measures_model = False
    has_column = False

    def aggregate_cases(self, cases: Sequence[CaseResult]) -> float:
        remote_count = sum(bool(case.audio.url) and case.status != "skipped" for case in cases)
        return sum(case.status == "unavailable" for case in cases) / max(remote_count, 1)
