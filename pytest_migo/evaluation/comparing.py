"""`migo compare`: evaluates the regression gates of saved runs against a saved baseline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import UsageError
from pytest_migo.evaluation.case_scoring import CaseScorer, RunCase, score_cases
from pytest_migo.evaluation.execution_plan import ExecutionPlan
from pytest_migo.evaluation.gating import GateEvaluator
from pytest_migo.evaluation.providers import SavedRunProvider
from pytest_migo.evaluation.results_builder import build_results
from pytest_migo.evaluation.run_specs import select_saved_run, split_run_name
from pytest_migo.gates.pairing import find_removed_cases
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.registry import REGRESSION
from pytest_migo.plan.plan import Rules, Thresholds
from pytest_migo.reports.formatting import join_names
from pytest_migo.results.conversion import convert_to_case_result
from pytest_migo.results.history import find_results
from pytest_migo.results.schema import PlanRecord, Provenance, Results, RunRecord
from pytest_migo.results.store import ResultStore, RunKey


def compare_saved_runs(
    baseline: str,
    candidates: Sequence[str],
    *,
    history: Path,
    tolerance: float | None = None,
    rule_overrides: Mapping[str, Any],
) -> Results:
    """Compare each candidate with the baseline, under the first candidate's references and rules.

    Each name is one that `find_results` accepts, with an optional `#MODEL`.
    """
    runs: dict[RunKey, RunRecord] = {}
    records: dict[str, PlanRecord] = {}
    first_runs: dict[str, RunRecord] = {}  # by plan name
    provenance = Provenance()
    for name in candidates:
        source, model = split_run_name(name)
        results = find_results(source, history)
        provenance = results.provenance
        for run in _select_candidates(results, model, source):
            record = _resolve_plan_record(results, run, source, tolerance, rule_overrides)
            records.setdefault(run.plan, record)
            _reject_additional_cases(run, first_runs.setdefault(run.plan, run), source)
            key = RunKey(run.plan, "candidate", run.model)
            runs[key._replace(model=f"{run.model} ({source})") if key in runs else key] = run
    source, model = split_run_name(baseline)
    baseline_results = find_results(source, history)
    for plan in records:
        run = select_saved_run(baseline_results, plan, model, origin=source)
        runs[RunKey(plan, "baseline", run.model)] = run

    execution_plan = ExecutionPlan(records, tuple(runs))
    gates = [spec for spec in execution_plan.gates if spec.is_regression]
    if not gates:
        raise UsageError("The plan sets every `regression` to null. Pass --tolerance.")
    evaluator = GateEvaluator(execution_plan, _rescore_runs(execution_plan, runs, first_runs))
    return build_results(evaluator, evaluator.evaluate_gates(gates), provenance)


def _rescore_runs(
    execution_plan: ExecutionPlan,
    runs: Mapping[RunKey, RunRecord],
    first_runs: Mapping[str, RunRecord],
) -> ResultStore:
    store = ResultStore(runs)
    providers = {
        key: SavedRunProvider(map(convert_to_case_result, run.cases)) for key, run in runs.items()
    }
    plan_cases = {
        plan: list(map(convert_to_case_result, run.cases)) for plan, run in first_runs.items()
    }
    unscored_cases = []
    for key, run in runs.items():
        results, cases = store.runs[key], plan_cases[key.plan]
        results.identity = run.identity
        if key.role == "baseline":
            saved_results = providers[key].saved_results.values()
            active_keys = {case.key for case in cases if case.status != "skipped"}
            results.removed_cases = find_removed_cases(saved_results, active_keys)
        for case in cases:
            if case.status == "scored" or (key.role == "candidate" and case.status == "error"):
                unscored_cases.append(RunCase(key, _remove_scores(case)))
            else:
                results.add_case(case)
    scorers = {
        plan: CaseScorer(record.rules, {case.language for case in plan_cases[plan]})
        for plan, record in execution_plan.records.items()
    }
    for key, result in score_cases(unscored_cases, providers, scorers):
        store.add_case(key, result)
    return store


def _remove_scores(case: CaseResult) -> CaseResult:
    return CaseResult(
        id=case.id,
        category=case.category,
        condition=case.condition,
        index=case.index,
        speaker=case.speaker,
        language=case.language,
        metadata=case.metadata,
        audio=replace(case.audio, sha256=None, decoded_seconds=None),
        reference=case.reference,
        has_alternatives=case.has_alternatives,
        xfail=case.xfail,
        status="error",
    )


def _reject_additional_cases(run: RunRecord, first_run: RunRecord, source: str) -> None:
    """Only the first candidate's cases are compared, so no other candidate may have more."""
    statuses = ("scored", "error")
    keys = {case.key for case in first_run.cases if case.status in statuses}
    if ids := [case.id for case in run.cases if case.key not in keys and case.status in statuses]:
        raise UsageError(
            f"{source} has cases of {run.model} that the first candidate lacks: "
            f"{join_names(ids)}. Compare each candidate separately."
        )


def _select_candidates(results: Results, model: str | None, source: str) -> list[RunRecord]:
    if model:
        plans = dict.fromkeys(run.plan for run in results.runs)
        return [select_saved_run(results, plan, model, origin=source) for plan in plans]
    if not (runs := [run for run in results.runs if run.role == "candidate"]):
        raise UsageError(f"{source} contains no results of a candidate. Pass another run.")
    return runs


def _resolve_plan_record(
    results: Results,
    run: RunRecord,
    source: str,
    tolerance: float | None,
    rule_overrides: Mapping[str, Any],
) -> PlanRecord:
    sizes = dict(Counter(case.group for case in run.cases))
    default = PlanRecord(name=run.plan, sizes=sizes, rules=Rules(normalizer=run.normalizer))
    record = next((plan for plan in results.plans if plan.name == run.plan), default)
    if record.sizes != sizes or not sizes:
        raise UsageError(
            f"{source} has only part of the cases of {run.model} on {run.plan}. "
            "Pass a complete run."
        )
    rules = record.rules
    if ":" in rules.normalizer and "normalizer" not in rule_overrides:
        raise UsageError(
            f"{source} was scored with the custom normalizer {rules.normalizer}, and a results "
            f"file may not run code. To allow it, pass --normalizer {rules.normalizer}"
        )

    def apply_tolerance(thresholds: Thresholds) -> Thresholds:
        return thresholds if tolerance is None else {**thresholds, REGRESSION: tolerance}

    thresholds = {group: apply_tolerance(rules.thresholds.get(group, {})) for group in sizes}
    overall = apply_tolerance(rules.overall)
    rules = replace(rules, thresholds=thresholds, overall=overall, **rule_overrides)
    return replace(record, rules=rules)
