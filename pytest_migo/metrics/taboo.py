from collections.abc import Sequence

from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.finding_count import FindingCount


class TabooCount(FindingCount):
    name = "taboo"
    label = "taboo word count"
    column_label = "taboo words"
    unmeasurable_reason = (
        "`lexicon` has no entry for a case's language; add one with a language prefix, such as "
        "`de:Mist`"
    )
    finding_kinds = frozenset({"taboo"})

    def can_gate(self, cases: Sequence[CaseResult]) -> bool:
        return all(case.is_taboo_checked for case in cases)
