"""Upgrades results of an earlier format.

Format 2 added `metrics` to cases, aggregates and comparisons, and `speaker` to segments.
"""

from dataclasses import replace

from pytest_migo.metrics.language_accuracy import measure_language_match
from pytest_migo.metrics.measurements import Count, Measurement, Ratio, safe_divide
from pytest_migo.metrics.rtf import measure_time_ratio
from pytest_migo.results.schema import (
    AggregateRecord,
    CaseRecord,
    ComparisonRecord,
    MetricComparisonRecord,
    Results,
    RunRecord,
)


def migrate_results(results: Results) -> Results:
    if results.format < 2:
        results = replace(
            results,
            format=2,
            comparisons=tuple(map(_add_comparison_metrics, results.comparisons)),
            runs=tuple(map(_add_run_metrics, results.runs)),
        )
    return results


def _add_comparison_metrics(comparison: ComparisonRecord) -> ComparisonRecord:
    wer = MetricComparisonRecord(
        delta=comparison.delta, interval=comparison.interval, verdict=comparison.verdict
    )
    return replace(comparison, metrics={"wer": wer})


def _add_run_metrics(run: RunRecord) -> RunRecord:
    return replace(
        run,
        overall=_add_aggregate_metrics(run.overall),
        categories={name: _add_aggregate_metrics(value) for name, value in run.categories.items()},
        groups={
            column: {name: _add_aggregate_metrics(value) for name, value in aggregates.items()}
            for column, aggregates in run.groups.items()
        },
        cases=tuple(map(_add_case_metrics, run.cases)),
    )


def _add_aggregate_metrics(aggregate: AggregateRecord) -> AggregateRecord:
    """Format 1 did not store the aggregate of `unavailable`."""
    values = {
        "wer": aggregate.wer,
        "cer": aggregate.cer,
        "median_wer": aggregate.case_wer.median if aggregate.case_wer else None,
        "case_wer": aggregate.case_wer.max if aggregate.case_wer else None,
        "taboo": aggregate.taboo if aggregate.scored else None,
        "hallucinations": aggregate.hallucinations if aggregate.scored else None,
        "keyword_recall": aggregate.keyword_recall,
        "rtf": safe_divide(1, aggregate.rtfx or 0),
        "keyword_precision": aggregate.keyword_precision,
        "language_accuracy": aggregate.language_accuracy,
    }
    return replace(
        aggregate, metrics={name: value for name, value in values.items() if value is not None}
    )


def _add_case_metrics(case: CaseRecord) -> CaseRecord:
    if case.status != "scored":
        return case
    kinds = [str(finding.kind) for finding in case.findings]
    measurements: dict[str, Measurement | None] = {
        "wer": Ratio(case.errors, case.words),
        "taboo": Count(kinds.count("taboo")),
        "hallucinations": Count(sum(map(kinds.count, ("loop", "invented", "dropped")))),
        "rtf": measure_time_ratio(case.inference_seconds, case.audio_seconds),
        "language_accuracy": measure_language_match(case.language, case.detected_language),
    }
    if case.characters is not None:
        measurements["cer"] = Ratio(case.character_errors or 0, case.characters)
    if case.keywords:
        reference_count, hypothesis_count, match_count = map(
            sum, zip(*case.keywords.values(), strict=True)
        )
        measurements["keyword_recall"] = Ratio(match_count, reference_count)
        measurements["keyword_precision"] = Ratio(match_count, hypothesis_count)
    return replace(case, metrics={name: value for name, value in measurements.items() if value})
