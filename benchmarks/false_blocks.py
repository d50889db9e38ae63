"""Measures the false positive rate and the power of the regression gate.

    MIGO_TEST_DATA=DIRECTORY python benchmarks/false_blocks.py [--runs 1000] [--seed 1]

The errors are those of real systems: five on Earnings-21 and eight on PriMock57. Swapping baseline
and candidate at random for each recording makes the null hypothesis true. "Real clips" are 15-word
segments of Earnings-21 with each call as one speaker, which preserves error bursts and
between-speaker variance. "Drawn clips" are sampled from a generative model. The default tolerance
of 0 maximizes the false positive rate.

Runs with more collapsed recordings for the candidate than for the baseline are reported separately.
A scenario's name is part of its random seed, so renaming a scenario changes its results.
"""

import argparse
import itertools
import json
import os
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.gates.reference_point import apply_reference_points
from pytest_migo.gates.regression import compare_pairs
from pytest_migo.metrics.case_result import CaseResult, ReferencePoint
from pytest_migo.metrics.measurements import Ratio
from pytest_migo.metrics.registry import METRICS

SYSTEMS = ("rev-kaldi", "rev-espnet", "microsoft", "google", "amazon")
SYSTEM_PAIRS = list(itertools.combinations(SYSTEMS, 2))
PRIMOCK_SYSTEMS = (
    "canary-1b-v2",
    "deepgram-nova-3-medical",
    "groq-whisper-large-v3",
    "groq-whisper-large-v3-turbo",
    "openai-gpt-4o-mini-transcribe",
    "openai-gpt-4o-mini-transcribe-2025-12-15",
    "parakeet-tdt-0.6b-v2",
    "parakeet-tdt-0.6b-v3",
)
CLIP_WORDS = 15
REGRESSED_CATEGORY = "damaged"
# With 3 or 6 speakers, equal systems often trigger the `large` rule, so the 5% limit applies only
# to the significance tests. The printed rate includes all rules.
FEW_SPEAKER_SCENARIOS = r"(, |1 x )[36] speakers"


class Row(NamedTuple):
    category: str
    speaker: str | None
    word_count: int
    baseline_errors: int
    candidate_errors: int
    reference_point_errors: int | None = None  # None if the baseline is the reference point


class Call(NamedTuple):
    category: str
    word_count: int
    errors: dict[str, np.ndarray]  # error count per clip, by system


