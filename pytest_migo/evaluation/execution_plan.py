"""The runs and gates of one evaluation, fixed before any case is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_migo.core.errors import UsageError
from pytest_migo.gates.gate import GateSpec
from pytest_migo.plan.plan import ModelEntry, Plan
from pytest_migo.results.schema import PlanRecord
from pytest_migo.results.store import RunKey

if TYPE_CHECKING:
    from pytest_migo.evaluation.run_specs import RunSpec


@dataclass(frozen=True)
class ExecutionPlan:
    records: Mapping[str, PlanRecord]  # by plan name
    runs: tuple[RunKey, ...]
    # These two are empty in `migo score`, `compare` and `merge`, which read no plan file.
    plans: Mapping[str, Plan] = field(default_factory=dict)
    run_specs: Mapping[RunKey, "RunSpec"] = field(default_factory=dict)

    @cached_property
    def candidates(self) -> tuple[RunKey, ...]:
        return tuple(run for run in self.runs if run.role == "candidate")

    @cached_property
    def baselines(self) -> Mapping[str, RunKey]:
        """By plan name."""
        return {run.plan: run for run in self.runs if run.role == "baseline"}

    @cached_property
    def gates(self) -> tuple[GateSpec, ...]:
        """Every gate that must be evaluated for the run to pass."""
        specs = (
            GateSpec(run.plan, run.model, category, is_regression)
            for run in self.candidates
            for is_regression in ((False, True) if run.plan in self.baselines else (False,))
            for category in (*self.records[run.plan].rules.thresholds, None)
        )
        return tuple(spec for spec in specs if self.get_limits(spec))

    def get_limits(self, spec: GateSpec) -> dict[str, float]:
        return spec.get_limits(self.records[spec.plan].rules)

    def list_gate_inputs(self, spec: GateSpec) -> list[tuple[RunKey, str | None]]:
        """The runs that a gate reads, each with the category it reads, or None for all."""
        if spec.is_regression:
            # All regression gates of a plan share one family-wise error rate.
            return [(get_candidate_key(spec), None), (self.baselines[spec.plan], None)]
        return [(get_candidate_key(spec), spec.category)]


def get_candidate_key(spec: GateSpec) -> RunKey:
    return RunKey(spec.plan, "candidate", spec.model)


def build_execution_plan(
    plans: Sequence[Plan],
    *,
    models: Sequence[ModelEntry],
    baseline: ModelEntry | None,
    report_paths: Sequence[Path] = (),
) -> ExecutionPlan:
    """`report_paths` are the files that the run will replace, which cannot be its baseline."""
    # These modules import pydantic and the model specs, which `migo score` does not need.
    from pytest_migo.evaluation.provenance import create_plan_record
    from pytest_migo.evaluation.run_specs import resolve_run_specs

    plans_by_name: dict[str, Plan] = {}
    for plan in plans:
        if (duplicate := plans_by_name.setdefault(plan.name, plan)) is not plan:
            raise UsageError(
                f"{duplicate.path} and {plan.path} are both named '{plan.name}'. "
                "Set a different `name` in one of them."
            )
    run_specs = {
        spec.key: spec
        for plan in plans
        for spec in resolve_run_specs(plan, models, baseline, report_paths)
    }
    records = {plan.name: create_plan_record(plan) for plan in plans}
    return ExecutionPlan(records, tuple(run_specs), plans_by_name, run_specs)
