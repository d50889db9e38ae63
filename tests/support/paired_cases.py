"""Builds case results and pairs of them, from counts or from texts."""

import json
from functools import cache

from pytest_migo.alignment.counts import Counts
from pytest_migo.alignment.scorer import Scorer
from pytest_migo.core.transcript import Transcript
from pytest_migo.evaluation.results_builder import create_comparison_record
from pytest_migo.gates.regression import compare_pairs
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio
from pytest_migo.metrics.registry import METRICS
from pytest_migo.reports.reasons import describe_comparison
from pytest_migo.results.store import RunKey


def create_result(counts, **fields):
    metrics = {"wer": Ratio(counts.errors, counts.words)}
    return CaseResult(status="scored", counts=counts, metrics=metrics, **fields)


def create_pairs(rows, category="default", prefix="", **fields):
    """Create pairs from `rows` of (word count, baseline errors, candidate errors)."""
    return [
        tuple(
            create_result(
                Counts(words=word_count, insertions=error_count),
                id=f"{prefix}{index}",
                category=category,
                hypothesis=Transcript(f"{error_count} errors"),
                **fields,
            )
            for error_count in error_counts
        )
        for index, (word_count, *error_counts) in enumerate(rows)
    ]


def align_case(*, reference, hypothesis, scorer=None, id="one", category="default", **fields):
    """Return a `CaseResult` with an alignment and without findings."""
    language = fields.setdefault("language", "en")
    alignment = (scorer or Scorer()).align_texts(
        reference=reference, hypothesis=hypothesis, language=language
    )
    return create_result(
        alignment.counts,
        id=id,
        category=category,
        reference=Transcript(reference),
        hypothesis=Transcript(hypothesis),
        edits=alignment.edits,
        **fields,
    )


@cache
def load_earnings_results(data, system):
    def read_rows(name):
        lines = (data / "earnings21" / f"{name}.jsonl").read_text("utf-8").splitlines()
        return map(json.loads, lines)

    scorer = Scorer("whisper")
    hypotheses = {row["id"]: row["pred_text"] for row in read_rows(system)}
    return [
        align_case(
            reference=row["text"],
            hypothesis=hypotheses[row["id"]],
            scorer=scorer,
            id=row["id"],
            category=row["category"],
        )
        for row in read_rows("references")
    ]


def load_earnings_pairs(data, baseline, candidate):
    results = (load_earnings_results(data, system) for system in (baseline, candidate))
    return list(zip(*results, strict=True))


def compare_by_category(pairs, tolerance=0.0, overrides=None, metric="wer"):
    """Return each group's `ComparisonRecord`. `overrides` maps groups to their tolerances."""
    groups = [None, *(pair[1].group for pair in pairs)]
    tolerances = dict.fromkeys(groups, tolerance) | (overrides or {})
    comparisons = compare_pairs(pairs, METRICS[metric], tolerances, baseline="old")
    run = RunKey("plan", "candidate", "new")
    return {
        group: create_comparison_record(run, result, result.verdict, describe_comparison(result))
        for group, result in comparisons.items()
    }


def get_blocked_groups(comparisons):
    return {group for group, comparison in comparisons.items() if comparison.verdict == "worse"}
