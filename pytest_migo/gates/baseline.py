"""Evaluates the regression gates of one candidate."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from pytest_migo.gates.pairing import UnpairedCase, pair_cases
from pytest_migo.gates.reference_point import advance_reference_points, apply_reference_points
from pytest_migo.gates.regression import Comparison, compare_pairs
from pytest_migo.metrics.case_result import CaseKey, CasePair, CaseResult, ReferencePoint
from pytest_migo.metrics.registry import REGRESSION
from pytest_migo.metrics.wer import WordErrorRate
from pytest_migo.plan.plan import Rules
from pytest_migo.stats.comparison import Verdict

REGRESSION_METRIC = WordErrorRate()


class RegressionFailure(Enum):
    INCOMPLETE_DATA = auto()
    WORSE = auto()
    NOT_MEASURABLE = auto()
    INCONCLUSIVE = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class RegressionResult:
    comparison: Comparison
    unpaired_cases: Sequence[UnpairedCase] = ()
    removed_cases: Sequence[CaseKey] = ()  # in a saved baseline, but not in the plan
    failure: RegressionFailure | None = None  # applies only if the category is gated

    @property
    def verdict(self) -> Verdict:
        """Incomplete data can show a loss, but cannot exclude one."""
        verdict = self.comparison.verdict
        is_incomplete = self.failure is RegressionFailure.INCOMPLETE_DATA
        return Verdict.INCONCLUSIVE if is_incomplete and verdict is not Verdict.WORSE else verdict


@dataclass(frozen=True, slots=True)
class BaselineComparison:
    results: Mapping[str | None, RegressionResult]  # by category; None is the plan
    reference_points: Mapping[CaseKey, tuple[ReferencePoint, ...]]

    @property
    def pairs(self) -> Sequence[CasePair]:
        return self.results[None].comparison.pairs


def compare_with_baseline(
    cases: Sequence[CaseResult],
    rules: Rules,
    *,
    baseline: str,
    baseline_cases: Mapping[CaseKey, CaseResult],
    removed_cases: Sequence[CaseKey] = (),
) -> BaselineComparison:
    pairs, unpaired_cases = pair_cases(cases, baseline_cases, rules)
    unpaired_by_category: dict[str | None, list[UnpairedCase]] = defaultdict(list)
    for unpaired in unpaired_cases:
        for category in (None, unpaired.case.group):
            unpaired_by_category[category].append(unpaired)

    tolerances = {
        category: rules.get_thresholds(category).get(REGRESSION, 0.0)
        for category in (None, *rules.thresholds)
    }
    removed_by_category = _assign_removed_cases(removed_cases, tolerances)
    comparisons = apply_reference_points(
        compare_pairs(pairs, REGRESSION_METRIC, tolerances, baseline=baseline), tolerances
    )
    results = {
        category: RegressionResult(
            comparison=comparison,
            unpaired_cases=unpaired_by_category[category],
            removed_cases=removed_by_category[category],
            failure=RegressionFailure.INCOMPLETE_DATA
            if unpaired_by_category[category] or removed_by_category[category]
            else _find_failure(comparison, rules),
        )
        for category, comparison in comparisons.items()
    }
    # A failed run becomes a baseline only on request, and is then its own reference point.
    has_failed = any(results[key].failure for key in results if tolerances[key] is not None)
    return BaselineComparison(results, {} if has_failed else advance_reference_points(comparisons))


def _assign_removed_cases(
    case_keys: Sequence[CaseKey], tolerances: Mapping[str | None, float | None]
) -> defaultdict[str | None, list[CaseKey]]:
    """The removed cases that fail each gate."""
    removed_cases = defaultdict(list)
    for case_key in case_keys:
        categories: Iterable[str | None] = (None, case_key[0])
        if case_key[0] not in tolerances:
            # A removed category has no gate, so another gate must fail instead.
            categories = tolerances if tolerances[None] is None else (None,)
        for category in categories:
            removed_cases[category].append(case_key)
    return removed_cases


def _find_failure(comparison: Comparison, rules: Rules) -> RegressionFailure | None:
    if comparison.verdict is Verdict.WORSE:
        return RegressionFailure.WORSE
    if comparison.test.statistics.delta is None:
        # Audio without speech has no error rate, but no additional insertions means no loss.
        is_default_gate = REGRESSION not in rules.get_thresholds(comparison.category)
        if comparison.pairs and is_default_gate and comparison.test.sample.total.error_delta <= 0:
            return None
        return RegressionFailure.NOT_MEASURABLE
    if comparison.verdict is Verdict.INCONCLUSIVE and rules.on_inconclusive == "fail":
        return RegressionFailure.INCONCLUSIVE
    return None
