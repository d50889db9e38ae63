import random

import pytest

from pytest_migo.reports.outliers import find_outliers
from pytest_migo.results.schema import CaseRecord

TYPICAL_COUNTS = [(2, 20)] * 98


def create_cases(counts, status="scored"):
    return [
        CaseRecord(id=str(index), category="c", status=status, errors=errors, words=words)
        for index, (errors, words) in enumerate(counts)
    ]


@pytest.mark.parametrize(
    ("outlier_counts", "expected_ids"),
    [
        pytest.param([(400, 20)], ["0"], id="repetition-loop"),
        pytest.param([(90, 20), (400, 20)], ["1", "0"], id="two-loops"),
        pytest.param([(400, 0)], ["0"], id="empty-reference"),
        pytest.param([(300, 300)], ["0"], id="empty-hypothesis"),
        pytest.param([(197, 20)], ["0"], id="just-over-half"),
    ],
)
def test_outliers_are_excluded_from_remaining_wer(outlier_counts, expected_ids):
    outliers = find_outliers(create_cases(outlier_counts + TYPICAL_COUNTS))
    outlier_errors = sum(errors for errors, _ in outlier_counts)
    assert [case.id for case in outliers.cases] == expected_ids
    assert outliers.remaining_wer == pytest.approx(0.1)
    assert outliers.error_share == pytest.approx(outlier_errors / (outlier_errors + 196))


@pytest.mark.parametrize(
    "counts",
    [
        pytest.param([], id="no-cases"),
        pytest.param([(0, 20)] * 100, id="no-errors"),
        pytest.param([(19, 20)] + [(0, 20)] * 99, id="few-errors"),
        pytest.param([(400, 20)] + [(2, 20)] * 8, id="few-cases"),
        pytest.param([(196, 20), *TYPICAL_COUNTS], id="exactly-half"),
        pytest.param([(2000, 10_000), *TYPICAL_COUNTS], id="long-recording"),
        pytest.param([(100, 20)] * 30 + TYPICAL_COUNTS, id="many-loops"),
        pytest.param([(400, 0)] + [(0, 0)] * 20, id="no-reference-words"),
    ],
)
def test_no_outliers_are_reported(counts):
    assert find_outliers(create_cases(counts)) is None


def test_unscored_cases_are_not_counted():
    cases = create_cases([(400, 20), *TYPICAL_COUNTS]) + create_cases([(0, 20)], status="error")
    assert find_outliers(cases).scored_count == 99


def test_uniform_error_rate_has_no_outliers_for_any_case_lengths():
    generator = random.Random(0)
    for _ in range(200):
        rate = generator.uniform(0.02, 0.6)
        lengths = [
            int(generator.lognormvariate(3, 1.5)) + 5 for _ in range(generator.randint(10, 60))
        ]
        counts = [(generator.binomialvariate(length, rate), length) for length in lengths]
        assert find_outliers(create_cases(counts)) is None