def read_calls(directory, systems, normalizer):
    def read_rows(name):
        return map(json.loads, (directory / f"{name}.jsonl").read_text("utf-8").splitlines())

    scorer = Scorer(normalizer)
    outputs = {name: {row["id"]: row["pred_text"] for row in read_rows(name)} for name in systems}
    calls = []
    for row in read_rows("references"):
        errors = {}
        for name in systems:
            hypothesis = outputs[name][row["id"]]
            alignment = scorer.align_texts(
                reference=row["text"], hypothesis=hypothesis, language="en"
            )
            word_count = alignment.counts.words
            clip_indices = [edit.position // CLIP_WORDS for edit in alignment.edits]
            errors[name] = np.bincount(clip_indices, minlength=word_count // CLIP_WORDS + 1)
        calls.append(Call(row["category"], word_count, errors))
    return calls


def draw_equal_systems(rng, calls, pair=None):
    """Yield (call, baseline errors, candidate errors), with the two roles assigned at random."""
    pairs = list(itertools.combinations(calls[0].errors, 2))
    pair = pair or pairs[rng.integers(len(pairs))]
    for call in calls:
        yield call, *(call.errors[name] for name in (pair if rng.random() < 0.5 else pair[::-1]))


def draw_calls(rng, calls, pair=None):
    return [
        Row(
            call.category,
            None,
            call.word_count,
            int(baseline_errors.sum()),
            int(candidate_errors.sum()),
        )
        for call, baseline_errors, candidate_errors in draw_equal_systems(rng, calls, pair)
    ]


def draw_equal_triples(rng, calls):
    """Assign three systems at random to reference point, baseline and candidate for each call."""
    systems = rng.permutation(list(calls[0].errors))[:3]
    return [
        Row(
            call.category,
            None,
            call.word_count,
            *(int(call.errors[name].sum()) for name in rng.permutation(systems)),
        )
        for call in calls
    ]


def draw_empty_calls(rng, calls, empty_count):
    """Return one category in which the candidate differs only by `empty_count` empty outputs."""
    empty_indices = rng.permutation(len(calls))[:empty_count]
    return [
        row._replace(
            category="all",
            candidate_errors=row.word_count if index in empty_indices else row.baseline_errors,
        )
        for index, row in enumerate(draw_calls(rng, calls))
    ]


def draw_real_clips(rng, calls, clip_count, category_count=None, speaker_count=44):
    rows = []
    selected_calls = [calls[index] for index in rng.permutation(len(calls))[:speaker_count]]
    for index, (call, baseline_errors, candidate_errors) in enumerate(
        draw_equal_systems(rng, selected_calls)
    ):
        category = f"c{index % category_count}" if category_count else call.category
        start = rng.integers(len(baseline_errors) - clip_count)
        rows += [
            Row(
                category,
                f"s{index}",
                CLIP_WORDS,
                int(baseline_errors[clip]),
                int(candidate_errors[clip]),
            )
            for clip in range(start, start + clip_count)
        ]
    return rows


def draw_simulated_clips(rng, category_count, speaker_count, clip_count, effect=0.15, wer=0.09):
    """Sample with speaker and clip effects. `effect` scales the model-speaker interaction."""
    rows = []
    for index in range(category_count * speaker_count):
        word_count = rng.integers(5, 26, clip_count)
        rates = wer * rng.lognormal(0, 0.45) * rng.gamma(2, 0.5, clip_count)
        baseline_errors, candidate_errors = (
            rng.binomial(word_count, np.minimum(rates * rng.lognormal(0, effect), 1)).tolist()
            for _ in range(2)
        )
        names = f"c{index % category_count}", f"s{index}"
        rows += [
            Row(*names, *counts)
            for counts in zip(word_count.tolist(), baseline_errors, candidate_errors, strict=True)
        ]
    return rows


def add_loss(rng, draw_rows, loss=0.02):
    return [
        row._replace(
            candidate_errors=row.candidate_errors + int(rng.binomial(row.word_count, loss))
        )
        for row in draw_rows(rng)
    ]


def draw_doubled_recordings(rng, calls):
    rows = [draw_calls(rng, [calls[index]])[0] for index in rng.permutation(len(calls))[:3]]
    return [
        row._replace(
            category=REGRESSED_CATEGORY, candidate_errors=int(rng.poisson(2 * row.baseline_errors))
        )
        for row in rows
    ]


def draw_high_wer_recordings(rng, category_count, effect=0.07):
    """Sample three recordings per category, with a WER too high to increase by 50%."""
    rows = []
    for index in range(3 * category_count):
        rates = rng.uniform(0.55, 0.75) * rng.lognormal(0, effect, 2)
        rows.append(Row(f"c{index // 3}", None, 2000, *rng.poisson(2000 * rates).tolist()))
    return rows


def draw_empty_recordings(rng):
    return [
        row._replace(category=REGRESSED_CATEGORY, candidate_errors=row.word_count)
        for row in draw_high_wer_recordings(rng, 1)
    ]


def add_loops(rng, draw_rows, probability=0.005):
    """Add a repetition loop of 20 to 199 words to each hypothesis with `probability`."""

    def draw_loop_length():
        return int(rng.integers(20, 200)) if rng.random() < probability else 0

    return [
        row._replace(
            baseline_errors=row.baseline_errors + draw_loop_length(),
            candidate_errors=row.candidate_errors + draw_loop_length(),
        )
        for row in draw_rows(rng)
    ]


def draw_regressed_clips(rng, clip_count, baseline_wer, candidate_wer, speaker=None):
    """Distribute errors uniformly over the words, so that both WERs are exact."""
    word_count = clip_count * CLIP_WORDS
    errors = (
        np.bincount(
            rng.permutation(word_count)[: round(word_count * rate)] // CLIP_WORDS,
            minlength=clip_count,
        )
        for rate in (baseline_wer, candidate_wer)
    )
    return [
        Row(REGRESSED_CATEGORY, speaker, CLIP_WORDS, *map(int, row))
        for row in zip(*errors, strict=True)
    ]


def draw_mixed_plan(rng, draw_regression, draw_equal):
    return draw_regression(rng) + draw_equal(rng)


def create_pair(index, row):
    def measure_wer(error_count):
        return {"wer": Ratio(error_count, row.word_count)}

    create_case = partial(
        CaseResult, id=str(index), category=row.category, speaker=row.speaker, status="scored"
    )
    reference_points = ()
    if row.reference_point_errors is not None:
        metrics = measure_wer(row.reference_point_errors)
        scopes = ("plan", "category")
        reference_points = (
            ReferencePoint(scopes=scopes, model="first", hypothesis="", metrics=metrics),
        )
    return (
        create_case(metrics=measure_wer(row.baseline_errors), reference_points=reference_points),
        create_case(metrics=measure_wer(row.candidate_errors)),
    )


def compare_rows(rows, tolerance):
    """Return the `Comparison` of each category, and of the entire plan under None."""
    pairs = [create_pair(index, row) for index, row in enumerate(rows)]
    tolerances = dict.fromkeys([None, *(row.category for row in rows)], tolerance)
    comparisons = compare_pairs(pairs, METRICS["wer"], tolerances, baseline="old")
    return apply_reference_points(comparisons, tolerances)


def get_blocking_rules(comparisons):
    return {
        category: comparison.decision.rule.value
        for category, comparison in comparisons.items()
        if comparison.verdict == "worse"
    }


def iter_primock_scenarios(consultations):
    """See `iter_earnings_scenarios`. The false positive limit excludes runs with collapses."""
    draw_rows = partial(draw_calls, calls=consultations)
    yield "equal: PriMock57", draw_rows, None, (0, 0.05)
    for pair in itertools.combinations(PRIMOCK_SYSTEMS, 2):
        yield (
            f"equal: PriMock57, {' and '.join(pair)}",
            partial(draw_rows, pair=pair),
            None,
            (0, 0.05),
        )
    draw_triples = partial(draw_equal_triples, calls=consultations)
    yield "equal, with a reference point: PriMock57", draw_triples, None, (0, 0.05)
    yield "2 points: PriMock57", partial(add_loss, draw_rows=draw_rows), None, (0.9, 1)


def iter_earnings_scenarios(calls):
    """Yield (name, generator, category that must block or None for any, rate bounds)."""
    draw_earnings = partial(draw_calls, calls=calls)
    draw_clips = partial(draw_real_clips, calls=calls)
    equal_generators = {
        "Earnings-21": draw_earnings,
        "real clips, 44 speakers x 10, 1 category": partial(
            draw_clips, clip_count=10, category_count=1
        ),
        "real clips, 44 speakers x 10, 9 categories": partial(draw_clips, clip_count=10),
        "real clips, 44 speakers x 50, 4 categories": partial(
            draw_clips, clip_count=50, category_count=4
        ),
        "real clips, 44 speakers x 50, 9 categories": partial(draw_clips, clip_count=50),
        "real clips, 6 speakers x 50": partial(
            draw_clips, clip_count=50, category_count=1, speaker_count=6
        ),
        "real clips, 3 speakers x 100": partial(
            draw_clips, clip_count=100, category_count=1, speaker_count=3
        ),
    }
    for category_count, speaker_count, clip_count in (
        (1, 40, 9),
        (8, 5, 9),
        (4, 20, 15),
        (5, 3, 60),
        (1, 3, 100),
    ):
        equal_generators[
            f"drawn clips, {category_count} x {speaker_count} speakers x {clip_count}"
        ] = partial(
            draw_simulated_clips,
            category_count=category_count,
            speaker_count=speaker_count,
            clip_count=clip_count,
        )
    for name, draw_rows in equal_generators.items():
        yield f"equal: {name}", draw_rows, None, (0, 0.05)
    high_wer_generators = {
        "hard recordings, 1 category": partial(draw_high_wer_recordings, category_count=1),
        "hard recordings, 9 categories": partial(draw_high_wer_recordings, category_count=9),
        "hard clips": partial(
            draw_simulated_clips, category_count=4, speaker_count=5, clip_count=9, wer=0.7
        ),
    }
    for name, draw_rows in high_wer_generators.items():
        yield f"equal: {name}", draw_rows, None, (0, 0.05)
    unbounded_generators = {
        "2 speakers": partial(
            draw_simulated_clips, category_count=1, speaker_count=2, clip_count=150
        ),
        "8 categories of 1 speaker": partial(
            draw_simulated_clips, category_count=8, speaker_count=1, clip_count=50
        ),
        "loops": partial(
            add_loops,
            draw_rows=partial(
                draw_simulated_clips, category_count=6, speaker_count=5, clip_count=8
            ),
        ),
    }
    for name, draw_rows in unbounded_generators.items():
        yield f"equal, beyond the budget: {name}", draw_rows, None, (0, 1)
    for pair in SYSTEM_PAIRS:
        yield f"equal: {' and '.join(pair)}", partial(draw_earnings, pair=pair), None, (0, 0.05)

    draw_triples = partial(draw_equal_triples, calls=calls)
    yield "equal, with a reference point: Earnings-21", draw_triples, None, (0, 0.05)

    for empty_count, min_rate in ((1, 0), (2, 0), (3, 0.99)):
        draw_rows = partial(draw_empty_calls, calls=calls, empty_count=empty_count)
        yield f"{empty_count} of 44 calls empty, 1 category", draw_rows, None, (min_rate, 1)
    for name in ("Earnings-21", "real clips, 44 speakers x 50, 9 categories"):
        yield (
            f"2 points: {name}",
            partial(add_loss, draw_rows=equal_generators[name]),
            None,
            (0.9, 1),
        )
    for name, draw_rows in equal_generators.items():
        if "clips" in name and "50, 9" not in name:
            yield f"2 points: {name}", partial(add_loss, draw_rows=draw_rows), None, (0, 1)
    for pair in SYSTEM_PAIRS:
        draw_rows = partial(add_loss, draw_rows=partial(draw_earnings, pair=pair))
        yield f"2 points: {' and '.join(pair)}", draw_rows, None, (0, 1)

    regression_generators = {
        "3 recordings double": partial(draw_doubled_recordings, calls=calls),
        "3 hard recordings come out empty": draw_empty_recordings,
        "4 clips, 5% to 60%": partial(
            draw_regressed_clips, clip_count=4, baseline_wer=0.05, candidate_wer=0.6
        ),
        "1 speaker, 10% to 14%": partial(
            draw_regressed_clips,
            clip_count=300,
            baseline_wer=0.1,
            candidate_wer=0.14,
            speaker="one",
        ),
    }
    for name, draw_regression in regression_generators.items():
        yield f"{name}: alone", draw_regression, REGRESSED_CATEGORY, (0.99, 1)
        for label, draw_equal in (
            ("calls", draw_earnings),
            ("clips", partial(draw_clips, clip_count=10)),
        ):
            draw_rows = partial(
                draw_mixed_plan, draw_regression=draw_regression, draw_equal=draw_equal
            )
            yield f"{name}: among 9 categories of {label}", draw_rows, REGRESSED_CATEGORY, (0.99, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tolerance", type=float, default=0.0, help="a fraction, such as 0.005")
    parser.add_argument("--only", default="", help="a regular expression for scenario names")
    options = parser.parse_args()
    if "MIGO_TEST_DATA" not in os.environ:
        parser.error("set MIGO_TEST_DATA to the directory of earnings21/ and primock57/")

    failure_count = 0
    data_directory = Path(os.environ["MIGO_TEST_DATA"])
    calls = read_calls(data_directory / "earnings21", SYSTEMS, "whisper")
    consultations = read_calls(data_directory / "primock57", PRIMOCK_SYSTEMS, "standard")
    for name, draw_rows, category, (lower_bound, upper_bound) in (
        *iter_earnings_scenarios(calls),
        *iter_primock_scenarios(consultations),
    ):
        if not re.search(options.only, name):
            continue
        rng = np.random.default_rng([options.seed, *name.encode()])
        rule_counts = Counter()
        # Whether each run blocked, keyed by whether the candidate has more collapsed recordings.
        outcomes = {True: [], False: []}
        for _ in range(options.runs):
            comparisons = compare_rows(draw_rows(rng), options.tolerance)
            blocking_rules, overall = get_blocking_rules(comparisons), comparisons[None]
            rule = (
                blocking_rules.get(category)
                if category
                else next(iter(blocking_rules.values()), None)
            )
            rule_counts[rule] += 1
            collapse_count = len(overall.collapsed_recordings)
            outcomes[collapse_count > len(overall.baseline_collapsed_recordings)].append(bool(rule))
        rate = checked_rate = 1 - rule_counts.pop(None, 0) / options.runs
        details = str(dict(rule_counts))
        if name.startswith("equal") and outcomes[True] and outcomes[False]:
            other_rate = np.mean(outcomes[False])
            checked_rate = other_rate if "PriMock57" in name else rate
            details += (
                f"; more collapses: {sum(outcomes[True])} of {len(outcomes[True])} blocked"
                f"; others: {other_rate:.1%} of {len(outcomes[False])}"
            )
        if name.startswith("equal") and re.search(FEW_SPEAKER_SCENARIOS, name):
            checked_rate -= rule_counts["large"] / options.runs
        is_in_range = lower_bound <= round(checked_rate, 9) <= upper_bound
        failure_count += not is_in_range
        print(
            f"{name:56} blocked {rate:6.1%} {'' if is_in_range else 'MISSED':6} {details}",
            flush=True,
        )
    return 1 if failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
