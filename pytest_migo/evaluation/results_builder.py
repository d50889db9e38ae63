"""The contents of a store become `Results`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from pytest_migo.diagnostics.frequent_errors import count_frequent_errors
from pytest_migo.diagnostics.nist_tests import compute_nist_tests
from pytest_migo.diagnostics.run_diff import compute_run_diff
from pytest_migo.diagnostics.unused_keywords import find_unused_keywords
from pytest_migo.evaluation.gating import GateEvaluator
from pytest_migo.gates.baseline import BaselineComparison
from pytest_migo.gates.regression import Comparison
from pytest_migo.metrics.case_result import CaseResult, group_cases
from pytest_migo.plan.plan import Rules
from pytest_migo.readers.validation import CASE_FIELD_COLUMNS
from pytest_migo.reports.reasons import describe_comparison, describe_regression
from pytest_migo.results.conversion import convert_to_case_record, create_aggregate_record
from pytest_migo.results.schema import (
    AggregateRecord,
    ChangeRecord,
    ComparisonRecord,
    GateRecord,
    MetricComparisonRecord,
    Provenance,
    Results,
    RunRecord,
    VerdictName,
)
from pytest_migo.results.store import RunKey
from pytest_migo.stats.comparison import Verdict


def build_results(
    evaluator: GateEvaluator,
    gates: Sequence[GateRecord],
    provenance: Provenance,
    *,
    has_failed: bool = False,
    shard: tuple[int, int] | None = None,
) -> Results:
    """`has_failed` fails the results even if no gate failed."""
    execution_plan, problems = evaluator.execution_plan, tuple(evaluator.store.problems)
    statuses = {gate.status for gate in gates}
    has_failed = has_failed or "failed" in statuses or bool(problems)
    comparisons = {
        run: evaluator.get_baseline_comparison(run)
        for run in execution_plan.candidates
        if (baseline := execution_plan.baselines.get(run.plan))
        and not shard
        and evaluator.is_complete(run)
        and evaluator.is_complete(baseline)
    }
    return Results(
        passed=False if has_failed else None if "not_run" in statuses else True,
        problems=problems,
        shard=shard,
        provenance=provenance,
        plans=tuple(execution_plan.records.values()),
        gates=tuple(gates),
        comparisons=tuple(
            create_comparison_record(
                run, result.comparison, result.verdict, describe_regression(result)
            )
            for run, comparison in comparisons.items()
            for result in comparison.results.values()
        ),
        changes=tuple(
            ChangeRecord(
                plan=run.plan,
                model=run.model,
                baseline=execution_plan.baselines[run.plan].model,
                contrast=compute_run_diff(comparison.pairs),
                nist=compute_nist_tests(comparison.pairs),
            )
            for run, comparison in comparisons.items()
        ),
        runs=tuple(
            _create_run_record(evaluator, run, comparisons.get(run))
            for run in (*execution_plan.candidates, *execution_plan.baselines.values())
        ),
    )


def create_comparison_record(
    run: RunKey, comparison: Comparison, verdict: Verdict, reason: str
) -> ComparisonRecord:
    test, decision, drift = comparison.test, comparison.decision, comparison.reference_point
    statistics = test.statistics
    verdict_name = cast(VerdictName, verdict.value)
    delta, interval = statistics.delta, statistics.interval
    if comparison.metric.higher_is_better:  # the statistics are those of its complement
        delta, interval = delta and -delta, interval and (-interval[1], -interval[0])
    return ComparisonRecord(
        plan=run.plan,
        model=run.model,
        baseline=comparison.baseline,
        category=comparison.category,
        delta=statistics.delta,
        interval=statistics.interval,
        median_delta=statistics.median_delta,
        p_value=decision.p_value,
        verdict=verdict_name,
        rule=decision.rule.value if decision.rule else None,
        reason=reason,
        tolerance=test.tolerance,
        unit=statistics.clustering.unit.value,
        units=len(statistics.clustering.clusters),
        detectable=test.min_detectable_effect,
        collapsed_recordings=comparison.collapsed_recordings,
        baseline_collapsed_recordings=comparison.baseline_collapsed_recordings,
        metrics={
            comparison.metric.name: MetricComparisonRecord(
                delta=delta, interval=interval, verdict=verdict_name
            )
        },
        reference_point=create_comparison_record(
            run, drift, drift.verdict, describe_comparison(drift)
        )
        if drift
        else None,
    )


def _create_run_record(
    evaluator: GateEvaluator, run: RunKey, comparison: BaselineComparison | None
) -> RunRecord:
    results, rules = evaluator.store.runs[run], evaluator.execution_plan.records[run.plan].rules
    cases = results.list_cases()
    if comparison:
        cases = [
            replace(case, reference_points=points)
            if (points := comparison.reference_points.get(case.key, ())) != case.reference_points
            else case
            for case in cases
        ]
    is_complete_candidate = run.role == "candidate" and evaluator.is_complete(run)
    return RunRecord(
        plan=run.plan,
        model=run.model,
        role=run.role,
        identity=results.identity,
        normalizer=rules.normalizer,
        overall=create_aggregate_record(cases),
        categories={
            group: create_aggregate_record(results.list_cases(group)) for group in rules.thresholds
        },
        groups=_aggregate_by_column(cases, rules),
        frequent_errors=count_frequent_errors(cases),
        unused_keywords=find_unused_keywords(rules, cases) if is_complete_candidate else (),
        removed_cases=results.removed_cases,
        input_digests=dict(results.input_digests),
        cases=tuple(map(convert_to_case_record, cases)),
    )


def _aggregate_by_column(
    cases: list[CaseResult], rules: Rules
) -> dict[str, dict[str, AggregateRecord]]:
    def get_label(column: str, case: CaseResult) -> str | None:
        value = getattr(case, column) if column in CASE_FIELD_COLUMNS else case.metadata.get(column)
        return None if value is None else str(value)

    partitions = {
        column: group_cases(cases, partial(get_label, column))
        for column in (*CASE_FIELD_COLUMNS, *rules.group_by)
    }
    if len(partitions["language"]) < 2 and "language" not in rules.group_by:
        del partitions["language"]
    if any(case.condition for case in cases):
        partitions["condition"] = group_cases(cases, lambda case: case.condition or "(clean)")
    if rules.seen_speakers is not None:
        speakers = set(rules.seen_speakers)
        partitions["training"] = group_cases(
            cases, lambda case: case.speaker and ("seen" if case.speaker in speakers else "unseen")
        )
    return {
        column: {label: create_aggregate_record(members) for label, members in partition.items()}
        for column, partition in partitions.items()
        if partition
    }
