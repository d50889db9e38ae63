import dataclasses
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.metrics.case_result import AudioInfo
from pytest_migo.metrics.measurements import Ratio
from tests.support.paired_cases import compare_by_category, create_pairs, get_blocked_groups


def create_equal_pairs(category_count=9):
    rng = random.Random(0)

    def draw_error_count():
        return sum(rng.random() < 0.1 for _ in range(15))

    return [
        pair
        for category in range(category_count)
        for pair in create_pairs(
            [(15, draw_error_count(), draw_error_count()) for _ in range(20)], f"equal{category}"
        )
    ]


REGRESSIONS = {
    "three recordings double": ([(8000, 900, 1800), (6000, 500, 1000), (9000, 1200, 2400)], {}),
    "one long recording doubles": ([(2000, 200, 400)], {}),
    "one of three collapses": ([(3000, 300, 290), (3000, 300, 310), (3000, 300, 2900)], {}),
    "hard recordings have empty hypotheses": ([(2000, 1500, 2000)] * 3, {}),
    "four clips": ([(15, 1, 9), (15, 1, 9), (15, 1, 9), (15, 0, 9)], {}),
    "one speaker": (
        [(15, 1 + index % 2, 1 + index % 5 // 2 + index % 10 // 7) for index in range(300)],
        {"speaker": "s"},
    ),
    "one file in clips": (
        [(15, 1, 1 + index % 2) for index in range(100)],
        {"audio": AudioInfo(path="long.wav")},
    ),
    "loops": ([(15, 1, 400 if index < 2 else 1) for index in range(300)], {}),
    "words without speech": ([(0, 0, 3)] * 10, {}),
}


@pytest.mark.parametrize("equal_category_count", [0, 9, 100])
@pytest.mark.parametrize("name", REGRESSIONS)
def test_regression_blocks_only_its_category(name, equal_category_count):
    counts, fields = REGRESSIONS[name]
    comparisons = compare_by_category(
        create_pairs(counts, "regressed", **fields) + create_equal_pairs(equal_category_count),
        0.005,
    )
    assert get_blocked_groups(comparisons) - {None} == {"regressed"}


def test_one_deleted_sentence_is_not_a_gross_error():
    comparison = compare_by_category(create_pairs([(15, 1, 1)] * 9 + [(20, 0, 20)]))[None]
    assert comparison.verdict == "inconclusive"
    assert "20 more errors" in comparison.reason


def test_empty_output_blocks_despite_variance_in_other_categories():
    high_variance = create_pairs([(2000, 100, 300), (2000, 300, 100)] * 5, "high_variance")
    assert "hard" in get_blocked_groups(
        compare_by_category(create_pairs([(2000, 1400, 2000)] * 3, "hard") + high_variance)
    )


def test_wer_above_100_percent_requires_the_gross_error_ratio():
    assert not get_blocked_groups(
        compare_by_category(
            create_pairs([(2000, 2200, 2900)] * 3) + create_pairs([(90_000, 9000, 9000)], "other")
        )
    )


def test_positive_interval_without_significance_reports_p_and_alpha():
    comparison = compare_by_category(create_pairs([(1000, 100, 120)] * 5))[None]
    assert (comparison.verdict, comparison.interval[0] > 0) == ("inconclusive", True)
    assert "p = 0.031 is above 0.02," in comparison.reason


def test_interval_excludes_values_that_the_test_rejects():
    pairs = create_pairs([(100, 10, 12)] * 11 + [(100, 10, 90)])
    worse, better = (
        compare_by_category(pairs)[None],
        compare_by_category([pair[::-1] for pair in pairs])[None],
    )
    assert (worse.rule, worse.interval[0]) == ("pooled", 0)
    assert (better.rule, better.interval[1]) == ("pooled", 0)


def test_repetition_loops_in_both_models_are_inconclusive():
    counts = [(15, 1, 1)] * 100 + [(15, 1, 400)] * 2 + [(15, 300, 1)]
    comparisons = compare_by_category(
        create_pairs(counts) + create_pairs([(90_000, 9000, 9000)], "other")
    )
    assert comparisons["default"].verdict == "inconclusive"


def test_small_category_reports_its_minimum_detectable_effect():
    comparison = compare_by_category(
        create_pairs([(5000, 500, 520), (4000, 300, 310), (6000, 700, 730)])
    )[None]
    assert comparison.verdict == "inconclusive"
    assert f"{comparison.detectable * 100:.2f} points" in comparison.reason
    error_delta = round(comparison.detectable * 5000) + 1
    assert (
        compare_by_category(create_pairs([(5000, 500, 500 + error_delta)] * 3))[None].verdict
        == "worse"
    )


def test_identical_output_has_verdict_same_with_one_case():
    comparison = compare_by_category(create_pairs([(15, 2, 2)]))[None]
    assert (comparison.verdict, comparison.delta) == ("same", 0)


def test_verdict_same_requires_noninferiority():
    noise = [(15, 2, 3), (15, 3, 2)]
    assert compare_by_category(create_pairs(noise * 10))[None].verdict == "inconclusive"
    assert compare_by_category(create_pairs(noise * 1000))[None].verdict == "same"


def test_loss_equal_to_tolerance_passes():
    pairs = create_pairs([(1000, 100, 105)] * 40)
    assert compare_by_category(pairs, 0.005)[None].verdict != "worse"
    assert compare_by_category(pairs, 0.0049)[None].verdict == "worse"


def test_clips_of_one_speaker_form_one_cluster():
    pairs = create_pairs([(15, 2, 3)] * 30, speaker="regressed")
    for speaker in range(11):
        pairs += create_pairs([(15, 2, 2)] * 30, prefix=f"{speaker}-", speaker=str(speaker))
    comparison = compare_by_category(pairs)[None]
    assert (comparison.verdict, comparison.unit, comparison.units) == (
        "inconclusive",
        "speaker",
        12,
    )


def test_segments_of_one_recording_form_one_cluster():
    pairs = []
    for call, candidate_errors in enumerate([3, 1, 3, 1, 3]):
        pairs += create_pairs(
            [(15, 2, candidate_errors)] * 200,
            prefix=f"{call}-",
            audio=AudioInfo(path=f"{call}.wav"),
        )
    comparison = compare_by_category(pairs)[None]
    assert comparison.verdict == "inconclusive"
    assert "5 recordings are too few" in comparison.reason


def test_consistent_loss_of_few_speakers_blocks():
    pairs = []
    for speaker in "ab":
        pairs += create_pairs([(15, 2, 2), (15, 2, 3)] * 50, prefix=speaker, speaker=speaker)
    assert compare_by_category(pairs)[None].verdict == "worse"


def test_loss_of_a_dominant_speaker_blocks():
    pairs = create_pairs([(15, 2, 2), (15, 2, 3)] * 150, speaker="main")
    for speaker in range(10):
        pairs += create_pairs([(15, 2, 2)], prefix=f"{speaker}-", speaker=str(speaker))
    assert compare_by_category(pairs)[None].verdict == "worse"


def test_copies_under_conditions_form_one_cluster():
    pairs = [
        pair
        for index in range(8)
        for pair in create_pairs([(15, 1, 3)] * 4, condition=f"snr{index}")
    ]
    comparisons = compare_by_category(pairs)
    assert comparisons[None].units == 4
    assert not get_blocked_groups(comparisons)


def test_ungated_categories_use_no_alpha():
    pairs = create_pairs([(1000, 100, 110)] * 9, "small") + create_equal_pairs()
    ungated_tolerances = {f"equal{index}": None for index in range(9)}
    assert compare_by_category(pairs)["small"].verdict == "inconclusive"
    assert compare_by_category(pairs, overrides=ungated_tolerances)["small"].verdict == "worse"


def test_single_category_equals_the_overall_comparison():
    comparisons = compare_by_category(create_pairs([(1000, 100, 110)] * 6))
    assert comparisons[None].verdict == "worse"
    assert comparisons["default"] == dataclasses.replace(comparisons[None], category="default")


def test_groups_without_cases_or_words_are_inconclusive():
    comparisons = compare_by_category(create_pairs([(0, 0, 1)], "silence"), overrides={"empty": 0})
    assert list(comparisons) == [None, "silence", "empty"]
    assert {(record.verdict, record.delta) for record in comparisons.values()} == {
        ("inconclusive", None)
    }
    assert compare_by_category([])[None].verdict == "inconclusive"


ERROR_COUNTS = st.one_of(st.integers(0, 5), st.integers(0, 3000))
CASES = st.lists(
    st.tuples(
        st.tuples(st.sampled_from([0, 1, 15, 4000]), ERROR_COUNTS, ERROR_COUNTS),
        st.sampled_from("ab"),
        st.sampled_from([None, "x", "y", "z"]),
        st.sampled_from([None, "1.wav", "2.wav"]),
    ),
    max_size=90,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(CASES, st.randoms(use_true_random=False))
def test_statistics_are_finite_and_independent_of_case_order(cases, rng):
    pairs = []
    for index, (counts, category, speaker, path) in enumerate(cases):
        audio = AudioInfo(path=path)
        pairs += create_pairs([counts], category, str(index), speaker=speaker, audio=audio)
    comparisons = compare_by_category(pairs)
    assert compare_by_category(rng.sample(pairs, len(pairs))) == comparisons
    swapped = compare_by_category([pair[::-1] for pair in pairs])
    for name, comparison in comparisons.items():
        json.dumps(dataclasses.asdict(comparison), allow_nan=False)
        assert 0 <= (comparison.p_value or 0) <= 1
        assert comparison.verdict != "better" or swapped[name].verdict == "worse"


@pytest.mark.parametrize(("match_count", "verdict"), [(6, "worse"), (8, "same"), (10, "better")])
def test_higher_is_better_ratio_metric_is_compared(match_count, verdict):
    pairs = [
        tuple(
            dataclasses.replace(case, metrics={"keyword_recall": Ratio(count, 10)})
            for case, count in zip(pair, (8, match_count), strict=True)
        )
        for pair in create_pairs([(100, 5, 5)] * 20)
    ]
    recall = compare_by_category(pairs, metric="keyword_recall")[None].metrics["keyword_recall"]
    assert (recall.verdict, recall.delta) == (verdict, pytest.approx((match_count - 8) / 10))
    assert recall.interval[0] <= recall.delta <= recall.interval[1]
