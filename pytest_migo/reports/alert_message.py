"""Builds the payload and text of an alert."""

import heapq
import re
from typing import Any

from pytest_migo.detectors.raw_text import truncate_text
from pytest_migo.reports.formatting import format_count, format_value_and_limit, get_quantity
from pytest_migo.reports.messages import list_failed_gates
from pytest_migo.results.schema import CaseRecord, GateRecord, Results, RunRecord

PAYLOAD_FORMAT = 1
_MAX_LIST_ITEMS = 200
_MAX_LINES = 10
_MAX_TRANSCRIPTS = 5

# Markup differs between chat services, and some have no escape syntax. Homoglyphs and zero-width
# spaces disable the markup in all of them, and keep names readable.
_HOMOGLYPHS = str.maketrans("<>*`~|[]\\", "‹›∗'∼¦⟦⟧∖")
_AUTOLINK_PATTERN = re.compile(
    r"(?<!\w)@|@(?=everyone|here|channel|all)"  # a mention, unlike CATEGORY@CONDITION
    r"|:(?=//)|(?<=\bwww)(?=\.)|&(?=#?\w+;)",
    re.IGNORECASE,
)
_EMPHASIS_PATTERN = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_ZERO_WIDTH_SPACE = "\u200b"


def build_alert_payload(results: Results, *, include_transcripts: bool) -> dict[str, Any]:
    """The webhook's JSON. Names are escaped only in `title` and `text`, which chats display."""
    gates = list_failed_gates(results)
    failed_case_count = sum(case.status == "error" for run in results.runs for case in run.cases)
    worst_cases = _find_worst_cases(results, gates) if include_transcripts else []
    title = _format_title(results, gates)
    lines = [
        *_truncate_lines([_escape_chat_text(problem, 500) for problem in results.problems]),
        *_truncate_lines([_format_gate_line(gate) for gate in gates]),
        *([f"Cases that could not be scored: {failed_case_count:,}"] if failed_case_count else []),
        *(_format_transcript_line(run, case) for run, case in worst_cases),
    ]
    payload = {
        "format": PAYLOAD_FORMAT,
        "title": title,
        "text": "\n".join([title, *(f"- {line}" for line in lines)]),
        "passed": results.passed,
        "run_id": results.provenance.run_id,
        "time": results.provenance.time,
        "commit": results.provenance.commit,
        "problems": [
            truncate_text(problem, 2000) for problem in results.problems[:_MAX_LIST_ITEMS]
        ],
        "failed_gates": len(gates),
        "failed_cases": failed_case_count,
        "gates": [
            {
                name: getattr(gate, name)
                for name in ("plan", "model", "category", "metric", "value", "limit", "reason")
            }
            for gate in gates[:_MAX_LIST_ITEMS]
        ],
    }
    if include_transcripts:
        payload["transcripts"] = [
            {
                "plan": run.plan,
                "model": run.model,
                "category": case.group,
                "id": case.id,
                "wer": case.wer,
                "reference": truncate_text(case.reference or "", 2000),
                "hypothesis": truncate_text(case.hypothesis or "", 2000),
            }
            for run, case in worst_cases
        ]
    return payload


def _escape_chat_text(text: str, max_length: int = 120) -> str:
    """`text` on one line, with mentions, links and formatting disabled."""
    line = " ".join(truncate_text(text, max_length).split())
    line = "".join(filter(str.isprintable, line)).translate(_HOMOGLYPHS)
    return _EMPHASIS_PATTERN.sub(
        "ˍ", _AUTOLINK_PATTERN.sub(lambda match: match[0] + _ZERO_WIDTH_SPACE, line)
    )


def _format_title(results: Results, gates: list[GateRecord]) -> str:
    if gates:
        summary = f"{format_count(len(gates), 'gate')} failed"
    else:
        summary = "run error" if results.problems else "run failed"
    plans = [gate.plan for gate in gates] or [plan.name for plan in results.plans]
    scope = f" in {_escape_chat_text(', '.join(dict.fromkeys(plans)))}" if plans else ""
    commit = results.provenance.commit
    return f"pytest-migo: {summary}{scope}" + (
        f" at commit {_escape_chat_text(commit[:10])}" if commit else ""
    )


def _format_gate_line(gate: GateRecord) -> str:
    scope = "overall" if gate.category is None else f"in {_escape_chat_text(gate.category)}"
    label, unit = get_quantity(gate.metric)
    value, limit = format_value_and_limit(gate.value, gate.limit, unit)
    if gate.value is None:
        value = "not measured"
    subject = f"{_escape_chat_text(gate.model)} {scope} (plan {_escape_chat_text(gate.plan)})"
    is_reason_redundant = value in gate.reason and limit in gate.reason
    reason = "" if is_reason_redundant else _escape_chat_text(gate.reason, 300)
    return f"{subject}: {label} is {value}, limit {limit}. {reason}".rstrip()


def _find_worst_cases(
    results: Results, gates: list[GateRecord]
) -> list[tuple[RunRecord, CaseRecord]]:
    failed_scopes = {(gate.plan, gate.model, gate.category) for gate in gates}
    cases = (
        (run, case)
        for run in results.runs
        if run.role == "candidate"
        for case in run.cases
        if case.errors
        and failed_scopes & {(run.plan, run.model, case.group), (run.plan, run.model, None)}
    )
    return heapq.nlargest(_MAX_TRANSCRIPTS, cases, key=lambda entry: entry[1].errors)


def _format_transcript_line(run: RunRecord, case: CaseRecord) -> str:
    reference, hypothesis = (
        _escape_chat_text(case.reference or ""),
        _escape_chat_text(case.hypothesis or ""),
    )
    return (
        f"{_escape_chat_text(run.model)}, case {_escape_chat_text(case.id)}: "
        f'reference "{reference}", hypothesis "{hypothesis}"'
    )


def _truncate_lines(lines: list[str]) -> list[str]:
    omitted_count = len(lines) - _MAX_LINES
    return [*lines[:_MAX_LINES], f"and {omitted_count:,} more"] if omitted_count > 0 else lines
