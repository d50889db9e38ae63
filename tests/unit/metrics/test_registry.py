import pytest

import pytest_migo
from pytest_migo.metrics.aggregates import aggregate_metrics
from pytest_migo.metrics.measurements import Count, Ratio, sum_measurements
from pytest_migo.metrics.registry import METRICS, REGRESSION
from pytest_migo.plan.plan import Rules
from pytest_migo.plan.thresholds import Limits
from pytest_migo.reports.columns import COLUMNS
from pytest_migo.results.conversion import convert_to_case_record, convert_to_case_result
from tests.support.scored_cases import score_case

RULES = Rules(cer=True, keywords=("Acme",))


def test_threshold_keys_keep_their_released_order():
    assert list(Limits.__annotations__)[:10] == [
        *("wer", "cer", "median_wer", "case_wer", REGRESSION, "unavailable", "taboo"),
        *("hallucinations", "keyword_recall", "rtf"),
    ]


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_threshold_keys_and_columns_follow_the_registry(metric):
    assert isinstance(metric, pytest_migo.Metric)
    assert (metric.name in Limits.__annotations__) == metric.has_threshold
    totals_keys = {column.key for column in COLUMNS if column.label and not column.is_detail}
    assert (metric.name in totals_keys) == metric.has_column


def test_measurements_are_summed_before_division():
    assert sum_measurements([Ratio(1, 2), Ratio(1, 8), Ratio(3, 0)]).value == 0.5
    assert sum_measurements([Count(0), Count(2)]) == Count(2)
    assert sum_measurements([Ratio(1, 0)]).value is None
    assert sum_measurements([]) is None


def test_aggregates_pool_the_measurements_of_scored_cases():
    cases = [
        score_case("a", "call Acme now", "call acne now", rules=RULES),
        score_case("b", "Acme", "Acme", rules=RULES),
        score_case("c", "one", "one", rules=RULES),
    ]
    assert aggregate_metrics(cases) == {
        "wer": 1 / 5,
        "cer": pytest.approx(1 / 18, abs=0.01),
        "median_wer": 0,
        "case_wer": 1 / 3,
        "unavailable": 0,
        "taboo": 0,
        "hallucinations": 0,
        "keyword_recall": 0.5,
        "keyword_precision": 1,
    }


def test_optional_metric_is_not_measured_by_default():
    assert "cer" not in score_case("a", "hello", "hello").metrics


def test_case_record_round_trip_is_lossless():
    segments = (pytest_migo.Segment(0, 1, "acne", 0.5, "agent"),)
    case = score_case("a", "Acme", "acne", rules=RULES, seconds=1, segments=segments, cues=segments)
    assert convert_to_case_result(convert_to_case_record(case)) == case
