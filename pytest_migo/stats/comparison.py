"""Tests whether a candidate's error rate differs from a baseline's. See docs/statistics.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from pytest_migo.stats.clusters import (
    Observation,
    Sample,
    build_sample,
    estimate_between_cluster_variance,
)
from pytest_migo.stats.distributions import compute_normal_isf, compute_normal_sf
from pytest_migo.stats.gross_error import estimate_min_gross_delta
from pytest_migo.stats.paired_statistics import (
    OneSidedStatistics,
    PairedStatistics,
    SignificanceLevels,
    compute_paired_statistics,
)
from pytest_migo.stats.permutation import can_be_significant

# One-sided levels of the pooled test and of the median test. The two are strongly correlated,
# so the family-wise error rate of a plan is about 3%.
ALPHA = 0.02
CATEGORIES_ALPHA = 0.005  # the part of ALPHA that is divided among the categories
GROSS_ALPHA = 0.005

# No sample can exclude every loss, so with a tolerance of 0 the verdict `same` excludes this one.
DEFAULT_NONINFERIORITY_MARGIN = 0.005
_POWER = 0.8
_EPSILON = 1e-12


class Verdict(StrEnum):
    WORSE = auto()
    BETTER = auto()
    SAME = auto()
    INCONCLUSIVE = auto()


class Rule(StrEnum):
    """The rule that decided `worse` or `better`. `gates` applies the last two."""

    POOLED = auto()
    MEDIAN = auto()
    GROSS = auto()
    LARGE = auto()
    DRIFT = auto()


class Basis(Enum):
    """The reason for a verdict."""

    NO_DATA = auto()
    RULE = auto()
    IDENTICAL_ERRORS = auto()
    NONINFERIOR = auto()
    NOT_SIGNIFICANT_AT_ALPHA = auto()  # although the unadjusted interval excludes 0
    INSUFFICIENT_POWER = auto()


class Decision(NamedTuple):
    verdict: Verdict
    basis: Basis
    p_value: float | None = None
    rule: Rule | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PairedTestResult:
    decision: Decision
    sample: Sample
    statistics: PairedStatistics
    alpha: float
    tolerance: float
    min_detectable_effect: float | None  # of a uniform loss, at 80% power
    is_overall: bool  # the sample is the entire plan

    @property
    def margin(self) -> float:
        return self.tolerance or DEFAULT_NONINFERIORITY_MARGIN

    @property
    def outlier_error_delta(self) -> int | None:
        """The `error_delta` of a single clip that causes most of a detectable pooled loss."""
        clips = self.sample.clips
        if len(clips) < 2 or (self.statistics.delta or 0) <= (self.min_detectable_effect or 0):
            return None
        max_delta = max(clip.error_delta for clip in clips)
        return max_delta if 2 * max_delta > self.sample.total.error_delta else None


def run_paired_tests(
    observations: Mapping[str | None, Sequence[Observation]],
    tolerances: Mapping[str | None, float | None],
    *,
    use_gross_test: bool,
    alpha_scale: float = 1.0,
) -> dict[str | None, PairedTestResult]:
    """Test the entire plan (key None), and then each category in `tolerances`.

    A category with the tolerance None is not gated, and uses none of the family-wise error rate.
    `alpha_scale` multiplies every significance level.
    """
    categories = sorted(category for category in observations if category is not None)
    samples: dict[str | None, Sample] = {
        category: build_sample(observations[category]) for category in categories
    }
    variance_estimate = estimate_between_cluster_variance(samples.values())
    nonempty = [sample for sample in samples.values() if sample.clips]
    samples[None] = nonempty[0] if len(nonempty) == 1 else build_sample(observations[None])
    overall_levels, category_levels = _allocate_alpha(samples, tolerances, alpha_scale)

    results = {}
    for category in dict.fromkeys((None, *tolerances)):
        sample = samples[category]
        is_overall = sample is samples[None]
        levels = overall_levels if is_overall else category_levels
        tolerance = tolerances.get(category) or 0.0
        statistics = compute_paired_statistics(
            sample, variance_estimate, levels, use_gross_test=use_gross_test
        )
        results[category] = PairedTestResult(
            decision=_decide_verdict(sample, statistics, levels, tolerance),
            sample=sample,
            statistics=statistics,
            alpha=levels.alpha,
            tolerance=tolerance,
            min_detectable_effect=_estimate_min_detectable_effect(
                sample, statistics, levels, tolerance, use_gross_test
            ),
            is_overall=is_overall,
        )
    return results


def _allocate_alpha(
    samples: Mapping[str | None, Sample],
    tolerances: Mapping[str | None, float | None],
    alpha_scale: float,
) -> tuple[SignificanceLevels, SignificanceLevels]:
    """The levels of the entire plan, and those of each category."""
    sizes = [
        len(sample.clips)
        for category, sample in samples.items()
        if tolerances.get(category) is not None and sample.clips and sample is not samples[None]
    ]
    categories_alpha = alpha_scale * (ALPHA if tolerances.get(None) is None else CATEGORIES_ALPHA)

    def count_testable_categories(divisor: int) -> int:
        return sum(can_be_significant(size, categories_alpha / divisor) for size in sizes)

    # Categories that are too small to be significant are not counted (Tarone, 1990).
    divisor = 1
    while (testable_count := count_testable_categories(divisor)) > divisor:
        divisor += 1
    overall_alpha = alpha_scale * (ALPHA - CATEGORIES_ALPHA if testable_count else ALPHA)
    gross_z = compute_normal_isf(alpha_scale * GROSS_ALPHA / (len(sizes) + 1))
    return (
        SignificanceLevels(overall_alpha, gross_z),
        SignificanceLevels(categories_alpha / divisor, gross_z),
    )


def _decide_verdict(
    sample: Sample, statistics: PairedStatistics, levels: SignificanceLevels, tolerance: float
) -> Decision:
    delta, median_delta, interval = statistics.delta, statistics.median_delta, statistics.interval
    if delta is None or median_delta is None:
        if statistics.loss.gross_z >= levels.gross_z:
            p_value = compute_normal_sf(statistics.loss.gross_z)
            return Decision(Verdict.WORSE, Basis.RULE, p_value, Rule.GROSS)
        return Decision(Verdict.INCONCLUSIVE, Basis.NO_DATA)

    if test := _find_significant_test(statistics.loss, delta, median_delta, levels, tolerance):
        return Decision(Verdict.WORSE, Basis.RULE, *test)
    if delta < 0 and (
        test := _find_significant_test(statistics.gain, -delta, -median_delta, levels, tolerance)
    ):
        return Decision(Verdict.BETTER, Basis.RULE, *test)

    p_value = statistics.loss.pooled_p
    if sample.is_identical:
        return Decision(Verdict.SAME, Basis.IDENTICAL_ERRORS, p_value)
    margin = tolerance or DEFAULT_NONINFERIORITY_MARGIN
    if (
        interval
        and can_be_significant(len(statistics.clustering.clusters), ALPHA)
        and max(interval[1], median_delta) <= margin + _EPSILON
    ):
        return Decision(Verdict.SAME, Basis.NONINFERIOR, p_value)
    if interval and interval[0] >= 0 and delta > tolerance + _EPSILON:
        return Decision(Verdict.INCONCLUSIVE, Basis.NOT_SIGNIFICANT_AT_ALPHA, p_value)
    return Decision(Verdict.INCONCLUSIVE, Basis.INSUFFICIENT_POWER, p_value)


def _find_significant_test(
    statistics: OneSidedStatistics,
    delta: float,
    median_delta: float,
    levels: SignificanceLevels,
    tolerance: float,
) -> tuple[float, Rule] | None:
    """The p-value and rule of the first significant test whose effect exceeds `tolerance`."""
    limit = tolerance + _EPSILON
    if delta > limit and statistics.pooled_p <= levels.alpha:
        return statistics.pooled_p, Rule.POOLED
    if median_delta > limit and statistics.median_p <= levels.alpha:
        return statistics.median_p, Rule.MEDIAN
    if delta > limit and statistics.gross_z >= levels.gross_z:
        return compute_normal_sf(statistics.gross_z), Rule.GROSS
    return None


def _estimate_min_detectable_effect(
    sample: Sample,
    statistics: PairedStatistics,
    levels: SignificanceLevels,
    tolerance: float,
    use_gross_test: bool,
) -> float | None:
    if not sample.total.denominator:
        return None
    effects = []
    if use_gross_test:
        error_delta = estimate_min_gross_delta(
            sample.total, clip_count=len(sample.clips), critical_z=levels.gross_z
        )
        effects.append(error_delta / sample.total.denominator)
    if can_be_significant(len(statistics.clustering.clusters), levels.alpha):
        if standard_error := statistics.standard_error:
            critical_delta = max(compute_normal_isf(levels.alpha) * standard_error, tolerance)
            effects.append(critical_delta + compute_normal_isf(1 - _POWER) * standard_error)
        elif sample.is_identical:
            return None  # there is no variance from which to estimate it
    return max(min(effects), tolerance) if effects else None
