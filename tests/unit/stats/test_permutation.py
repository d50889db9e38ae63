import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.stats.distributions import compute_t_critical_value
from pytest_migo.stats.permutation import (
    compute_sign_flip_p,
    compute_signed_rank_p,
    compute_signed_ranks,
)

stats = pytest.importorskip("scipy.stats")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-40, 40), max_size=10))
def test_sign_flip_p_equals_exhaustive_enumeration(values):
    sums = list(map(sum, itertools.product(*((value, -value) for value in values))))
    assert compute_sign_flip_p(values) == pytest.approx(
        sum(total >= sum(values) for total in sums) / len(sums)
    )


@pytest.mark.parametrize("outlier", [0, 900, -900, -60])
@pytest.mark.parametrize("shift", [-1, 0, 1, 2])
def test_approximate_p_is_within_10_percent_of_exact_p_with_outliers(shift, outlier):
    rng = random.Random(shift)
    values = [rng.randint(-5, 5 + shift) for _ in range(200)] + [outlier]
    probabilities = np.ones(1)
    for magnitude in map(abs, values):
        probabilities = (
            np.pad(probabilities, (0, magnitude)) + np.pad(probabilities, (magnitude, 0))
        ) / 2
    exact_p = probabilities[sum(value for value in values if value > 0) :].sum()
    assert compute_sign_flip_p(values) == pytest.approx(exact_p, rel=0.1)


@pytest.mark.parametrize("sample_size", [5, 44, 80, 300])
def test_wilcoxon_agrees_with_scipy(sample_size):
    rng = random.Random(sample_size)
    values = [rng.gauss(0.1, 1) for _ in range(sample_size)]
    expected = stats.wilcoxon(values, alternative="greater").pvalue
    assert compute_signed_rank_p(compute_signed_ranks(values)) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 3, 4, 5, 10, 43, 10_000])
def test_students_t_agrees_with_scipy(degrees_of_freedom):
    assert compute_t_critical_value(degrees_of_freedom) == pytest.approx(
        stats.t.ppf(0.975, degrees_of_freedom), rel=1e-3
    )
