"""The headline and notices of every report. They never contain transcript text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from pytest_migo.gates.gate import GateSpec
from pytest_migo.metrics.registry import METRICS, REGRESSION, UNSCORED
from pytest_migo.reports.formatting import format_count, format_percent, join_names
from pytest_migo.reports.outliers import find_outliers
from pytest_migo.results.schema import ComparisonRecord, GateRecord, Results, RunRecord

OVERALL = "overall"
_MAX_INCONCLUSIVE_REASONS = 3
_MAX_NAMED_OUTLIERS = 5


def format_run_title(run: RunRecord) -> str:
    return run.model if run.role == "candidate" else f"{run.model} (baseline)"


def format_category(category: str | None) -> str:
    return OVERALL if category is None else category


def format_gate_scope(gate: GateRecord | GateSpec | ComparisonRecord) -> str:
    """The model and category, such as `tiny in phone` or `tiny overall`."""
    return f"{gate.model} {_format_categories([gate.category])}"


def list_failed_gates(results: Results) -> list[GateRecord]:
    return [gate for gate in results.gates if gate.status == "failed"]


def format_headline(results: Results) -> str:
    """The verdict of the run, on one line."""
    if results.passed is False:
        if list_failed_gates(results):
            return f"FAILED: {'; '.join(_describe_failed_gates(results))}."
        if results.problems:
            return "FAILED: an error occurred during the run."
        return "FAILED: some cases failed, and their gates did not run."
    if results.shard:
        index, count = results.shard
        return (
            f"INCOMPLETE: shard {index}/{count} evaluates no gates. "
            "Run `migo merge` on all shards to evaluate them."
        )
    if results.passed is None:
        return "INCOMPLETE: some gates did not run."
    statuses = [gate.status for gate in results.gates if _is_model_gate(gate)]
    if not statuses:
        return "PASSED without gates: no case failed, but no threshold is configured."
    headline = f"PASSED: {format_count(statuses.count('passed'), 'gate')} passed"
    if inconclusive := _list_inconclusive_comparisons(results):
        headline += f", with {format_count(len(inconclusive), 'inconclusive comparison')}"
    return f"{headline}."


def list_notices(results: Results) -> list[str]:
    """The limitations of the verdict, and warnings about the data."""
    return [
        *_describe_missing_gates(results),
        *_describe_inconclusive_comparisons(results),
        *_describe_outliers(results),
        *_describe_data_warnings(results),
    ]


def _describe_failed_gates(results: Results) -> Iterator[str]:
    """One clause for each set of models that fail for the same causes in the same categories."""
    failed_gates = list_failed_gates(results)
    regressions = {
        (comparison.plan, comparison.model, comparison.category): comparison
        for comparison in results.comparisons
        if comparison.verdict == "worse"
    }
    unscored_scopes = {
        (gate.plan, gate.model, gate.category) for gate in failed_gates if gate.metric == UNSCORED
    }
    causes_by_model: dict[str, dict[str, list[str | None]]] = defaultdict(dict)
    for gate in failed_gates:
        scope = gate.plan, gate.model, gate.category
        if gate.metric == REGRESSION and scope in regressions:
            deciding = regressions[scope].deciding_comparison
            suffix = "" if deciding is regressions[scope] else " (the baseline's reference point)"
            cause = f"is worse than {deciding.baseline}{suffix}"
        elif scope in unscored_scopes:
            cause = "has unscored cases"
        elif gate.metric == REGRESSION:
            cause = "has no conclusive comparison with the baseline"
        else:
            cause = "violates a threshold"
        causes_by_model[gate.model].setdefault(cause, []).append(gate.category)
    models_by_clause = defaultdict(list)
    for model, causes in causes_by_model.items():
        clauses = (f"{cause} {_format_categories(names)}" for cause, names in causes.items())
        models_by_clause[", and ".join(clauses)].append(model)
    for clause, models in models_by_clause.items():
        subject = models[0] if len(models) == 1 else f"each of {join_names(models)}"
        yield f"{subject} {clause}"


def _format_categories(categories: Collection[str | None]) -> str:
    names = [name for name in categories if name is not None]
    parts = [OVERALL] * (None in categories) + [f"in {join_names(names)}"] * bool(names)
    return " and ".join(parts)


def _describe_missing_gates(results: Results) -> Iterator[str]:
    scopes = [
        format_gate_scope(gate) + (" (regression)" if gate.metric == REGRESSION else "")
        for gate in results.gates
        if gate.status == "not_run"
    ]
    if scopes and not results.shard:
        yield f"Gates that did not run: {join_names(scopes)}."
    for plan in results.plans:
        gated_categories = {
            gate.category
            for gate in results.gates
            if gate.plan == plan.name and _is_model_gate(gate)
        }
        ungated_categories = [name for name in plan.sizes if name not in gated_categories]
        if not gated_categories:
            yield (
                f"Plan '{plan.name}' has no threshold, so any WER passes. "
                "Add one under `thresholds`, such as `wer: 10%`."
            )
        elif ungated_categories and None not in gated_categories:
            yield (
                f"Plan '{plan.name}' has no threshold for these categories: "
                f"{join_names(ungated_categories)}."
            )


def _list_inconclusive_comparisons(results: Results) -> list[ComparisonRecord]:
    return [record for record in results.comparisons if record.verdict == "inconclusive"]


def _describe_inconclusive_comparisons(results: Results) -> Iterator[str]:
    inconclusive = _list_inconclusive_comparisons(results)
    if len(inconclusive) <= _MAX_INCONCLUSIVE_REASONS:
        for comparison in inconclusive:
            yield f"Inconclusive for {format_gate_scope(comparison)}: {comparison.reason}"
        return
    scopes = "; ".join(_format_inconclusive_scopes(results.comparisons))
    yield f"Inconclusive, so a regression is not ruled out: {scopes}."
    for comparison in inconclusive:
        if comparison.category is None and comparison.collapsed_recordings:
            yield (
                f"Recordings on which {comparison.model} collapsed (at least twice the "
                f"baseline's errors): {join_names(comparison.collapsed_recordings)}."
            )


def _format_inconclusive_scopes(comparisons: Iterable[ComparisonRecord]) -> Iterator[str]:
    """For each model, its inconclusive categories, or the others if that list is much shorter."""
    verdicts_by_model = defaultdict(list)
    for comparison in comparisons:
        verdicts_by_model[comparison.model].append((comparison.category, comparison.verdict))
    for model, verdicts in verdicts_by_model.items():
        inconclusive = [name for name, verdict in verdicts if verdict == "inconclusive"]
        conclusive = [
            name for name, verdict in verdicts if name is not None and verdict != "inconclusive"
        ]
        if len(inconclusive) > len(conclusive) + _MAX_INCONCLUSIVE_REASONS:
            prefix = f"{OVERALL} and " if None in inconclusive else ""
            suffix = f" except {join_names(conclusive)}" if conclusive else ""
            yield f"{model} {prefix}in every category{suffix}"
        elif inconclusive:
            yield f"{model} {_format_categories(inconclusive)}"


def _describe_outliers(results: Results) -> Iterator[str]:
    for run in results.runs:
        if results.shard or not (outliers := find_outliers(run.cases)):
            continue
        names = [f"{case.group}/{case.id}" for case in outliers.cases]
        verb, pronoun = ("contains", "it") if len(names) == 1 else ("contain", "them")
        yield (
            f"Outliers for {format_run_title(run)} in plan '{run.plan}': {len(names):,} of "
            f"{outliers.scored_count:,} cases {verb} {format_percent(outliers.error_share, 0)} of "
            f"the word errors ({join_names(names, _MAX_NAMED_OUTLIERS)}). The WER is "
            f"{format_percent(run.overall.wer)} with {pronoun} and "
            f"{format_percent(outliers.remaining_wer)} without. Gates include outliers."
        )


def _describe_data_warnings(results: Results) -> Iterator[str]:
    for plan in results.plans:
        runs = [run for run in results.runs if run.plan == plan.name]
        cases = [case for run in runs for case in run.cases]
        if keywords := [keyword for run in runs for keyword in run.unused_keywords]:
            yield (
                f"Keywords that occur in no reference of plan '{plan.name}', so their recall is "
                f"not measured (check their spelling): {join_names(keywords)}."
            )
        if ids := [case.id for case in cases if case.reference_change]:
            yield f"References that changed since the baseline was saved: {join_names(ids)}."
        for status in ("skipped", "unavailable"):
            if ids := [case.id for case in cases if case.status == status]:
                yield f"{status.capitalize()} cases in plan '{plan.name}': {join_names(ids)}."
        if ids := [
            case.id
            for case in cases
            if any(finding.kind == "bad_reference" for finding in case.findings)
        ]:
            yield (
                "Suspect references, which are still scored (run `migo audit` for details): "
                f"{join_names(ids)}."
            )


def _is_model_gate(gate: GateRecord) -> bool:
    """Whether `gate` measures the model, as opposed to the test data."""
    metric = METRICS.get(gate.metric)
    return metric.measures_model if metric else gate.metric != UNSCORED
