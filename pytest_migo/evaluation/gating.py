"""Applies the gate functions to the cases in a store, and adds the reasons."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytest_migo.evaluation.execution_plan import ExecutionPlan, get_candidate_key
from pytest_migo.gates.baseline import BaselineComparison, RegressionResult, compare_with_baseline
from pytest_migo.gates.gate import GateSpec, ThresholdResult
from pytest_migo.gates.thresholds import evaluate_thresholds
from pytest_migo.metrics.registry import METRICS, REGRESSION
from pytest_migo.reports.failures import (
    format_inconclusive_skip,
    format_regression_failure,
    format_threshold_failure,
)
from pytest_migo.reports.reasons import describe_regression_gate, describe_threshold
from pytest_migo.results.schema import GateRecord, GateStatus
from pytest_migo.results.store import ResultStore, RunKey


class GateMessages(NamedTuple):
    failure: str | None = None
    skip: str | None = None  # a skip is the only JUnit outcome that neither passes nor blocks


class GateEvaluator:
    """It reads the store and never writes to it."""

    def __init__(self, execution_plan: ExecutionPlan, store: ResultStore) -> None:
        self.execution_plan = execution_plan
        self.store = store
        self._comparisons: dict[RunKey, BaselineComparison] = {}

    def is_complete(self, run: RunKey, category: str | None = None) -> bool:
        """Whether the store has every case of `category`, or of the plan, for `run`."""
        sizes, results = self.execution_plan.records[run.plan].sizes, self.store.runs[run]
        groups = sizes if category is None else [category]
        return all(results.count_cases(group) == sizes[group] for group in groups)

    def evaluate_gate(self, spec: GateSpec) -> list[GateRecord]:
        """One record for each metric of `spec`."""
        for run, category in self.execution_plan.list_gate_inputs(spec):
            if not self.is_complete(run, category):
                raise RuntimeError(f"Cannot evaluate {spec}: cases of {run} are missing.")
        limits = self.execution_plan.get_limits(spec)
        if spec.is_regression:
            result = self._get_regression_result(spec)
            status: GateStatus = "failed" if result.failure else "passed"
            value, reason = result.comparison.deciding_delta, describe_regression_gate(result)
            return [_create_record(spec, REGRESSION, limits[REGRESSION], status, value, reason)]
        cases = self.store.runs[get_candidate_key(spec)].list_cases(spec.category)
        results = evaluate_thresholds(limits, cases, self.execution_plan.records[spec.plan].rules)
        return [create_threshold_record(spec, result) for result in results]

    def evaluate_gates(self, specs: Iterable[GateSpec]) -> list[GateRecord]:
        return [record for spec in specs for record in self.evaluate_gate(spec)]

    def list_stored_gates(self, specs: Iterable[GateSpec]) -> list[GateRecord]:
        """The stored records of `specs`, with the status `not_run` where there is none."""
        return [
            self.store.get_gate(spec, metric) or _create_record(spec, metric, limit, "not_run")
            for spec in specs
            for metric, limit in self.execution_plan.get_limits(spec).items()
        ]

    def get_baseline_comparison(self, candidate: RunKey) -> BaselineComparison:
        """`candidate` and its baseline must be complete, since the result is cached."""
        if candidate not in self._comparisons:
            baseline = self.execution_plan.baselines[candidate.plan]
            baseline_results = self.store.runs[baseline]
            self._comparisons[candidate] = compare_with_baseline(
                self.store.runs[candidate].list_cases(),
                self.execution_plan.records[candidate.plan].rules,
                baseline=baseline.model,
                baseline_cases={case.key: case for case in baseline_results.list_cases()},
                removed_cases=baseline_results.removed_cases,
            )
        return self._comparisons[candidate]

    def format_messages(self, spec: GateSpec, records: Sequence[GateRecord]) -> GateMessages:
        """The failure or skip message of the test item whose gates are `records`."""
        failed_gates = [record for record in records if record.status == "failed"]
        problems = self.store.problems
        if spec.is_regression:
            result = self._get_regression_result(spec)
            if failed_gates:
                return GateMessages(format_regression_failure(spec, result, problems))
            return GateMessages(skip=format_inconclusive_skip(spec, result))
        if not failed_gates:
            return GateMessages()
        cases = self.store.runs[get_candidate_key(spec)].list_cases(spec.category)
        metrics = [METRICS.get(gate.metric) for gate in failed_gates]
        if all(metric and metric.is_limit_per_case for metric in metrics):
            cases = [case for case in cases if not (case.xfail and case.status == "scored")]
        rules = self.execution_plan.records[spec.plan].rules
        return GateMessages(format_threshold_failure(spec, failed_gates, cases, rules, problems))

    def _get_regression_result(self, spec: GateSpec) -> RegressionResult:
        return self.get_baseline_comparison(get_candidate_key(spec)).results[spec.category]


def create_threshold_record(spec: GateSpec, result: ThresholdResult) -> GateRecord:
    status: GateStatus = "failed" if result.failure else "passed"
    reason = describe_threshold(result)
    return _create_record(spec, result.metric, result.limit, status, result.value, reason)


def _create_record(
    spec: GateSpec,
    metric: str,
    limit: float,
    status: GateStatus,
    value: float | None = None,
    reason: str = "",
) -> GateRecord:
    return GateRecord(
        plan=spec.plan,
        model=spec.model,
        category=spec.category,
        metric=metric,
        value=value,
        limit=limit,
        status=status,
        reason=reason,
    )
