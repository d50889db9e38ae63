"""Runs the execution plan of plan files. Cases are scored and gates evaluated on demand."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from pytest_migo.core.case import Case
from pytest_migo.core.errors import (
    CaseError,
    ModelError,
    UnavailableError,
    UsageError,
    prefix_usage_errors,
)
from pytest_migo.diagnostics.causes import check_causes
from pytest_migo.evaluation.annotation import add_likely_causes, mark_bad_references
from pytest_migo.evaluation.case_scoring import (
    CaseScorer,
    RunCase,
    create_failed_result,
    create_unscored_result,
    score_cases,
)
from pytest_migo.evaluation.execution_plan import ExecutionPlan
from pytest_migo.evaluation.gating import GateEvaluator
from pytest_migo.evaluation.model_inputs import InputTracker
from pytest_migo.evaluation.model_pool import ModelPool
from pytest_migo.evaluation.provenance import create_provenance
from pytest_migo.evaluation.providers import (
    ModelProvider,
    SavedRunProvider,
    TranscriptFileProvider,
    TranscriptProvider,
)
from pytest_migo.evaluation.results_builder import build_results
from pytest_migo.evaluation.run_specs import RunSpec
from pytest_migo.evaluation.shards import hash_plan_audio
from pytest_migo.evaluation.shortened_audio import find_truncation_error
from pytest_migo.gates.gate import GateSpec
from pytest_migo.gates.pairing import find_removed_cases
from pytest_migo.gates.thresholds import is_unavailable_rate_allowed
from pytest_migo.metrics.case_result import CaseKey, CaseResult
from pytest_migo.plan.plan import Plan
from pytest_migo.results.conversion import convert_to_case_result
from pytest_migo.results.schema import GateRecord, Results, RunRecord
from pytest_migo.results.store import ResultStore, RunKey
from pytest_migo.transcription.models import Model


class Evaluator:
    def __init__(
        self, execution_plan: ExecutionPlan, pool: ModelPool, *, is_sharded: bool = False
    ) -> None:
        self.execution_plan = execution_plan
        self.pool = pool
        self.is_sharded = is_sharded
        self._plans = execution_plan.plans
        self._input_tracker = InputTracker()
        # Prefetched cases that need no inference or download. The first request scores them all,
        # and each result enters the store only when it is requested.
        self._ready_cases: dict[tuple[RunKey, CaseKey], Case] = {}
        self._precomputed_results: dict[tuple[RunKey, CaseKey], CaseResult] = {}
        self._unavailable_rates: dict[tuple[RunKey, str], float] = {}
        self.reset_results()

    def reset_results(self) -> None:
        self.store = ResultStore(self.execution_plan.runs)
        self.gate_evaluator = GateEvaluator(self.execution_plan, self.store)

    @cached_property
    def scorers(self) -> Mapping[str, CaseScorer]:
        """By plan name. The first access also checks each plan's optional dependencies."""
        scorers = {}
        for plan in self._plans.values():
            with prefix_usage_errors(str(plan.path)):
                languages = {case.language for case in plan.cases}
                scorers[plan.name] = CaseScorer(plan.rules, languages, plan.path.parent)
                check_causes(plan.causes)
            if any(_needs_download(case, needs_audio=False) for case in plan.cases):
                self.pool.get_downloader(plan).check_preconditions()
        return scorers

    @cached_property
    def _providers(self) -> Mapping[RunKey, TranscriptProvider]:
        """The first access locates the models, and raises every usage error before inference."""
        _ = self.scorers  # an invalid plan must fail before a model is downloaded
        specs = self.execution_plan.run_specs
        return {run: self._create_provider(spec) for run, spec in specs.items()}

    def list_cases(self, plan: str, category: str | None) -> Sequence[Case]:
        return self._plans[plan].cases if category is None else self._groups[plan, category]

    def prefetch_cases(
        self, gates: Iterable[GateSpec], cases: Iterable[tuple[RunKey, Case]] = ()
    ) -> None:
        """Declare that `cases`, and all cases that `gates` read, will be requested."""
        providers = self._providers
        inputs = (pair for spec in gates for pair in self.execution_plan.list_gate_inputs(spec))
        cases_by_run: dict[RunKey, dict[CaseKey, Case]] = defaultdict(dict)
        for run, case in cases:
            cases_by_run[run][case.key] = case
        for run, category in dict.fromkeys(inputs):
            cases_by_run[run] |= {case.key: case for case in self.list_cases(run.plan, category)}
        for run, run_cases in cases_by_run.items():
            provider = providers[run]
            provider.prefetch_cases(run_cases)
            # xdist workers already divide the cases among themselves.
            is_ready = not provider.needs_audio and self.pool.settings.process_count == 1
            for key, case in run_cases.items():
                if _needs_download(case, needs_audio=provider.needs_audio):
                    self.pool.start_download(self._plans[run.plan], case)
                elif is_ready and not self.store.runs[run].get_case(key):
                    self._ready_cases[run, key] = case

    def get_case_result(self, run: RunKey, case: Case) -> CaseResult:
        if (result := self.store.runs[run].get_case(case.key)) is None:
            if (run, case.key) in self._ready_cases:
                self._score_ready_cases()
            result = self._precomputed_results.pop((run, case.key), None)
            result = self._reject_shortened_audio(run, case, result or self._score_case(run, case))
            self.store.add_case(run, result)
        return result

    def evaluate_gate(self, spec: GateSpec) -> list[GateRecord]:
        for run, category in self.execution_plan.list_gate_inputs(spec):
            if not self.gate_evaluator.is_complete(run, category):
                for case in self.list_cases(run.plan, category):
                    self.get_case_result(run, case)
        return self.gate_evaluator.evaluate_gate(spec)

    def can_skip_unavailable(self, run: RunKey, group: str) -> bool:
        """Whether the unavailable cases of `group` are within its `unavailable` threshold."""
        if (run, group) not in self._unavailable_rates:
            cases = [
                case for case in self._groups[run.plan, group] if case.remote and not case.skip
            ]
            unavailable_count = sum(self._is_unavailable(run, case) for case in cases)
            self._unavailable_rates[run, group] = unavailable_count / len(cases)
        rules = self._plans[run.plan].rules
        return is_unavailable_rate_allowed(rules, group, self._unavailable_rates[run, group])

    def evaluate_all_gates(self) -> Results:
        specs = self.execution_plan.gates
        self.prefetch_cases(specs)
        return self.build_results([gate for spec in specs for gate in self.evaluate_gate(spec)])

    def build_results(
        self,
        gates: Sequence[GateRecord],
        *,
        has_failed: bool = False,
        shard: tuple[int, int] | None = None,
    ) -> Results:
        settings, plans = self.pool.settings, list(self._plans.values())
        baseline_digests: dict[str, str] = {}
        for spec in self.execution_plan.run_specs.values():
            baseline_digests |= spec.baseline_digests
        provenance = create_provenance(settings.run_id, plans[0].path.parent, baseline_digests)
        if shard:
            provenance = replace(provenance, audio=hash_plan_audio(plans, settings.cache))
        mark_bad_references(self.store)
        add_likely_causes(self.store, self._plans, settings.cache)
        return build_results(
            self.gate_evaluator, gates, provenance, has_failed=has_failed, shard=shard
        )

    @cached_property
    def _groups(self) -> dict[tuple[str, str], list[Case]]:
        """By plan name and group."""
        groups = defaultdict(list)
        for plan in self._plans.values():
            for case in plan.cases:
                groups[plan.name, case.group].append(case)
        return dict(groups)

    @cached_property
    def _case_indices(self) -> dict[str, dict[CaseKey, int]]:
        return {
            name: {case.key: index for index, case in enumerate(plan.cases)}
            for name, plan in self._plans.items()
        }

    def _create_provider(self, spec: RunSpec) -> TranscriptProvider:
        plan, results = self._plans[spec.key.plan], self.store.runs[spec.key]
        if isinstance(spec.source, RunRecord):
            saved_results = list(map(convert_to_case_result, spec.source.cases))
            results.identity = spec.source.identity
            active_keys = {case.key for case in plan.cases if not case.skip}
            results.removed_cases = find_removed_cases(saved_results, active_keys)
            return SavedRunProvider(saved_results)
        pooled_model = self.pool.locate_model(spec.entry, spec.source)
        model = pooled_model.model
        results.identity = model.identity
        if not model.needs_audio:
            return TranscriptFileProvider(lambda: model.match_saved_transcripts(plan.cases))
        self._check_model_support(plan, model)
        return ModelProvider(self.pool, pooled_model, plan)

    def _check_model_support(self, plan: Plan, model: Model) -> None:
        cases = [case for case in plan.cases if not case.skip]
        if cases and not any(case.audio or case.remote for case in cases):
            raise UsageError(
                f"{cases[0].origin}: no case has audio, which the model {model.name} requires. "
                "Add it, or gate saved output with transcripts:FILE."
            )
        first_case_by_language = {
            None if case.detect_language else case.language: case for case in reversed(cases)
        }
        for language, case in first_case_by_language.items():
            with prefix_usage_errors(case.origin):
                model.check_language(language)
        if any(case.remote for case in cases):
            self.pool.get_downloader(plan).check_preconditions()

    def _score_ready_cases(self) -> None:
        ready_cases, self._ready_cases = self._ready_cases, {}
        unscored_cases = (
            RunCase(run, create_unscored_result(case, self._case_indices[run.plan][key]))
            for (run, key), case in ready_cases.items()
        )
        for run, result in score_cases(unscored_cases, self._providers, self.scorers):
            self._precomputed_results[run, result.key] = result

    def _score_case(self, run: RunKey, case: Case) -> CaseResult:
        index = self._case_indices[run.plan][case.key]
        if case.skip:
            return create_unscored_result(case, index)
        try:
            unscored_result = create_unscored_result(self._download_case(run, case), index)
            transcription = self._providers[run].get_transcription(case.key)
        except (CaseError, ModelError) as error:
            if isinstance(error, ModelError):
                self.store.add_problem(str(error))
            return create_failed_result(create_unscored_result(case, index), error)
        if self.is_sharded:
            directory = self.execution_plan.run_specs[run].entry.directory
            for path, digest in self._input_tracker.iterate_new_digests(
                run, transcription.input_digests, directory
            ):
                self.store.add_input_digest(run, path, digest)
        return self.scorers[run.plan].score_case(unscored_result, transcription)

    def _reject_shortened_audio(self, run: RunKey, case: Case, result: CaseResult) -> CaseResult:
        baseline = self.execution_plan.baselines.get(run.plan)
        provider = self._providers[baseline] if baseline and result.status == "scored" else None
        if (
            isinstance(provider, SavedRunProvider)
            and (saved_result := provider.saved_results.get(case.key))
            and (error := find_truncation_error(result.audio, saved_audio=saved_result.audio))
        ):
            return create_failed_result(create_unscored_result(case, result.index), error)
        return result

    def _download_case(self, run: RunKey, case: Case) -> Case:
        if _needs_download(case, needs_audio=self._providers[run].needs_audio):
            return self.pool.download_case(self._plans[run.plan], case)
        return case

    def _is_unavailable(self, run: RunKey, case: Case) -> bool:
        try:
            self._download_case(run, case)
        except CaseError as error:
            return isinstance(error, UnavailableError)
        return False


def _needs_download(case: Case, *, needs_audio: bool) -> bool:
    return bool(case.remote) and not case.skip and (needs_audio or case.reference is None)
