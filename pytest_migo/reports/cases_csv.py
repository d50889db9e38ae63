"""`cases.csv`: one row for each case and model."""

import csv
import io

from pytest_migo.reports.columns import CASE_COLUMNS
from pytest_migo.results.schema import Results

HEADER_START = b"plan,model,role,"
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def render_cases_csv(results: Results) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(("plan", "model", "role", *(column.key for column, _ in CASE_COLUMNS)))
    for run in results.runs:
        for case in run.cases:
            values = [get_value(case) for _, get_value in CASE_COLUMNS]
            writer.writerow(map(_escape_formula, (run.plan, run.model, run.role, *values)))
    return stream.getvalue()


def _escape_formula(cell: object) -> object:
    """Spreadsheets read a cell that starts with an apostrophe as text, never as a formula."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\0", " ")
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_PREFIXES) else cell
