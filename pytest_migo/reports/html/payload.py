"""Builds the JSON payload that the page's scripts read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import MigoError
from pytest_migo.detectors.taboo import TabooScanner
from pytest_migo.diagnostics.causes import explain_causes
from pytest_migo.reports.columns import CASE_COLUMNS, Column
from pytest_migo.reports.formatting import format_value
from pytest_migo.reports.html.clips import create_audio_linker, encode_worst_clips
from pytest_migo.reports.messages import format_run_title
from pytest_migo.results.history import read_trend
from pytest_migo.results.schema import CaseRecord, PlanRecord, Results, RunRecord

_MAX_TREND_POINTS = 300


def build_payload(
    results: Results, report_directory: Path, *, history: Path | None, embed_audio_mb: float
) -> list[dict[str, Any]]:
    clips = encode_worst_clips(results.runs, embed_audio_mb)
    get_audio_url = create_audio_linker(report_directory)
    return [
        _build_plan_payload(results, plan, runs, clips, get_audio_url)
        | {"trend": _read_trend_points(history, plan.name)}
        for plan in results.plans
        if (runs := [run for run in results.runs if run.plan == plan.name and run.cases])
    ]


def _build_plan_payload(
    results: Results,
    plan: PlanRecord,
    runs: Sequence[RunRecord],
    clips: Mapping[tuple[str, str, str], str],
    get_audio_url: Callable[[str], str],
) -> dict[str, Any]:
    cases_by_run = [{case.key: case for case in run.cases} for run in runs]
    shared_cases: dict[tuple[str, str], CaseRecord] = {}
    for cases in cases_by_run:
        for key, case in cases.items():
            if key not in shared_cases or shared_cases[key].status != "scored":
                shared_cases[key] = case
    extra_columns = _select_extra_columns(runs)
    return {
        "name": plan.name,
        "extraColumns": [column.label for column, _ in extra_columns],
        "snr": plan.snr,
        "taboo": _list_taboo_words(plan, runs),
        "comparisons": [record for record in results.comparisons if record.plan == plan.name],
        "changes": [
            {"model": change.model, "newErrors": change.contrast.new_errors}
            for change in results.changes
            if change.plan == plan.name
        ],
        "cases": _convert_to_table(
            _create_case_row(case, clips.get((plan.name, *key)), get_audio_url)
            for key, case in shared_cases.items()
        ),
        "runs": [
            {
                "model": run.model,
                "title": format_run_title(run),
                "role": run.role,
                "overall": run.overall,
                "speakers": _get_group_wers(run, "speaker"),
                "conditions": _get_group_wers(run, "condition"),
                "frequentErrors": run.frequent_errors,
                "outputs": _convert_to_table(
                    _create_output_row(cases[key], case, extra_columns) if key in cases else None
                    for key, case in shared_cases.items()
                ),
            }
            for run, cases in zip(runs, cases_by_run, strict=True)
        ],
    }


def _get_group_wers(run: RunRecord, column: str) -> dict[str, float | None]:
    return {name: aggregate.wer for name, aggregate in run.groups.get(column, {}).items()}


def _convert_to_table(rows: Iterable[Mapping[str, Any] | None]) -> dict[str, Any]:
    """Rows as arrays, with the column names stored once. `model.js` restores the objects."""
    rows = list(rows)
    return {
        "columns": list(next(filter(None, rows), ())),
        "rows": [row and list(row.values()) for row in rows],
    }


def _select_extra_columns(
    runs: Sequence[RunRecord],
) -> list[tuple[Column, Callable[[CaseRecord], Any]]]:
    """The labelled case columns that have a value other than zero in some case."""
    return [
        (column, get_value)
        for column, get_value in CASE_COLUMNS
        if column.label and any(get_value(case) for run in runs for case in run.cases)
    ]


def _create_case_row(
    case: CaseRecord, clip: str | None, get_audio_url: Callable[[str], str]
) -> dict[str, Any]:
    return {
        "id": case.id,
        "category": case.group,
        "speaker": case.speaker,
        "language": case.language,
        "reference": case.reference or "",
        "normalized": case.normalized_reference,
        "audio": case.audio and get_audio_url(case.audio),
        "clip": clip,
        "url": case.url,
        "offset": case.offset,
        "duration": case.duration,
        "condition": case.condition,
        "cues": [(cue.start, cue.end, len(cue.text)) for cue in case.cues],
    }


def _create_output_row(
    case: CaseRecord,
    shared_case: CaseRecord,
    extra_columns: Sequence[tuple[Column, Callable[[CaseRecord], Any]]],
) -> dict[str, Any]:
    return {
        "status": case.status,
        "problem": case.problem,
        "text": case.hypothesis or "",
        "errors": case.errors,
        "words": case.words,
        "edits": case.edits,
        "findings": case.findings,
        "causes": explain_causes(case.causes) if case.causes else (),
        "segments": [(segment.start, segment.end, len(segment.text)) for segment in case.segments],
        # It differs between models only where the reference offers alternatives.
        "normalized": None
        if case.normalized_reference == shared_case.normalized_reference
        else case.normalized_reference,
        "cells": [_create_cell(column, get_value(case)) for column, get_value in extra_columns],
    }


def _create_cell(column: Column, value: Any) -> tuple[Any, str]:
    """The sort key and the text."""
    return value, format_value(value, column.unit) if column.unit else str(value or "")


def _list_taboo_words(plan: PlanRecord, runs: Sequence[RunRecord]) -> list[str]:
    """The words to mask in references and hypotheses. Each distinct word is scanned once."""
    cases = [case for run in runs for case in run.cases]
    texts = {case.reference or "" for case in cases}
    texts |= {edit.hypothesis for case in cases for edit in case.edits}
    vocabulary = " . ".join(set(" ".join(texts).split()))
    findings = TabooScanner(plan.rules.lexicon).scan_text(vocabulary)
    findings += [finding for case in cases for finding in case.findings if finding.kind == "taboo"]
    return sorted({finding.text.lower() for finding in findings})


def _read_trend_points(history: Path | None, plan: str) -> list[Any]:
    try:
        points = read_trend(history, plan) if history else ()
    except MigoError:
        return []  # an unreadable history only removes the trend chart
    return [
        (point.run, point.time, point.commit, point.model, point.wer)
        for point in points
        if point.role == "candidate" and not point.partial and point.wer is not None
    ][-_MAX_TREND_POINTS:]
