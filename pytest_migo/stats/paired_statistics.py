"""Effect sizes and one-sided test statistics of one sample."""

import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from pytest_migo.stats.clusters import (
    BetweenClusterVariance,
    Clustering,
    PairedCounts,
    Sample,
    compute_cluster_variance,
)
from pytest_migo.stats.distributions import compute_normal_sf, compute_t_critical_value
from pytest_migo.stats.gross_error import compute_gross_z
from pytest_migo.stats.permutation import (
    can_be_significant,
    compute_sign_flip_p,
    compute_signed_rank_p,
    compute_signed_ranks,
)

# A test that is significant only if all its clusters agree has almost no power.
_MIN_SURPLUS_CLUSTERS = 2
_INTERVAL_TAIL_PROBABILITY = 0.025


class SignificanceLevels(NamedTuple):
    """One gate's part of the family-wise error rate."""

    alpha: float
    gross_z: float  # the critical value of the gross error test


class OneSidedStatistics(NamedTuple):
    pooled_p: float
    median_p: float
    gross_z: float


@dataclass(frozen=True, slots=True, kw_only=True)
class PairedStatistics:
    """The deltas are differences of error rates, candidate minus baseline."""

    clustering: Clustering
    delta: float | None
    median_delta: float | None
    standard_error: float | None
    interval: tuple[float, float] | None  # the 95% confidence interval of `delta`
    loss: OneSidedStatistics
    gain: OneSidedStatistics


def compute_paired_statistics(
    sample: Sample,
    variance_estimate: BetweenClusterVariance,
    levels: SignificanceLevels,
    *,
    use_gross_test: bool,
) -> PairedStatistics:
    coarsest = sample.clusterings[0]
    clustering = next(
        (option for option in sample.clusterings if _has_enough_clusters(option, levels.alpha)),
        sample.clusterings[-1],
    )
    clusters, total = clustering.clusters, sample.total
    cluster_variance = compute_cluster_variance(sample, variance_estimate)
    rate_deltas = [
        cluster.error_delta / cluster.denominator for cluster in clusters if cluster.denominator
    ]
    delta = total.error_delta / total.denominator if total.denominator else None

    standard_error = None
    # Clips of one speaker are correlated. This is the square root of the design effect.
    inflation = 1.0
    if delta is not None and len(clusters) > 1:
        variance = _estimate_total_variance(clusters, delta)
        if clustering is not coarsest and cluster_variance:
            inflation = math.sqrt(1 + cluster_variance / variance)
        standard_error = (
            0 if sample.is_identical else inflation * math.sqrt(variance) / total.denominator
        )

    ranks = compute_signed_ranks(rate_deltas)

    def compute_one_side(sign: int, clips: list[PairedCounts]) -> OneSidedStatistics:
        error_deltas = [sign * cluster.error_delta for cluster in clusters]
        signed_ranks = [sign * rank for rank in ranks]
        pooled_p, median_p = compute_sign_flip_p(error_deltas), compute_signed_rank_p(signed_ranks)
        if inflation > 1:
            pooled_p = max(pooled_p, _compute_inflated_p(error_deltas, inflation))
            median_p = max(median_p, _compute_inflated_p(signed_ranks, inflation))
            # A few speakers whose deltas have one sign are significant, whatever the variance.
            coarse_p = compute_sign_flip_p(sign * part.error_delta for part in coarsest.clusters)
            pooled_p = min(pooled_p, coarse_p) if coarse_p <= levels.alpha else pooled_p
        gross_z = 0.0
        if use_gross_test:
            gross_z = compute_gross_z(
                clips,
                observations_per_clip=sample.observations_per_clip,
                cluster_variance=cluster_variance,
                critical_z=levels.gross_z,
            )
        return OneSidedStatistics(pooled_p, median_p, gross_z)

    loss = compute_one_side(1, sample.clips)
    gain = compute_one_side(-1, [clip.swap_models() for clip in sample.clips])
    interval = None
    if delta is not None and standard_error is not None:
        half_width = compute_t_critical_value(len(clusters) - 1) * standard_error
        lower, upper = delta - half_width, delta + half_width
        # One outlier widens the t interval on both sides, also over values that the test rejects.
        interval = (
            max(lower, 0.0) if loss.pooled_p <= _INTERVAL_TAIL_PROBABILITY else lower,
            min(upper, 0.0) if gain.pooled_p <= _INTERVAL_TAIL_PROBABILITY else upper,
        )
    return PairedStatistics(
        clustering=clustering,
        delta=delta,
        median_delta=statistics.median(rate_deltas) if rate_deltas else None,
        standard_error=standard_error,
        interval=interval,
        loss=loss,
        gain=gain,
    )


def _has_enough_clusters(clustering: Clustering, alpha: float) -> bool:
    """False also if one cluster has most of the data, since the others then add little."""
    sizes = [cluster.denominator for cluster in clustering.clusters]
    is_testable = can_be_significant(len(sizes) - _MIN_SURPLUS_CLUSTERS, alpha)
    return is_testable and 2 * max(sizes) <= sum(sizes)


def _estimate_total_variance(clusters: list[PairedCounts], delta: float) -> float:
    """The variance of the total `error_delta`, and at least that of Poisson counts."""
    sum_of_squares = sum(
        (cluster.error_delta - delta * cluster.denominator) ** 2 for cluster in clusters
    )
    poisson_variance = 1 + sum(abs(cluster.error_delta) for cluster in clusters)
    return max(sum_of_squares * len(clusters) / (len(clusters) - 1), poisson_variance)


def _compute_inflated_p(values: list[int], inflation: float) -> float:
    if len(values) < 2:
        return 1
    mean = statistics.fmean(values)
    residual_norm = math.hypot(*(value - mean for value in values))
    return compute_normal_sf(sum(values) / (max(residual_norm, 1) * inflation))
