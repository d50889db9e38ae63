"""Tail probabilities and quantiles. scipy has them too, but importing it is slow."""

import math
from statistics import NormalDist


def compute_normal_sf(z: float) -> float:
    """The survival function of the standard normal distribution."""
    return math.erfc(z / math.sqrt(2)) / 2


def compute_normal_isf(probability: float) -> float:
    """The inverse survival function of the standard normal distribution."""
    return -NormalDist().inv_cdf(probability)


def compute_t_critical_value(degrees_of_freedom: int) -> float:
    """The 97.5% quantile of Student's t, to three digits (Abramowitz and Stegun, 26.7.5)."""
    if degrees_of_freedom <= 3:
        return (12.706, 4.303, 3.182)[degrees_of_freedom - 1]
    coefficients = (1.959964, 2.372272, 2.822499, 2.555850, 1.589534)
    return sum(
        coefficient / degrees_of_freedom**power for power, coefficient in enumerate(coefficients)
    )


def compute_poisson_z(count: float, other_count: float) -> float:
    """The signed root of the likelihood ratio statistic of two Poisson counts."""
    mean = (count + other_count) / 2
    deviance = 2 * sum(
        value * math.log(value / mean) for value in (count, other_count) if value > 0
    )
    return math.copysign(math.sqrt(max(deviance, 0)), count - other_count)


def compute_binomial_p(success_count: int, failure_count: int) -> float:
    """The two-sided p-value of the exact binomial test with probability 0.5."""
    trial_count = success_count + failure_count
    log_factor = math.lgamma(trial_count + 1) - trial_count * math.log(2)
    tail_probability = sum(
        math.exp(log_factor - math.lgamma(count + 1) - math.lgamma(trial_count - count + 1))
        for count in range(min(success_count, failure_count) + 1)
    )
    return min(2 * tail_probability, 1)
