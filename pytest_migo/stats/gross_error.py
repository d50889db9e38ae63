"""The gross error test: detects a very large increase in word errors on too few clusters."""

import math
from collections.abc import Sequence

from pytest_migo.stats.clusters import PairedCounts, sum_paired_counts
from pytest_migo.stats.distributions import compute_poisson_z

MIN_ERROR_RATIO = 1.5
# Between-cluster variance can explain at most this ratio, so that a doubling always blocks.
MAX_RANDOM_ERROR_RATIO = 1.75
# From a WER of 67%, even empty output stays below both ratios, so this increase replaces them.
MIN_RATE_INCREASE = 0.2
# Errors occur in bursts: any model may drop one sentence, or loop within it.
MAX_BURST_WORDS = 30
MAX_BURST_ERRORS = 100


def compute_gross_z(
    clips: Sequence[PairedCounts],
    *,
    observations_per_clip: float,
    cluster_variance: float,
    critical_z: float,
) -> float:
    """The z-score of a gross increase in errors, or 0 if the increase is not gross."""
    total = sum_paired_counts(clips)
    min_increase = MIN_RATE_INCREASE * total.denominator
    capped_delta = min(total.candidate_errors, total.denominator) - total.baseline_errors
    has_rate_increase = 0 < min_increase <= capped_delta
    has_error_ratio = total.candidate_errors >= MIN_ERROR_RATIO * total.baseline_errors
    if total.error_delta <= 0 or not (has_rate_increase or has_error_ratio):
        return 0
    baseline_errors, candidate_errors = float(total.baseline_errors), float(total.candidate_errors)
    if len(clips) > 1:
        worst = max(clips, key=lambda clip: (clip.error_delta, clip))
        burst_count = max(worst.denominator / MAX_BURST_WORDS, worst.error_delta / MAX_BURST_ERRORS)
        trimmed_fraction = min(observations_per_clip / burst_count, 1)
        baseline_errors -= trimmed_fraction * worst.baseline_errors
        candidate_errors -= trimmed_fraction * worst.candidate_errors
    if candidate_errors <= baseline_errors:
        return 0
    error_sum = baseline_errors + candidate_errors
    poisson_variance = observations_per_clip * error_sum
    # Estimates the null variance from the clips with `error_delta < 0`, assuming symmetry.
    observed_variance = 2 * sum(clip.error_delta**2 for clip in clips if clip.error_delta < 0)
    max_random_delta = error_sum * (MAX_RANDOM_ERROR_RATIO - 1) / (MAX_RANDOM_ERROR_RATIO + 1)
    if has_rate_increase:
        max_random_delta = min(max_random_delta, min_increase)
    variance = max(poisson_variance, observed_variance) + min(
        cluster_variance, (max_random_delta / critical_z) ** 2
    )
    return compute_poisson_z(candidate_errors, baseline_errors) * math.sqrt(error_sum / variance)


def estimate_min_gross_delta(total: PairedCounts, *, clip_count: int, critical_z: float) -> float:
    """The approximate `error_delta` that the test always detects, if it is spread uniformly."""
    retained = 1.0
    if clip_count > 1:
        retained -= min(1 / clip_count, MAX_BURST_WORDS / max(total.denominator, 1))
    root = math.sqrt(critical_z**2 + 8 * retained * total.baseline_errors)
    return max(total.baseline_errors, (critical_z**2 + critical_z * root) / (2 * retained))
