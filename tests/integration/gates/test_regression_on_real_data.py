"""Verdicts, false positive rates and power on Earnings-21 and on simulated plans."""

from functools import partial

import numpy as np
import pytest

from benchmarks import false_blocks
from tests.support.paired_cases import (
    compare_by_category,
    create_pairs,
    get_blocked_groups,
    load_earnings_pairs,
    load_earnings_results,
)


def count_blocked_runs(draw_rows, rng, run_count):
    comparisons = (false_blocks.compare_rows(draw_rows(rng), 0) for _ in range(run_count))
    return sum(map(bool, map(get_blocked_groups, comparisons)))


@pytest.mark.parametrize(("system", "rule"), [("amazon", "pooled"), ("rev-espnet", "median")])
def test_worse_earnings_systems_are_blocked(data, system, rule):
    overall = compare_by_category(load_earnings_pairs(data, "rev-kaldi", system), 0.005)[None]
    assert (overall.verdict, overall.rule, overall.units) == ("worse", rule, 44)


@pytest.mark.parametrize(("baseline", "verdict"), [("rev-kaldi", "same"), ("amazon", "better")])
def test_best_earnings_system_passes(data, baseline, verdict):
    comparisons = compare_by_category(load_earnings_pairs(data, baseline, "rev-kaldi"), 0.005)
    assert comparisons[None].verdict == verdict
    assert not get_blocked_groups(comparisons)


def test_false_positive_rate_and_power_on_earnings(data):
    pairs = load_earnings_pairs(data, "rev-kaldi", "rev-espnet")

    def draw_equal_systems(rng):
        return [
            false_blocks.Row(
                baseline.category,
                None,
                baseline.counts.words,
                baseline.counts.errors,
                candidate.counts.errors,
            )
            for baseline, candidate in [pair[:: rng.choice([1, -1])] for pair in pairs]
        ]

    rng = np.random.default_rng(2)
    assert count_blocked_runs(draw_equal_systems, rng, 400) <= 20
    draw_worse_system = partial(false_blocks.add_loss, draw_rows=draw_equal_systems)
    assert count_blocked_runs(draw_worse_system, rng, 100) >= 90


def test_false_positive_rate_with_model_speaker_interaction():
    draw_rows = partial(
        false_blocks.draw_simulated_clips,
        category_count=5,
        speaker_count=3,
        clip_count=20,
        effect=0.2,
    )
    assert count_blocked_runs(draw_rows, np.random.default_rng(2), 200) <= 10


def test_three_empty_hypotheses_block_and_their_recordings_are_reported(data):
    counts = [call.counts for call in load_earnings_results(data, "rev-kaldi")]
    rows = [
        (call.words, call.errors, call.words if index < 3 else call.errors)
        for index, call in enumerate(counts)
    ]
    comparison = compare_by_category(create_pairs(rows, prefix="call"))[None]
    assert comparison.verdict == "worse"
    assert sorted(comparison.collapsed_recordings) == ["call0", "call1", "call2"]
    assert ", ".join(comparison.collapsed_recordings) in comparison.reason
