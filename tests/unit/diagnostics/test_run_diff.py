import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.detectors.finding import KeywordCount
from pytest_migo.diagnostics.frequent_errors import ErrorCount
from pytest_migo.diagnostics.run_diff import compute_run_diff
from tests.support.paired_cases import align_case, create_pairs


def align_pair(reference, baseline_text, candidate_text):
    return tuple(
        align_case(reference=reference, hypothesis=text) for text in (baseline_text, candidate_text)
    )


def test_new_and_fixed_errors_exclude_common_error_positions():
    reference = "send the card to my home address today"
    baseline_text, candidate_text = (
        "sent the card to me home address today",
        "send the cart to by home address",
    )
    run_diff = compute_run_diff([align_pair(reference, baseline_text, candidate_text)])
    assert run_diff.new_errors == (
        ErrorCount(reference="card", hypothesis="cart", count=1),
        ErrorCount(reference="today", hypothesis="", count=1),
    )
    assert run_diff.fixed_errors == (ErrorCount(reference="send", hypothesis="sent", count=1),)


TEXTS = st.lists(st.sampled_from(["red", "green", "blue"]), max_size=12).map(" ".join)


@settings(derandomize=True, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_new_count_minus_fixed_count_equals_error_delta(reference, baseline_text, candidate_text):
    pair = align_pair(reference, baseline_text, candidate_text)
    run_diff = compute_run_diff([pair])
    assert (
        run_diff.new_count - run_diff.fixed_count == pair[1].counts.errors - pair[0].counts.errors
    )


def test_cases_are_sorted_by_absolute_error_delta():
    run_diff = compute_run_diff(
        create_pairs([(10, 1, 2), (90, 5, 25), (10, 6, 1), (10, 3, 3), (0, 0, 4)]), limit=2
    )
    assert [case.id for case in run_diff.worsened] == ["1", "4"]
    assert [case.id for case in run_diff.improved] == ["2"]
    assert (run_diff.worsened_count, run_diff.improved_count) == (3, 1)


def test_speakers_are_pooled_and_correlated():
    error_counts = {"a": (1, 2), "b": (3, 9), "c": (5, 4)}
    pairs = [
        pair
        for speaker, counts in error_counts.items()
        for pair in create_pairs([(10, *counts), (40, 0, 0)], prefix=speaker, speaker=speaker)
    ]
    run_diff = compute_run_diff(pairs)
    assert [(change.speaker, change.candidate_wer) for change in run_diff.speakers] == [
        ("b", 0.18),
        ("a", 0.04),
        ("c", 0.08),
    ]
    assert run_diff.speaker_correlation == pytest.approx(
        statistics.correlation([1, 3, 5], [2, 9, 4])
    )
    assert compute_run_diff(pairs[:4]).speaker_correlation is None


def test_keywords_with_lower_recall_are_listed():
    baseline, candidate = (
        align_case(
            reference="",
            hypothesis="",
            keywords={
                "Acme": KeywordCount(3, acme_count, acme_count),
                "card": KeywordCount(2, card_count, card_count),
            },
        )
        for acme_count, card_count in ((3, 1), (1, 2))
    )
    [loss] = compute_run_diff([(baseline, candidate)]).keywords_lost
    assert (loss.keyword, loss.baseline_recognized, loss.candidate_recognized) == ("Acme", 3, 1)
