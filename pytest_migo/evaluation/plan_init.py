"""`migo init`: writes a plan for a user's test set."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_migo.core.case import Case
from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.evaluation.plan_template import (
    InitOptions,
    format_gate_command,
    propose_wer_limit,
    render_plan,
)
from pytest_migo.evaluation.standalone import run_plans
from pytest_migo.plan.loader import load_plan
from pytest_migo.readers.manifest import has_test_set, read_manifest
from pytest_migo.reports.formatting import format_count, format_percent
from pytest_migo.results.schema import Results, RunRecord
from pytest_migo.support.filesystem import write_atomically

_MAX_DIRECTORY_CATEGORIES = 30


def write_new_plan(options: InitOptions) -> str:
    """Write the plan, and return the message to print."""
    if options.output.is_dir():
        options = replace(options, output=options.output / "plan.yaml")
    _check_output(options)
    if options.source is None and has_test_set(Path()):
        options = replace(options, source=Path())
    if options.source is None:
        return _write_skeleton(options)
    cases = read_manifest(options.source, columns=options.columns, encoding=options.encoding)
    if _has_category_directories(cases):
        options = replace(options, columns={"category": "folder", **options.columns})
    # Without its models, so that an error in the model names --model as its origin.
    plan = load_plan(options.output, text=render_plan(replace(options, model=None), (), None))
    run = None
    if options.model:
        results = run_plans(
            [plan],
            [options.model],
            device=options.device,
            offline=options.offline,
            cache=options.cache,
        )
        run = _get_complete_run(results)
    write_atomically(options.output, render_plan(options, plan.cases, run))
    return _format_summary(options, plan.cases, run)


def _check_output(options: InitOptions) -> None:
    if options.output.suffix.lower() not in (".yaml", ".yml"):
        raise UsageError(f"{options.output}: a plan's name must end in .yaml.")
    if os.path.lexists(options.output) and not options.force:
        raise UsageError(
            f"{options.output} exists. Pass --force to replace it, or --output for another name."
        )


def _write_skeleton(options: InitOptions) -> str:
    if options.model:
        raise UsageError("--model requires recordings. Pass their directory or manifest as SOURCE.")
    write_atomically(options.output, render_plan(options, (), None))
    return (
        f"Found no recordings here, so {options.output} is an outline. "
        f"Name your data under its `cases`, then run:\n\n  {format_gate_command(options, ())}"
    )


def _has_category_directories(cases: Sequence[Case]) -> bool:
    """A few subdirectories are categories. Many, or numeric ones, are speakers or sessions."""
    directories = {str(case.metadata.get("folder", "")) for case in cases}
    return (
        not any(case.category for case in cases)
        and 1 < len(directories) <= _MAX_DIRECTORY_CATEGORIES
        and not any(directory.isdecimal() for directory in directories)
    )


def _get_complete_run(results: Results) -> RunRecord:
    problems = [*results.problems]
    for run in results.runs:
        failed = (case for case in run.cases if case.status in ("error", "unavailable"))
        problems += [f"{case.id}: {case.problem}" for case in failed]
    if problems:
        omitted = [f"and {len(problems) - 5} more"] if len(problems) > 5 else []
        heading = "No plan was written, since not every case could be measured:"
        raise MigoError("\n  ".join([heading, *problems[:5], *omitted]))
    return results.runs[0]


def _format_summary(options: InitOptions, cases: Sequence[Case], run: RunRecord | None) -> str:
    sizes = Counter(case.category for case in cases)
    lines = [f"Wrote {options.output}, with {format_count(len(cases), 'case')}."]
    width = max(map(len, sizes))
    for name, size in sizes.items():
        line = f"  {name:<{width}}  {format_count(size, 'case')}"
        if run and (aggregate := run.categories[name]).words:
            line += (
                f", WER {format_percent(aggregate.wer, 1)}, limit {propose_wer_limit(aggregate)}"
            )
        lines.append(line)
    if missing_paths := [
        case.audio for case in cases if case.audio and not os.path.exists(case.audio)
    ]:
        lines.append(
            f"The audio of {format_count(len(missing_paths), 'case')} is missing, "
            f"such as {missing_paths[0]}"
        )
    if not run:
        lines.append("Its threshold is a default. With --model, `migo init` measures one.")
    return "\n".join([*lines, "", "Run the gate:", "", f"  {format_gate_command(options, cases)}"])
