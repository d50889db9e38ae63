"""Resolves the candidates and the baseline of a plan."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_migo.core.errors import UsageError, format_suggestion, prefix_usage_errors
from pytest_migo.evaluation.provenance import hash_path_names
from pytest_migo.metrics.registry import REGRESSION
from pytest_migo.plan.plan import MODEL_NAME, ModelEntry, Plan
from pytest_migo.readers.validation import check_utf8_name
from pytest_migo.results.files import read_results
from pytest_migo.results.schema import Results, RunRecord
from pytest_migo.results.store import RunKey
from pytest_migo.support.variables import resolve_path
from pytest_migo.transcription.specs import ModelSpec, parse_model

NO_BASELINE = "none"

_NAMED_SPEC = re.compile(rf"({MODEL_NAME.pattern})=(.+)", re.DOTALL)
# A `#` before `.json` is part of the path, unless a spec such as `transcripts:out.json` follows.
_MODEL_SEPARATOR = re.compile(r"#(?![^:]*\.json(?:#|$))", re.IGNORECASE)
_BACKEND_PREFIX = re.compile(r"[\w-]{2,}:")  # one letter is a Windows drive


class OverwrittenBaselineError(UsageError):
    """The baseline is one of this run's report files, which therefore must not be archived."""


@dataclass(frozen=True, slots=True, eq=False)
class RunSpec:
    """One model on one plan. Its transcripts come from a model or from a saved run."""

    key: RunKey
    entry: ModelEntry
    source: ModelSpec | RunRecord
    baseline_digests: Mapping[str, str] = field(default_factory=dict)  # `Provenance.baselines`


def parse_model_entry(argument: str, *, directory: Path, origin: str) -> ModelEntry:
    """Parse `[NAME=]SPEC`, from an option or a plan's `baseline`."""
    match = _NAMED_SPEC.fullmatch(argument)
    name, spec = match.groups() if match else (None, argument)
    return ModelEntry(spec=spec, name=name, directory=directory, origin=origin)


def resolve_plan_model(entry: ModelEntry, plan: Plan) -> ModelEntry:
    """The entry of the plan's `models` that `entry` names, or else `entry`."""
    plan_entry = plan.models.get(entry.spec)
    return replace(plan_entry, name=entry.name or plan_entry.name) if plan_entry else entry


def resolve_run_specs(
    plan: Plan,
    models: Sequence[ModelEntry],
    baseline: ModelEntry | None,
    report_paths: Sequence[Path],
) -> list[RunSpec]:
    """The candidates, followed by the baseline if there is one."""
    if baseline is None and (default := plan.baseline):
        baseline = parse_model_entry(
            default.spec, directory=default.directory, origin=default.origin
        )
    if baseline is None:
        _reject_regression_thresholds(plan)
    elif baseline.spec == NO_BASELINE:
        baseline = None
    baseline_specs = [] if baseline is None else [_resolve_baseline(plan, baseline, report_paths)]

    entries = [resolve_plan_model(entry, plan) for entry in models] or [
        entry for name, entry in plan.models.items() if not baseline or name != baseline.spec
    ]
    if not entries:
        raise UsageError(
            f"{plan.path}: there is no model to gate. Pass --migo-model (`migo models` lists "
            "them), or add one to the plan's `models`."
        )
    run_specs = [
        RunSpec(RunKey(plan.name, "candidate", name), spec.entry, spec)
        for name, spec in parse_model_specs(entries, plan.models).items()
    ] + baseline_specs
    for run_spec in run_specs:
        check_utf8_name(run_spec.key.model)
    return run_specs


def parse_model_specs(
    entries: Sequence[ModelEntry], plan_model_names: Collection[str] = ()
) -> dict[str, ModelSpec]:
    """The specs by model name, which must be unique."""
    specs: dict[str, ModelSpec] = {}
    for entry in entries:
        spec = parse_model(entry, plan_model_names)
        if specs.setdefault(spec.name, spec).entry != entry:
            raise UsageError(
                f"{entry.origin}: two models are named '{spec.name}'. Name them with NAME=SPEC."
            )
    return specs


def split_run_name(name: str) -> tuple[str, str | None]:
    """The parts of `FILE[#MODEL]`. A directory name may contain `#` too, as in `build#12`."""
    file, *model = _MODEL_SEPARATOR.split(name, maxsplit=1)
    return file, "".join(model) or None


def select_saved_run(results: Results, plan: str, model: str | None, *, origin: str) -> RunRecord:
    """The run of `plan` that `FILE` or `FILE#MODEL` refers to."""
    runs = [run for run in results.runs if run.plan == plan]
    if not runs:
        plans = ", ".join(dict.fromkeys(run.plan for run in results.runs)) or "none"
        raise UsageError(f"{origin} has no results of the plan '{plan}'. Its plans: {plans}.")
    if model is not None:
        if matches := [run for run in runs if run.model == model]:
            return matches[0]
        hint = format_suggestion(model, {run.model for run in runs})
        raise UsageError(f"{origin} has no model '{model}'. {hint}")
    candidates = [run for run in runs if run.role == "candidate"] or runs
    if len(candidates) > 1:
        names = ", ".join(run.model for run in candidates)
        raise UsageError(f"{origin} has several models ({names}). Select one with {origin}#MODEL")
    return candidates[0]


def _reject_regression_thresholds(plan: Plan) -> None:
    sections = (plan.rules.overall, *plan.rules.thresholds.values())
    if any(thresholds.get(REGRESSION) is not None for thresholds in sections):
        raise UsageError(
            f"{plan.path}: the plan sets `regression`, but there is no baseline. Pass "
            "--migo-baseline with a model or a results.json, or `none` to run without one."
        )


def _resolve_baseline(plan: Plan, entry: ModelEntry, report_paths: Sequence[Path]) -> RunSpec:
    is_model = entry.spec in plan.models or _BACKEND_PREFIX.match(entry.spec)
    file_name, model = split_run_name(entry.spec)
    with prefix_usage_errors(entry.origin):
        path = None if is_model else resolve_path(file_name, entry.directory)
    if path is None or not (path.suffix.lower() == ".json" or os.path.isfile(path)):
        entry = resolve_plan_model(entry, plan)
        if entry.spec.startswith("transcripts:"):
            transcripts_path = resolve_path(
                entry.spec.removeprefix("transcripts:"), entry.directory
            )
            _reject_report_path(transcripts_path, entry, report_paths)
        spec = parse_model(entry, plan.models)
        return RunSpec(RunKey(plan.name, "baseline", spec.name), entry, spec)
    _reject_report_path(path, entry, report_paths)
    with prefix_usage_errors(entry.origin):
        if not os.path.exists(path):
            raise UsageError(
                f"the baseline {path} does not exist. To create it, run your current model with "
                f"--migo-baseline none --migo-save-baseline {path}"
            )
        results = read_results(path)
        run = select_saved_run(results, plan.name, model, origin=str(path))
    digests = dict.fromkeys(hash_path_names(path), results.provenance.run_id)
    return RunSpec(RunKey(plan.name, "baseline", entry.name or run.model), entry, run, digests)


def _reject_report_path(path: Path, entry: ModelEntry, report_paths: Sequence[Path]) -> None:
    if os.path.realpath(path) in map(os.path.realpath, report_paths):
        raise OverwrittenBaselineError(
            f"{entry.origin}: this run's reports would overwrite the baseline {path}, so a retry "
            "would compare the model with itself. Copy it to another path, or use "
            "--migo-save-baseline."
        )
