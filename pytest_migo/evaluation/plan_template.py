"""Renders the commented YAML of `migo init`, and the command that runs it."""

import json
import math
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from pytest_migo.core.case import Case
from pytest_migo.evaluation.run_specs import parse_model_entry
from pytest_migo.reports.formatting import format_percent
from pytest_migo.results.schema import AggregateRecord, RunRecord
from pytest_migo.transcription.specs import parse_model

_DEFAULT_WER_LINE = "wer: 25%  # a default: `migo init --model` measures, and proposes limits"
_PLAIN_SCALAR = re.compile(r"[^\W\d][\w./-]*|\.\.?(?:/[\w./-]*)?")
# These specs may contain a secret, and plans are committed to version control.
_SECRET_BACKENDS = ("command", "api")

_EXAMPLE_CASES = """\
cases:
  - manifest: recordings  # a directory of audio with texts of the same names, or a manifest file
  # - {audio: hello.wav, text: "Hello there.", category: greetings}
"""
_NEXT_STEPS = """\
# To block a model that is worse than today's, run once with
# --migo-save-baseline baseline.json, and then uncomment this:
# baseline: baseline.json

# keywords: [Acme, credit card]  # terms that matter, gated by the threshold keyword_recall
# spellings: {okay: ok}          # words that count as the same
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class InitOptions:
    source: Path | None
    output: Path
    force: bool
    model: str | None
    language: str
    columns: Mapping[str, str]
    encoding: str
    device: str
    offline: bool
    cache: Path


def render_plan(options: InitOptions, cases: Sequence[Case], run: RunRecord | None) -> str:
    sections = [
        f"# {format_gate_command(options, cases, hide_spec=True)}\n"
        f"name: {_format_scalar(options.output.stem)}\n"
        f"language: {_format_scalar(options.language)}  # of the cases that name none; or auto\n",
        _render_models_section(options),
        _render_cases_section(options),
        _render_thresholds_section(cases, run),
        _render_categories_section(cases, run),
        _NEXT_STEPS,
    ]
    return "\n".join(filter(None, sections))


def propose_wer_limit(aggregate: AggregateRecord) -> str:
    """The measured rate plus the largest of a tenth of it, one point and one word."""
    rate = Fraction(aggregate.errors, aggregate.words)
    limit = rate + max(rate / 10, Fraction(1, 100), Fraction(1, aggregate.words))
    return f"{math.ceil(limit * 200) / 2:g}%"


def format_gate_command(
    options: InitOptions, cases: Sequence[Case], *, hide_spec: bool = False
) -> str:
    arguments = ["pytest", "--migo-plan", str(options.output)]
    if not options.model:
        has_audio = not cases or any(case.audio or case.remote for case in cases)
        arguments += ["--migo-model", "whisper-tiny" if has_audio else "transcripts:OUTPUT.jsonl"]
    elif not _get_plan_model(options):
        arguments += ["--migo-model", "MODEL" if hide_spec else options.model]
    if options.cache != Path(".migo/cache"):
        arguments += [f"--migo-cache={options.cache}"]
    return shlex.join(arguments).replace("\n", " ")


def _render_models_section(options: InitOptions) -> str:
    if plan_model := _get_plan_model(options):
        name, spec = plan_model
        entry = f"{_format_scalar(name)}: {_format_scalar(spec)}"
        return f"models:  # --migo-model gates another one\n  {entry}\n"
    return "# models:  # gated when --migo-model names none\n#   candidate: whisper:./checkpoint\n"


def _get_plan_model(options: InitOptions) -> tuple[str, str] | None:
    """The model's name and spec, if the spec is safe in a plan and means the same there."""
    if not options.model:
        return None
    entry = parse_model_entry(options.model, directory=Path.cwd(), origin="--model")
    backend = parse_model(entry).backend
    is_alias = ":" not in entry.spec
    is_same_directory = options.output.resolve().parent == Path.cwd().resolve()
    if backend in _SECRET_BACKENDS or not (is_alias or is_same_directory):
        return None
    return entry.name or (entry.spec.partition("@")[0] if is_alias else backend), entry.spec


def _render_cases_section(options: InitOptions) -> str:
    if options.source is None:
        return _EXAMPLE_CASES
    lines = [
        "cases:",
        f"  - manifest: {_format_scalar(_format_manifest_path(options.source, options.output))}",
    ]
    if options.columns:
        pairs = ", ".join(
            f"{field}: {_format_scalar(column)}" for field, column in options.columns.items()
        )
        is_by_directory = options.columns.get("category") == "folder"
        lines.append(
            f"    columns: {{{pairs}}}" + "  # each subdirectory is a category" * is_by_directory
        )
    if options.encoding != "utf-8":
        lines.append(f"    encoding: {_format_scalar(options.encoding)}")
    return "\n".join(lines) + "\n"


def _format_manifest_path(source: Path, plan: Path) -> str:
    """Relative to the plan, unless their top-level directories differ."""
    target, directory = Path(os.path.abspath(source)), Path(os.path.abspath(plan)).parent
    if target.parts[:2] != directory.parts[:2]:
        return target.as_posix()
    relative = Path(os.path.relpath(target, directory)).as_posix()
    return f"./{relative}" if relative.startswith("~") else relative


def _render_thresholds_section(cases: Sequence[Case], run: RunRecord | None) -> str:
    overall = run.overall if run and run.overall.words else None
    lines = [
        "thresholds:  # for each category, unless it has its own",
        f"  wer: {propose_wer_limit(overall)}" if overall else f"  {_DEFAULT_WER_LINE}",
        "  # case_wer: 60%      # no single case may be worse",
        "  # hallucinations: 0  # loops, and invented or dropped passages",
    ]
    if overall:
        lines += [
            "overall:",
            f"  wer: {propose_wer_limit(overall)}  # {_format_measurement(overall)}",
        ]
    return "\n".join(lines) + "\n"


def _render_categories_section(cases: Sequence[Case], run: RunRecord | None) -> str:
    lines = []
    categories_with_words = {case.category for case in cases if _has_words(case)}
    names = dict.fromkeys(case.category for case in cases)
    for name in names:
        aggregate = run.categories[name] if run else None
        if aggregate and aggregate.words:
            if len(names) == 1:
                continue
            limits = f"{{wer: {propose_wer_limit(aggregate)}}}  # {_format_measurement(aggregate)}"
        elif aggregate or name not in categories_with_words:
            hallucination_count = aggregate.hallucinations if aggregate else 0
            limits = f"{{wer: null, hallucinations: {hallucination_count}}}  # no words, so no rate"
        else:
            continue
        lines += [f"  {_format_scalar(name)}:", f"    thresholds: {limits}"]
    return "\n".join(["categories:", *lines, ""]) if lines else ""


def _has_words(case: Case) -> bool:
    return case.reference_text is None or bool(case.reference_text.strip())


def _format_measurement(aggregate: AggregateRecord) -> str:
    return f"measured {format_percent(aggregate.wer, 1)} on {aggregate.words:,} words"


def _format_scalar(text: str) -> str:
    if _PLAIN_SCALAR.fullmatch(text) and text.lower() != "null":
        return text
    # A JSON string is a YAML string, once the characters that YAML forbids are escaped.
    return json.dumps(text, ensure_ascii=not text.isprintable())
