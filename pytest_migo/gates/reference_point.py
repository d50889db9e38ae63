"""Measures tolerances from a fixed reference point, so that accepted losses cannot accumulate.

The plan and each category have their own reference point. With a shared one, a model that is
better overall would reset a category's accumulated loss.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_migo.core.transcript import Transcript
from pytest_migo.gates.large_loss import is_large_loss
from pytest_migo.gates.regression import (
    Comparison,
    DriftEffect,
    compare_pairs,
    count_paired_errors,
)
from pytest_migo.metrics.base import EPSILON
from pytest_migo.metrics.case_result import CaseKey, CasePair, CaseResult, ReferencePoint, Scope
from pytest_migo.stats.comparison import Basis, Decision, Rule, Verdict

# At the full levels, this second comparison would raise the false positive rate from 3% to 6%.
ALPHA_SCALE = 0.25
_SCOPES: tuple[Scope, ...] = ("plan", "category")


def apply_reference_points(
    comparisons: Mapping[str | None, Comparison], tolerances: Mapping[str | None, float | None]
) -> dict[str | None, Comparison]:
    """`comparisons`, each with the verdict against its reference point if that is worse."""
    overall = comparisons[None]
    updated = dict(comparisons)
    for scope in _SCOPES:
        if not _list_point_models(overall.pairs, scope):
            continue
        cumulative = compare_pairs(
            [(_substitute_point(baseline, scope), case) for baseline, case in overall.pairs],
            overall.metric,
            tolerances,
            baseline=overall.baseline,
            alpha_scale=ALPHA_SCALE,
        )
        for category, comparison in comparisons.items():
            if _get_scope(category) == scope and (
                models := _list_point_models(comparison.pairs, scope)
            ):
                drift = replace(cumulative[category], baseline=min(models))
                updated[category] = _apply_drift(comparison, drift)
    return updated


def advance_reference_points(
    comparisons: Mapping[str | None, Comparison],
) -> dict[CaseKey, tuple[ReferencePoint, ...]]:
    """The points that the candidate's cases store, for when it is the next baseline."""
    drifts = {key: value.reference_point or value for key, value in comparisons.items()}
    overall, sample = drifts[None], drifts[None].test.sample
    is_better_overall = overall.verdict is Verdict.BETTER or (
        overall.metric.counts_word_errors
        and is_large_loss(
            sample.total.swap_models(), sample.observations_per_clip, overall.test.tolerance
        )
    )
    points: dict[CaseKey, tuple[ReferencePoint, ...]] = {}
    for category, drift in drifts.items():
        # Advancing on every observed gain would select the most favorable noise.
        if drift.verdict is Verdict.BETTER or (
            is_better_overall and drift.test.sample.total.error_delta <= 0
        ):
            continue
        for earlier, candidate in drift.pairs:
            if earlier.hypothesis_text != candidate.hypothesis_text:
                point = ReferencePoint(
                    scopes=(_get_scope(category),),
                    model=drift.baseline,
                    hypothesis=earlier.hypothesis_text,
                    detected_language=earlier.detected_language,
                    metrics=earlier.metrics,
                )
                points[candidate.key] = _add_point(points.get(candidate.key, ()), point)
    return points


def _apply_drift(comparison: Comparison, drift: Comparison) -> Comparison:
    comparison = replace(comparison, reference_point=drift)
    if comparison.verdict is Verdict.WORSE or not any(_list_error_deltas(comparison)):
        return comparison
    decision = Decision(Verdict.WORSE, Basis.RULE, drift.decision.p_value, Rule.DRIFT)
    if drift.verdict is Verdict.WORSE:
        effect = DriftEffect.WORSE
    elif drift.category is None and _is_cumulative_loss(comparison, drift):
        effect = DriftEffect.CUMULATIVE_LOSS
    elif comparison.verdict is Verdict.SAME and drift.verdict is Verdict.INCONCLUSIVE:
        effect = DriftEffect.INCONCLUSIVE
        decision = comparison.decision._replace(verdict=Verdict.INCONCLUSIVE)
    else:
        return comparison
    return replace(comparison, decision=decision, drift_effect=effect)


def _is_cumulative_loss(comparison: Comparison, drift: Comparison) -> bool:
    """Whether baseline and candidate each lost, and the sum of the losses exceeds the margin.

    Without a tolerance that admitted each loss, they can be noise, so no case may have improved.
    """
    loss, total_loss = comparison.test.statistics.delta or 0, drift.test.statistics.delta or 0
    if not (0 < loss < total_loss - EPSILON and total_loss > drift.test.margin + EPSILON):
        return False
    is_each_tolerated = max(loss, total_loss - loss) <= drift.test.tolerance + EPSILON
    return is_each_tolerated or min(_list_error_deltas(drift)) >= 0


def _list_error_deltas(comparison: Comparison) -> list[int]:
    return [count_paired_errors(comparison.metric, *pair).error_delta for pair in comparison.pairs]


def _get_scope(category: str | None) -> Scope:
    return "plan" if category is None else "category"


def _get_point(case: CaseResult, scope: Scope) -> ReferencePoint | None:
    return next((point for point in case.reference_points if scope in point.scopes), None)


def _list_point_models(pairs: Sequence[CasePair], scope: Scope) -> list[str]:
    return [point.model for baseline, _ in pairs if (point := _get_point(baseline, scope))]


def _substitute_point(baseline: CaseResult, scope: Scope) -> CaseResult:
    """`baseline` with the hypothesis and measurements of its reference point."""
    if (point := _get_point(baseline, scope)) is None:
        return baseline
    hypothesis = Transcript(point.hypothesis, language=point.detected_language)
    return replace(baseline, hypothesis=hypothesis, metrics=point.metrics, edits=())


def _add_point(
    points: tuple[ReferencePoint, ...], point: ReferencePoint
) -> tuple[ReferencePoint, ...]:
    """Add `point` to `points`. Equal plan and category points are stored once."""
    if points and replace(points[0], scopes=point.scopes, metrics=point.metrics) == point:
        return (replace(point, scopes=_SCOPES),)
    return (*points, point)
