"""Renders `summary.md` for pull-request comments. It never contains transcript text."""

import re
from collections.abc import Iterable

from pytest_migo.reports.formatting import sanitize_line
from pytest_migo.reports.messages import (
    format_gate_scope,
    format_headline,
    list_failed_gates,
    list_notices,
)
from pytest_migo.reports.tables import Table, build_tables
from pytest_migo.results.schema import Results

# GitHub rejects a comment of more than 65,536 characters.
_MAX_CHARACTERS = 60_000
_MAX_GATES = 50

_MARKUP_PATTERN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub and GitLab link mentions, issue references and URLs even if they are escaped.
_AUTOLINK_PATTERN = re.compile(r"(?<!\w)@(?=\w)|[#!](?=\d)|:(?=//)|(?<=www)\.")


def render_markdown_summary(results: Results) -> str:
    items = [
        f"**{_escape_markdown(format_gate_scope(gate))}**: {_escape_markdown(gate.reason)}"
        for gate in list_failed_gates(results)[:_MAX_GATES]
    ]
    items += map(_escape_markdown, (*results.problems, *list_notices(results)))
    blocks = [
        f"## {_escape_markdown(format_headline(results))}",
        "\n".join(f"- {item}" for item in items),
        *(_render_table(table) for table in build_tables(results) if not table.has_transcript_text),
    ]
    text = ""
    for block in filter(None, blocks):
        if len(text) + len(block) > _MAX_CHARACTERS:
            return f"{text}This summary is truncated. See report.html for the full report.\n"
        text += f"{block}\n\n"
    return text


def _render_table(table: Table) -> str:
    lines = [
        f"### {_escape_markdown(table.title)}",
        "",
        _render_row(table.header),
        "|" + "---|" * len(table.header),
        *map(_render_row, table.rows),
    ]
    return "\n".join([*lines, *(["", _escape_markdown(table.note)] if table.note else [])])


def _render_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escape_markdown, cells))} |"


def _escape_markdown(text: str) -> str:
    text = _MARKUP_PATTERN.sub(r"\\\g<0>", sanitize_line(text))
    text = _AUTOLINK_PATTERN.sub("\\g<0>\u2060", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
