"""Renders `report.html`. The verdict and tables are static, for viewers that block scripts."""

import base64
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from html import escape
from importlib.metadata import distribution
from pathlib import Path

from pydantic_core import to_json

from pytest_migo.metrics.registry import REGRESSION
from pytest_migo.reports.formatting import format_value, get_quantity, sanitize_line
from pytest_migo.reports.html.payload import build_payload
from pytest_migo.reports.messages import (
    format_category,
    format_headline,
    format_run_title,
    list_failed_gates,
    list_notices,
)
from pytest_migo.reports.tables import Table, build_tables
from pytest_migo.results.schema import Results

_ASSET_DIRECTORY = Path(__file__).parent
_SCRIPT_NAMES = (
    "dom",
    "model",
    "alignment",
    "audio",
    "viewer",
    "cases",
    "errors",
    "blind",
    "charts",
    "main",
)
_MAX_UNCOMPRESSED_BYTES = 2**21
_MAX_GATES = 100


def render_html_report(
    results: Results,
    report_directory: Path,
    *,
    history: Path | None = None,
    embed_audio_mb: float = 0,
) -> bytes:
    """The page, with audio URLs relative to `report_directory`."""
    tables = [
        table for table in build_tables(results, detailed=True) if not table.has_transcript_text
    ]
    data = to_json(
        build_payload(results, report_directory, history=history, embed_audio_mb=embed_audio_mb)
    )
    parts = {
        "title": _escape_text(format_headline(results)),
        "state": {True: "passed", False: "failed", None: "incomplete"}[results.passed],
        "gates": _render_failed_gates(results),
        "notices": _render_list_items((*results.problems, *list_notices(results))),
        "categories": "".join(_render_table(table) for table in tables if table.is_primary),
        "metrics": "".join(_render_table(table) for table in tables if not table.is_primary),
        "provenance": _render_provenance(results),
        "style": (_ASSET_DIRECTORY / "style.css").read_text(encoding="utf-8"),
        "script": "".join(
            (_ASSET_DIRECTORY / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPT_NAMES
        ),
    }
    substitutions = {name.encode(): text.encode() for name, text in parts.items()}
    substitutions |= {b"data": _encode_payload(data), b"plotly": _read_plotly_script()}
    # A single pass, so that placeholders in users' text are not substituted.
    template = (_ASSET_DIRECTORY / "page.html").read_bytes()
    return re.sub(rb"\{\{(\w+)\}\}", lambda match: substitutions[match[1]], template)


def _encode_payload(data: bytes) -> bytes:
    if len(data) > _MAX_UNCOMPRESSED_BYTES:
        return base64.b64encode(zlib.compress(data, level=1))
    return data.replace(b"<", rb"\u003c")


def _read_plotly_script() -> bytes:
    # Importing plotly would take longer than rendering the report.
    script = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(script)).read_bytes()


def _escape_text(text: str) -> str:
    return escape(sanitize_line(text))


def _render_list_items(lines: Iterable[str]) -> str:
    return "".join(f"<li>{_escape_text(line)}</li>" for line in lines)


def _render_table(table: Table) -> str:
    render_cell = _render_category_cell if table.is_primary else _escape_text
    head = "".join(f"<th scope=col>{_escape_text(name)}</th>" for name in table.header)
    body = "".join(
        f"<tr><th scope=row>{_escape_text(name)}</th>"
        f"{''.join(f'<td>{render_cell(cell)}</td>' for cell in row)}</tr>"
        for name, *row in table.rows
    )
    note = f"<p class=note>{_escape_text(table.note)}</p>" if table.note else ""
    return (
        f"<div class=card><h3>{_escape_text(table.title)}</h3><div class=scroll tabindex=0><table>"
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>{note}</div>"
    )


def _render_category_cell(text: str) -> str:
    """The WER, with its change from the baseline on a second line."""
    values, failed_suffix, _ = text.partition(" FAILED")
    rate, _, change = values.removesuffix(")").partition(" (")
    badge = " <b class=fail>✗ failed</b>" if failed_suffix else ""
    return (
        _escape_text(rate) + badge + (f" <small>{_escape_text(change)}</small>" if change else "")
    )


def _render_failed_gates(results: Results) -> str:
    failed_gates = list_failed_gates(results)
    median_scopes = {
        (comparison.plan, comparison.model, comparison.category)
        for comparison in results.comparisons
        if comparison.deciding_comparison.rule == "median"
    }
    rows = []
    for gate in failed_gates[:_MAX_GATES]:
        label, unit = get_quantity(gate.metric)
        value = "not measured" if gate.value is None else format_value(gate.value, unit)
        limit = format_value(gate.limit, unit)
        # Label a median as such, because the category table shows the pooled change.
        is_median = (
            gate.metric == REGRESSION and (gate.plan, gate.model, gate.category) in median_scopes
        )
        gate_key = escape(json.dumps([gate.plan, gate.model, gate.category, gate.metric]))
        is_reason_redundant = value in gate.reason and limit in gate.reason
        rows.append(
            f"<li><div><b>{_escape_text(gate.model)}</b> · "
            f"<b>{_escape_text(format_category(gate.category))}</b> · "
            f"{'median ' * is_median}{_escape_text(label)} "
            f"<b class=fail>{value}</b>, limit {limit}"
            f"<p class=note>{'' if is_reason_redundant else _escape_text(gate.reason)}</p></div>"
            f'<button class=needs-script data-gate="{gate_key}">Show cases</button></li>'
        )
    if len(failed_gates) > _MAX_GATES:
        rows.append(
            f"<li>{len(failed_gates) - _MAX_GATES:,} more failed gates are in results.json.</li>"
        )
    return "".join(rows)


def _render_provenance(results: Results) -> str:
    provenance = results.provenance
    sections: dict[str, Mapping[str, object]] = {
        "This run": {"time": provenance.time, "commit": provenance.commit, "id": provenance.run_id}
        | dict(provenance.versions)
    }
    for plan in results.plans:
        rules = plan.rules
        sections[f"Plan {plan.name}"] = {
            "normalizer": rules.normalizer,
            "hesitations": "keep" if rules.keep_hesitations else "ignore",
            "spellings": len(rules.spellings),
            "lexicon": rules.lexicon.level,
            "on_inconclusive": rules.on_inconclusive,
            "digest": plan.digest,
        }
    sections |= {
        f"Model {format_run_title(run)} in plan {run.plan}": run.identity for run in results.runs
    }
    return "".join(
        f"<div class=card><h3>{_escape_text(title)}</h3>"
        f"<dl>{_render_definitions(values)}</dl></div>"
        for title, values in sections.items()
    )


def _render_definitions(values: Mapping[str, object], prefix: str = "") -> str:
    return "".join(
        _render_definitions(value, f"{prefix}{name}.")
        if isinstance(value, Mapping)
        else f"<dt>{_escape_text(prefix + name)}</dt><dd>{_escape_text(str(value))}</dd>"
        for name, value in values.items()
        if value is not None
    )
