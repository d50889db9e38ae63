"""Compares one ratio metric of paired cases, for the plan and for each category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from pytest_migo.gates.large_loss import find_collapsed_recordings, is_large_loss
from pytest_migo.metrics.base import Metric
from pytest_migo.metrics.case_result import CasePair, CaseResult
from pytest_migo.stats.clusters import Observation, PairedCounts
from pytest_migo.stats.comparison import (
    Basis,
    Decision,
    PairedTestResult,
    Rule,
    Verdict,
    run_paired_tests,
)


class DriftEffect(Enum):
    """How the comparison with the reference point changed a verdict."""

    WORSE = auto()
    CUMULATIVE_LOSS = auto()
    INCONCLUSIVE = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """Its deltas are differences of `Metric.get_error_ratio`, so a positive one is a loss."""

    metric: Metric
    baseline: str  # the model's name
    category: str | None
    pairs: Sequence[CasePair]
    test: PairedTestResult
    decision: Decision  # that of `test`, unless the large-loss or the drift rule overrides it
    collapsed_recordings: tuple[str, ...] = ()
    baseline_collapsed_recordings: tuple[str, ...] = ()
    # The same cases against the baseline's reference point, unless that is the baseline itself.
    reference_point: "Comparison | None" = None
    drift_effect: DriftEffect | None = None

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def deciding_delta(self) -> float | None:
        """The effect size to which the deciding rule applies the tolerance."""
        if self.decision.rule is Rule.DRIFT and self.reference_point:
            return self.reference_point.deciding_delta
        statistics = self.test.statistics
        return statistics.median_delta if self.decision.rule is Rule.MEDIAN else statistics.delta


def compare_pairs(
    pairs: Sequence[CasePair],
    metric: Metric,
    tolerances: Mapping[str | None, float | None],
    *,
    baseline: str,
    alpha_scale: float = 1.0,
) -> dict[str | None, Comparison]:
    """The comparison of the plan (key None), and then of each category in `tolerances`."""
    pairs_by_category: dict[str | None, list[CasePair]] = {key: [] for key in (None, *tolerances)}
    observations: dict[str | None, list[Observation]] = {key: [] for key in pairs_by_category}
    for pair in pairs:
        observation = create_observation(metric, *pair)
        for category in (None, pair[1].group):
            pairs_by_category.setdefault(category, []).append(pair)
            observations.setdefault(category, []).append(observation)
    tests = run_paired_tests(
        observations, tolerances, use_gross_test=metric.counts_word_errors, alpha_scale=alpha_scale
    )

    comparisons = {}
    for category, test in tests.items():
        decision, sample = test.decision, test.sample
        baseline_collapses: tuple[str, ...] = ()
        candidate_collapses: tuple[str, ...] = ()
        if metric.counts_word_errors:
            if (
                test.is_overall
                and decision.verdict is not Verdict.WORSE
                and is_large_loss(sample.total, sample.observations_per_clip, test.tolerance)
            ):
                p_value = test.statistics.loss.pooled_p
                decision = Decision(Verdict.WORSE, Basis.RULE, p_value, Rule.LARGE)
            baseline_collapses, candidate_collapses = find_collapsed_recordings(
                [candidate for _, candidate in pairs_by_category[category]], observations[category]
            )
        comparisons[category] = Comparison(
            metric=metric,
            baseline=baseline,
            category=category,
            pairs=pairs_by_category[category],
            test=test,
            decision=decision,
            collapsed_recordings=candidate_collapses,
            baseline_collapsed_recordings=baseline_collapses,
        )
    return comparisons


def count_paired_errors(
    metric: Metric, baseline: CaseResult, candidate: CaseResult
) -> PairedCounts:
    """The denominator is the candidate's, so it must depend only on the reference."""
    ratio = metric.get_error_ratio(candidate)
    return PairedCounts(
        ratio.denominator, metric.get_error_ratio(baseline).numerator, ratio.numerator
    )


def create_observation(metric: Metric, baseline: CaseResult, candidate: CaseResult) -> Observation:
    counts = count_paired_errors(metric, baseline, candidate)
    is_identical = not counts.error_delta and (
        baseline.hypothesis_text == candidate.hypothesis_text
        or [edit[:4] for edit in baseline.edits] == [edit[:4] for edit in candidate.edits]
    )
    clip = candidate.category, candidate.id
    return Observation(counts, clip, candidate.recording_key, candidate.speaker, is_identical)
