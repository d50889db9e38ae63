"""Runs the task of each test item, and returns its failure or skip message."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError
from pytest_migo.evaluation.evaluator import Evaluator
from pytest_migo.evaluation.gating import create_threshold_record
from pytest_migo.gates.gate import GateSpec
from pytest_migo.gates.thresholds import detect_early_failure, find_case_violation
from pytest_migo.metrics.case_result import CaseKey, CaseResult
from pytest_migo.metrics.registry import METRICS, UNSCORED
from pytest_migo.reports.failures import format_case_failure
from pytest_migo.reports.reasons import describe_case_violation
from pytest_migo.results.store import RunKey


class CaseTask(NamedTuple):
    run: RunKey
    case: Case

    @property
    def item_name(self) -> tuple[str, str]:
        return "case", f"{self.run.model}/{self.case.group}/{self.case.id}"


class ShardTask(NamedTuple):
    """Scores a shard's cases under the baseline, which has no case items."""

    shard: tuple[int, int]
    baseline: RunKey | None
    cases: Sequence[Case]

    @property
    def item_name(self) -> tuple[str, str]:
        return "shard", "{}-of-{}".format(*self.shard)

    @property
    def case_tasks(self) -> list[CaseTask]:
        return [CaseTask(self.baseline, case) for case in self.cases] if self.baseline else []


Task = CaseTask | GateSpec | ShardTask


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    failure: str | None = None
    skip: str | None = None
    xfail: str | None = None  # the reason why `failure` is expected
    properties: Sequence[tuple[str, object]] = ()  # for JUnit


@dataclass
class TaskRunner:
    evaluator: Evaluator
    # The selected gates that stop the run as soon as their failure is certain.
    fail_fast_gates: Collection[GateSpec] = ()
    _error_counts: Counter[tuple[GateSpec, str]] = field(default_factory=Counter)  # by metric
    _word_counts: dict[GateSpec, int] = field(default_factory=dict)
    _counted_cases: set[tuple[RunKey, CaseKey]] = field(default_factory=set)
    _reported_problems: set[str] = field(default_factory=set)

    def prefetch_tasks(self, tasks: Sequence[Task]) -> None:
        """Locate the models, and queue every case that `tasks` will request."""
        case_tasks = [task for task in tasks if isinstance(task, CaseTask)]
        for task in tasks:
            if isinstance(task, ShardTask):
                case_tasks += task.case_tasks
        gates = [task for task in tasks if isinstance(task, GateSpec)]
        self.evaluator.prefetch_cases(gates, case_tasks)

    def run_task(self, task: Task) -> Outcome:
        if isinstance(task, CaseTask):
            return self._run_case(*task)
        if isinstance(task, GateSpec):
            return self._run_gate(task)
        for run, case in task.case_tasks:
            self.evaluator.get_case_result(run, case)
        return Outcome()

    def _run_case(self, run: RunKey, case: Case) -> Outcome:
        evaluator = self.evaluator
        result = evaluator.get_case_result(run, case)
        if result.status == "scored":
            return self._check_scored_case(run, result)
        problem = result.problem or ""
        if result.status == "skipped" or (
            result.status == "unavailable"
            and (evaluator.is_sharded or evaluator.can_skip_unavailable(run, case.group))
        ):
            return Outcome(skip=problem)
        if problem in evaluator.store.problems:
            if problem in self._reported_problems:
                return Outcome(skip=f"{run.model} could not run")
            self._reported_problems.add(problem)
        return Outcome(failure=format_case_failure(run.model, result, problem))

    def _check_scored_case(self, run: RunKey, result: CaseResult) -> Outcome:
        counts = result.counts
        properties = [("wer", counts.wer), ("errors", counts.errors), ("words", counts.words)]
        violation = find_case_violation(
            result, self.evaluator.execution_plan.records[run.plan].rules
        )
        if not violation or result.xfail:
            gate_failure = self._check_fail_fast(run, result)
            if gate_failure or not violation:
                return Outcome(failure=gate_failure, properties=properties)
        failure = format_case_failure(run.model, result, describe_case_violation(violation))
        return Outcome(failure=failure, xfail=result.xfail, properties=properties)

    def _run_gate(self, spec: GateSpec) -> Outcome:
        gates = self.evaluator.evaluate_gate(spec)
        self.evaluator.store.add_gates(gates)
        properties: list[tuple[str, object]] = [("model", spec.model), ("category", spec.category)]
        for gate in gates:
            properties.append((gate.metric, gate.value))
            if gate.metric != UNSCORED:
                properties.append((f"{gate.metric}_limit", gate.limit))
        messages = self.evaluator.gate_evaluator.format_messages(spec, gates)
        return Outcome(failure=messages.failure, skip=messages.skip, properties=properties)

    def _check_fail_fast(self, run: RunKey, result: CaseResult) -> str | None:
        """The failure message of a fail-fast gate that can no longer pass after `result`."""
        if not self.fail_fast_gates or (run, result.key) in self._counted_cases:
            return None
        self._counted_cases.add((run, result.key))
        for category in (result.group, None):
            spec = GateSpec(run.plan, run.model, category)
            if spec not in self.fail_fast_gates:
                continue
            for name, limit in self.evaluator.execution_plan.get_limits(spec).items():
                if not ((metric := METRICS.get(name)) and metric.counts_word_errors):
                    continue
                self._error_counts[spec, name] += metric.get_error_ratio(result).numerator
                if spec not in self._word_counts:
                    self._word_counts[spec] = self._count_reference_words(spec)
                if failure := detect_early_failure(
                    metric,
                    limit,
                    error_count=self._error_counts[spec, name],
                    word_count=self._word_counts[spec],
                ):
                    gates = [create_threshold_record(spec, failure)]
                    self.evaluator.store.add_gates(gates)
                    return self.evaluator.gate_evaluator.format_messages(spec, gates).failure
        return None

    def _count_reference_words(self, spec: GateSpec) -> int:
        """0 if the count depends on a download or on the model's output."""
        scorer = self.evaluator.scorers[spec.plan].text_scorer
        word_count = 0
        for case in self.evaluator.list_cases(spec.plan, spec.category):
            if case.skip:
                continue
            if case.reference_text is None or case.alternatives or case.language is None:
                return 0
            try:
                word_count += len(scorer.normalize_words(case.reference_text, case.language))
            except CaseError:
                continue  # that case fails the gate in any event
        return word_count
