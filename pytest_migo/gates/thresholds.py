"""Evaluates the thresholds of a category or plan."""

from collections.abc import Mapping, Sequence

from pytest_migo.gates.gate import ThresholdFailure, ThresholdResult
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CaseResult, group_cases
from pytest_migo.metrics.registry import METRICS, UNSCORED
from pytest_migo.metrics.unavailable import UnavailableRate
from pytest_migo.plan.plan import Rules


def evaluate_thresholds(
    limits: Mapping[str, float], cases: Sequence[CaseResult], rules: Rules
) -> list[ThresholdResult]:
    unscored_count = len(find_unscored_cases(cases, rules))
    results = []
    for name, limit in limits.items():
        value: float | None
        if name == UNSCORED:
            value = unscored_count
            failure = ThresholdFailure.UNSCORED_CASES if unscored_count else None
        elif METRICS[name].is_limit_per_case:
            value, failure = _evaluate_per_case_metric(METRICS[name], limit, cases, unscored_count)
        else:
            value, failure = _evaluate_metric(METRICS[name], limit, cases, unscored_count)
        results.append(ThresholdResult(name, value, limit, failure, len(cases), unscored_count))
    return results


def _evaluate_metric(
    metric: Metric, limit: float, cases: Sequence[CaseResult], unscored_count: int
) -> tuple[float | None, ThresholdFailure | None]:
    value = metric.aggregate_cases(cases) if metric.can_gate(cases) else None
    if value is not None and not metric.is_within_limit(value, limit):
        return value, ThresholdFailure.LIMIT_EXCEEDED
    if unscored_count:
        return value, ThresholdFailure.INCOMPLETE_DATA
    if value is not None:
        return value, None
    if any(case.status == "scored" for case in cases):
        return None, ThresholdFailure.NOT_MEASURABLE
    return None, ThresholdFailure.NO_SCORED_CASES


def _evaluate_per_case_metric(
    metric: Metric, limit: float, cases: Sequence[CaseResult], unscored_count: int
) -> tuple[float | None, ThresholdFailure | None]:
    """Cases with `xfail` are exempt. If only they were scored, the threshold passes."""
    gated_cases = [case for case in cases if not case.xfail]
    value, failure = _evaluate_metric(metric, limit, gated_cases, unscored_count)
    has_scored_case = any(case.status == "scored" for case in cases)
    return (
        value,
        None if has_scored_case and failure is ThresholdFailure.NO_SCORED_CASES else failure,
    )


def find_unscored_cases(cases: Sequence[CaseResult], rules: Rules) -> list[CaseResult]:
    """The errors, and the unavailable cases of each category that exceeds its limit of them."""
    unscored_cases = [case for case in cases if case.status == "error"]
    if any(case.status == "unavailable" for case in cases):
        for group, members in group_cases(cases, lambda case: case.group).items():
            if not is_unavailable_rate_allowed(
                rules, group, UnavailableRate().aggregate_cases(members)
            ):
                unscored_cases += [case for case in members if case.status == "unavailable"]
    return unscored_cases


def is_unavailable_rate_allowed(rules: Rules, group: str, rate: float) -> bool:
    limit = rules.thresholds[group].get(UnavailableRate.name, 0.0)
    return limit is None or UnavailableRate().is_within_limit(rate, limit)


def find_case_violation(case: CaseResult, rules: Rules) -> ThresholdResult | None:
    """The first per-case threshold that a scored case exceeds, even with `xfail`."""
    for thresholds in (rules.thresholds[case.group], rules.overall):
        for name, limit in thresholds.items():
            if limit is not None and name in METRICS and METRICS[name].is_limit_per_case:
                value, failure = _evaluate_metric(METRICS[name], limit, [case], 0)
                if failure is ThresholdFailure.LIMIT_EXCEEDED:
                    return ThresholdResult(name, value, limit, failure)
    return None


def detect_early_failure(
    metric: Metric, limit: float, *, error_count: int, word_count: int
) -> ThresholdResult | None:
    """A failure if the errors so far exceed `limit` on all `word_count` reference words."""
    if not word_count or metric.is_within_limit(error_count / word_count, limit):
        return None
    return ThresholdResult(
        metric.name, error_count / word_count, limit, ThresholdFailure.LOWER_BOUND_EXCEEDED
    )
