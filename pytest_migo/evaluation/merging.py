"""`migo merge`: evaluates the gates of a run on the results of all its shards."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_migo.core.errors import UsageError
from pytest_migo.evaluation.annotation import mark_bad_references
from pytest_migo.evaluation.execution_plan import ExecutionPlan
from pytest_migo.evaluation.gating import GateEvaluator
from pytest_migo.evaluation.provenance import hash_path_names
from pytest_migo.evaluation.results_builder import build_results
from pytest_migo.evaluation.run_specs import OverwrittenBaselineError
from pytest_migo.metrics.registry import METRICS, REGRESSION
from pytest_migo.reports.formatting import join_names
from pytest_migo.reports.junit import JunitCase
from pytest_migo.results.conversion import convert_to_case_result
from pytest_migo.results.files import read_results
from pytest_migo.results.package_versions import find_version_differences
from pytest_migo.results.schema import Results, RunRecord
from pytest_migo.results.store import ResultStore, RunKey


def merge_shards(shards: Sequence[Results]) -> tuple[Results, list[JunitCase]]:
    """The results of the entire run, and a JUnit test case for each gate item."""
    first_shard = shards[0]
    execution_plan = ExecutionPlan(
        {plan.name: plan for plan in first_shard.plans}, tuple(map(_get_run_key, first_shard.runs))
    )
    store = ResultStore(execution_plan.runs)
    for shard in shards:
        for problem in shard.problems:
            store.add_problem(problem)
        for run in shard.runs:
            results = store.runs[_get_run_key(run)]
            results.identity, results.removed_cases = run.identity, run.removed_cases
            # A shard whose tests used `migo_results` also has the cases of other shards.
            for record in run.cases:
                results.add_case(convert_to_case_result(record))
    evaluator = GateEvaluator(execution_plan, store)
    for key in execution_plan.runs:
        if not evaluator.is_complete(key):
            raise UsageError(
                f"The shards lack cases of {key.model} on {key.plan}. Run each shard completely, "
                "without -k or -x, on the same audio files."
            )
    mark_bad_references(store)
    gates, junit_cases = [], []
    for spec in execution_plan.gates:
        records = evaluator.evaluate_gate(spec)
        gates += records
        name = "{}[{}]".format(*spec.item_name)
        junit_cases.append(JunitCase(spec.plan, name, *evaluator.format_messages(spec, records)))
    has_failed = any(shard.passed is False for shard in shards)
    merged = build_results(evaluator, gates, first_shard.provenance, has_failed=has_failed)
    return merged, junit_cases


def read_shards(paths: Sequence[Path], report_paths: Sequence[Path]) -> list[Results]:
    """All shards of one run, in order. `report_paths` are the files that the merge replaces."""
    shards: dict[tuple[int, int], tuple[Path, Results]] = {}
    for path in paths:
        results = read_results(path)
        if results.shard is None:
            raise UsageError(f"{path} is not a shard. Create shards with `--migo-shard I/N`.")
        if not _is_consistent(results):
            raise UsageError(
                f"{path} is damaged: its `plans` and `runs` are inconsistent. Run the shard again."
            )
        for report_path in report_paths:
            if results.provenance.baselines.keys() & hash_path_names(report_path):
                raise OverwrittenBaselineError(
                    f"The reports would overwrite {report_path}, which is the baseline of {path}, "
                    "so a retry would compare the model with itself. Pass another --report."
                )
        if results.shard in shards:
            index, count = results.shard
            raise UsageError(
                f"Shard {index}/{count} is repeated: {shards[results.shard][0]} and {path}."
            )
        shards[results.shard] = path, results
        _check_same_run(*next(iter(shards.values())), path, results)
    count = next(iter(shards))[1]
    if missing := [f"{i}/{count}" for i in range(1, count + 1) if (i, count) not in shards]:
        raise UsageError(f"Shards are missing: {join_names(missing)}.")
    _check_model_inputs(shards.values())
    return [shards[shard][1] for shard in sorted(shards)]


def _check_model_inputs(shards: Iterable[tuple[Path, Results]]) -> None:
    """Reject a model that read two versions of a file, within a shard or between shards."""
    first_reads: dict[tuple[RunKey, str], tuple[Path, str | None]] = {}
    for path, shard in shards:
        for run in shard.runs:
            reads = ((name, d) for name, digests in run.input_digests.items() for d in digests)
            for name, digest in reads:
                first_path, first_digest = first_reads.setdefault(
                    (_get_run_key(run), name), (path, digest)
                )
                if digest != first_digest:
                    paths = path if path == first_path else f"{first_path} and {path}"
                    raise UsageError(
                        f"The model {run.model} read different versions of {name} in {paths}. "
                        "Run all shards on the same files."
                    )


def _is_consistent(shard: Results) -> bool:
    sizes = {plan.name: plan.sizes for plan in shard.plans}
    gated_plans = {run.plan for run in shard.runs if run.role == "candidate"}
    return (
        bool(gated_plans)
        and gated_plans == sizes.keys() == {run.plan for run in shard.runs}
        and all(
            plan.sizes and plan.sizes.keys() == plan.rules.thresholds.keys() for plan in shard.plans
        )
        and all(
            thresholds.keys() <= {REGRESSION, *METRICS}
            for plan in shard.plans
            for thresholds in (plan.rules.overall, *plan.rules.thresholds.values())
        )
        and all(case.group in sizes[run.plan] for run in shard.runs for case in run.cases)
    )


def _check_same_run(first_path: Path, first_shard: Results, path: Path, shard: Results) -> None:
    expected, actual = _get_run_properties(first_shard), _get_run_properties(shard)
    name = next((name for name in expected if expected[name] != actual[name]), None)
    if name is None:
        return
    message = f"{path} is from another run: it differs from {first_path} in its {name}."
    digests = {_get_run_key(run): run.identity.get("dependencies_digest") for run in shard.runs}
    for run in first_shard.runs if name == "models" else ():
        digest = run.identity.get("dependencies_digest")
        if digest and digests.get(_get_run_key(run)) not in (None, digest):
            raise UsageError(
                f"{message} The files of the model {run.model} changed between the two shards "
                "(`dependencies_digest` differs). Run all shards on the same files."
            )
        identities = [r.identity for r in shard.runs if _get_run_key(r) == _get_run_key(run)]
        for package, versions in find_version_differences([run.identity, *identities]).items():
            raise UsageError(
                f"{message} The model {run.model} ran with {package} {versions[0]} and "
                f"{versions[1]}. Pin the versions of its packages."
            )
    raise UsageError(message)


def _get_run_properties(shard: Results) -> dict[str, object]:
    """The values that all shards of one run have in common."""
    return {
        "number of shards": shard.shard and shard.shard[1],
        "plans": {plan.name: plan.digest for plan in shard.plans},
        "models": {_get_run_key(run): run.identity for run in shard.runs},
        "saved baseline": set(shard.provenance.baselines.values()),
        "audio": shard.provenance.audio,
        "commit": shard.provenance.commit,
        "version of pytest-migo": shard.provenance.versions.get("pytest-migo"),
    }


def _get_run_key(run: RunRecord) -> RunKey:
    return RunKey(run.plan, run.role, run.model)
