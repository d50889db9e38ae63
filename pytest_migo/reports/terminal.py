"""Renders the terminal summary of a run."""

from collections.abc import Iterable

from rich.cells import cell_len

from pytest_migo.reports.formatting import sanitize_line
from pytest_migo.reports.messages import format_gate_scope, list_failed_gates, list_notices
from pytest_migo.reports.tables import Table, build_tables
from pytest_migo.results.schema import Results

_MAX_CELL_CHARACTERS = 60


def render_summary_lines(results: Results, *, detailed: bool = False) -> list[str]:
    """The summary without the headline, which the caller prints in colour."""
    lines = []
    for table in build_tables(results, detailed=detailed):
        lines += [*render_table_lines(table), ""]
    lines += [f"* {format_gate_scope(gate)}: {gate.reason}" for gate in list_failed_gates(results)]
    lines += [f"* {line}" for line in (*results.problems, *list_notices(results))]
    return [sanitize_line(line) for line in lines]


def render_table_lines(table: Table) -> list[str]:
    rows = [
        [_truncate_cell(sanitize_line(cell)) for cell in row] for row in (table.header, *table.rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    body = ["| " + pad_cells(row, widths, separator="  ") for row in rows]
    return [sanitize_line(table.title), *body, *filter(None, [table.note])]


def pad_cells(cells: Iterable[str], widths: Iterable[int], *, separator: str) -> str:
    """Pad by display width, which is 2 for East Asian wide characters."""
    return separator.join(
        cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)
    ).rstrip()


def _truncate_cell(cell: str) -> str:
    if len(cell) <= _MAX_CELL_CHARACTERS:
        return cell
    half_length = _MAX_CELL_CHARACTERS // 2
    return f"{cell[: half_length - 3]}...{cell[-half_length:]}"
