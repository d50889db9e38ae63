"""Renders the output of `migo history`."""

import json
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len

from pytest_migo.reports.formatting import format_percent, format_points, sanitize_line
from pytest_migo.reports.messages import format_category
from pytest_migo.reports.terminal import pad_cells
from pytest_migo.results.history_rows import HistoryRow

_HEADINGS = ("Run", "Time (UTC)", "Commit", "Model", "WER", "Change", "Result", "")
_NUMERIC_HEADINGS = ("Run", "WER", "Change")
_RESULT_LABELS = {True: "passed", False: "failed", None: "incomplete"}


def render_history_table(rows: Sequence[HistoryRow]) -> str:
    """Rows are never truncated or wrapped, so that `grep` matches complete rows."""
    tables = []
    for (plan, category), group_rows in groupby(rows, key=lambda row: (row.plan, row.category)):
        table = [_HEADINGS, *(tuple(map(sanitize_line, _format_cells(row))) for row in group_rows)]
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        lines = (
            pad_cells(map(_align_cell, cells, widths, _HEADINGS), widths, separator="  ")
            for cells in table
        )
        title = sanitize_line(f"{plan}: {format_category(category)}")
        tables.append("\n".join([title, *lines]))
    return "\n\n".join(tables)


def render_history_json(rows: Sequence[HistoryRow]) -> str:
    fields = ("run", "time", "commit", "model", "role", "identity", "passed", "partial")
    documents = [
        {"plan": row.plan, "category": row.category, "wer": row.wer, "change": row.change}
        | {name: getattr(row.point, name) for name in fields}
        for row in rows
    ]
    return json.dumps(documents, indent=2)


def _format_cells(row: HistoryRow) -> tuple[str, ...]:
    point = row.point
    notes = {"partial": point.partial, "plan changed": row.has_plan_changed}
    return (
        str(point.run),
        point.time[:16].replace("T", " "),
        (point.commit or "-")[:10],
        point.model,
        format_percent(row.wer),
        "" if row.change is None else format_points(row.change),
        "baseline" if point.role == "baseline" else _RESULT_LABELS[point.passed],
        ", ".join(note for note, applies in notes.items() if applies),
    )


def _align_cell(cell: str, width: int, heading: str) -> str:
    return cell.rjust(width) if heading in _NUMERIC_HEADINGS else cell
