from pytest_migo.alignment.aligner import Alignment
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Count


class FindingCount(Metric):
    """Base class of the metrics that count the findings of `finding_kinds`."""

    unit = "count"

    def measure_case(self, case: CaseResult, alignment: Alignment) -> Count:
        return Count(sum(finding.kind in self.finding_kinds for finding in case.findings))
