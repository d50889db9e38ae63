"""Holds the case results, gate results and errors of a run in progress."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_migo.gates.gate import GateSpec
from pytest_migo.metrics.case_result import CaseKey, CaseResult
from pytest_migo.results.schema import GateRecord, Role


class RunKey(NamedTuple):
    plan: str
    role: Role
    model: str


class GateKey(NamedTuple):
    plan: str
    model: str
    category: str | None
    metric: str


@dataclass
class RunResults:
    """The results of one model on one plan."""

    identity: Mapping[str, Any] = field(default_factory=dict)
    removed_cases: tuple[CaseKey, ...] = ()  # as in `RunRecord`
    input_digests: dict[str, tuple[str | None, ...]] = field(default_factory=dict)  # likewise
    _cases_by_group: dict[str, dict[str, CaseResult]] = field(default_factory=dict)

    def add_case(self, case: CaseResult) -> None:
        self._cases_by_group.setdefault(case.group, {})[case.id] = case

    def get_case(self, key: CaseKey) -> CaseResult | None:
        group, case_id = key
        return self._cases_by_group.get(group, {}).get(case_id)

    def count_cases(self, group: str) -> int:
        return len(self._cases_by_group.get(group, ()))

    def list_cases(self, group: str | None = None) -> list[CaseResult]:
        """The cases of `group`, or of all groups, in the plan's order."""
        groups = self._cases_by_group if group is None else [group]
        cases = (case for name in groups for case in self._cases_by_group.get(name, {}).values())
        return sorted(cases, key=lambda case: case.index)


@dataclass
class ResultUpdate:
    """Additions to a store. An xdist worker sends them to the controller."""

    cases: list[tuple[RunKey, CaseResult]] = field(default_factory=list)
    gates: list[GateRecord] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    input_digests: list[tuple[RunKey, str, str | None]] = field(default_factory=list)


class ResultStore:
    def __init__(self, run_keys: Iterable[RunKey]) -> None:
        self.runs = {key: RunResults() for key in run_keys}
        self.problems: list[str] = []
        self._gates: dict[GateKey, GateRecord] = {}
        self._update = ResultUpdate()

    def add_case(self, run: RunKey, case: CaseResult) -> None:
        self.runs[run].add_case(case)
        self._update.cases.append((run, case))

    def add_gates(self, gates: Iterable[GateRecord]) -> None:
        for gate in gates:
            self._gates[GateKey(gate.plan, gate.model, gate.category, gate.metric)] = gate
            self._update.gates.append(gate)

    def add_problem(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            self._update.problems.append(problem)

    def add_input_digest(self, run: RunKey, path: str, digest: str | None) -> None:
        digests = self.runs[run].input_digests
        if digest not in digests.get(path, ()):
            digests[path] = (*digests.get(path, ()), digest)
            self._update.input_digests.append((run, path, digest))

    def get_gate(self, spec: GateSpec, metric: str) -> GateRecord | None:
        return self._gates.get(GateKey(spec.plan, spec.model, spec.category, metric))

    def pop_update(self) -> ResultUpdate | None:
        """The additions since the previous call, if there are any."""
        if not any(vars(self._update).values()):
            return None
        update, self._update = self._update, ResultUpdate()
        return update

    def apply_update(self, update: ResultUpdate) -> None:
        for run, case in update.cases:
            self.add_case(run, case)
        self.add_gates(update.gates)
        for problem in update.problems:
            self.add_problem(problem)
        for run, path, digest in update.input_digests:
            self.add_input_digest(run, path, digest)
