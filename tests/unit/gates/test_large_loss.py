"""A large observed loss blocks without significance, and collapsed recordings are named."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.metrics.case_result import AudioInfo
from tests.support.paired_cases import compare_by_category, create_pairs


@pytest.mark.parametrize(
    ("word_count", "error_count", "error_delta", "tolerance", "rule"),
    [
        (1000, 100, 201, 0, "large"),
        (1000, 100, 200, 0, None),
        (1000, 100, 251, 0.005, "large"),
        (1000, 100, 250, 0.005, None),
        (1000, 200, 300, 0, "large"),
        (1000, 200, 299, 0, None),
        (100, 10, 30, 0, "large"),
        (100, 10, 29, 0, None),
    ],
)
def test_large_loss_requires_every_limit(word_count, error_count, error_delta, tolerance, rule):
    counts = [(word_count, error_count, error_count)] * 9
    counts.append((word_count, error_count, error_count + error_delta))
    comparison = compare_by_category(create_pairs(counts), tolerance)[None]
    assert (comparison.rule, comparison.verdict == "worse") == (rule, bool(rule))
    assert ("not a significance test" in comparison.reason) == bool(rule)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(*[st.integers(0, 500)] * 3), max_size=12), st.integers(0, 12))
def test_large_loss_always_blocks(counts, split_index):
    pairs = create_pairs(counts[:split_index], "a") + create_pairs(counts[split_index:], "b")
    word_count, baseline_errors, candidate_errors = (
        sum(row[index] for row in counts) for index in range(3)
    )
    if word_count and candidate_errors - baseline_errors > max(
        0.02 * word_count, 0.15 * baseline_errors, 30
    ):
        assert compare_by_category(pairs)[None].verdict == "worse"


def test_segments_collapse_as_one_recording_under_either_model():
    pairs = create_pairs([(15, 1, 15)] * 5, prefix="a", audio=AudioInfo(name="a.wav"))
    pairs += create_pairs([(900, 800, 90), (15, 0, 15)], prefix="b")
    comparison = compare_by_category(pairs)[None]
    assert comparison.collapsed_recordings == ("a.wav",)
    assert comparison.baseline_collapsed_recordings == ("b0",)
