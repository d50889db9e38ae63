"""Deterministic paired permutation tests that are valid at any sample size."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from pytest_migo.stats.distributions import compute_normal_sf

_MAX_EXACT_SAMPLE_SIZE = 64
_MAX_EXACT_SUM = 500_000


def can_be_significant(sample_size: int, alpha: float) -> bool:
    """Whether the minimum p-value of a sign-flip test is at most `alpha`."""
    return 0.5**sample_size <= alpha


def compute_sign_flip_p(differences: Iterable[int]) -> float:
    """The probability of a sum at least as high as the observed one, under random signs."""
    values = [value for value in differences if value]
    magnitudes = [abs(value) for value in values]
    negative_sum = -sum(value for value in values if value < 0)
    if not negative_sum:
        return 0.5 ** len(magnitudes)
    positive_sum = sum(magnitudes) - negative_sum
    if negative_sum <= positive_sum:
        return _compute_subset_sum_cdf(negative_sum, magnitudes)
    return 1 - _compute_subset_sum_cdf(positive_sum - 1, magnitudes) if positive_sum else 1.0


def compute_signed_ranks(differences: Iterable[float]) -> list[int]:
    """Wilcoxon's signed ranks, doubled so that tied ranks are integers. Zeros are omitted."""
    values = [value for value in differences if value]
    doubled_ranks = {}
    smaller_count = 0
    for magnitude, tie_count in sorted(Counter(map(abs, values)).items()):
        doubled_ranks[magnitude] = 2 * smaller_count + tie_count + 1
        smaller_count += tie_count
    return [doubled_ranks[value] if value > 0 else -doubled_ranks[-value] for value in values]


def compute_signed_rank_p(ranks: Sequence[int]) -> float:
    """Wilcoxon's one-sided p-value, for the output of `compute_signed_ranks`."""
    if len(ranks) <= _MAX_EXACT_SAMPLE_SIZE or len(set(map(abs, ranks))) < 100:
        return compute_sign_flip_p(ranks)
    return compute_normal_sf(sum(ranks) / math.hypot(*ranks))


def _compute_subset_sum_cdf(limit: int, magnitudes: Sequence[int]) -> float:
    """The probability that a uniformly random subset of `magnitudes` sums to at most `limit`."""
    divisor = math.gcd(*magnitudes)
    limit //= divisor
    terms = [magnitude // divisor for magnitude in magnitudes if magnitude // divisor <= limit]
    # No subset that contains a magnitude above the limit counts.
    scale = 0.5 ** (len(magnitudes) - len(terms))
    if sum(terms) <= limit:
        return scale
    if len(terms) <= _MAX_EXACT_SAMPLE_SIZE and limit <= _MAX_EXACT_SUM:
        return scale * _count_subsets(limit, terms) / (1 << len(terms))
    if 2 * limit > sum(terms):
        return scale * (1 - _compute_subset_sum_cdf(sum(terms) - limit - 1, terms))
    return scale * _compute_saddlepoint_sf(sum(terms) - 2 * limit - 1, terms)


def _count_subsets(limit: int, magnitudes: Sequence[int]) -> int:
    """Expand the product of (1 + x^magnitude), with its coefficients packed in one integer."""
    bit_width = len(magnitudes) + 2
    mask = (1 << bit_width * (limit + 1)) - 1
    product = 1
    for magnitude in sorted(magnitudes):
        product = (product + (product << bit_width * magnitude)) & mask
    return product % ((1 << bit_width) - 1)  # the sum of the coefficients


def _compute_saddlepoint_sf(total: int, magnitudes: Sequence[int]) -> float:
    """Barndorff-Nielsen's approximation. Unlike the normal one, it is accurate with outliers."""
    scale = math.hypot(*magnitudes)
    target = total / scale
    if target < 0.01:
        return compute_normal_sf(target)
    weights = [(value / scale, count) for value, count in sorted(Counter(magnitudes).items())]
    tilt, slope = 0.0, 1.0
    for _ in range(100):  # Newton's method converges from below, since the function is concave
        means = [(weight, count, math.tanh(tilt * weight)) for weight, count in weights]
        residual = target - sum(count * weight * mean for weight, count, mean in means)
        slope = sum(count * weight**2 * (1 - mean**2) for weight, count, mean in means)
        if residual < 1e-11:
            break
        tilt += residual / slope
    cumulant = sum(
        count * (tilt * weight + math.log1p(math.expm1(-2 * tilt * weight) / 2))
        for weight, count in weights
    )
    root = math.sqrt(2 * (tilt * target - cumulant))
    return compute_normal_sf(root + math.log(tilt * math.sqrt(slope) / root) / root)
