"""Removes the totals rows of spreadsheet exports."""

import re
from collections.abc import Iterator, Sequence

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.directories import is_audio
from pytest_migo.readers.reader import Row
from pytest_migo.readers.tables.cells import is_id_like
from pytest_migo.readers.tables.columns import ID_NAMES, TEXT_NAMES, normalize_column_name

_TOTALS_LABEL = re.compile(
    r"(?:(?:grand |sub-?)?total[se]?|sum|average|summe|gesamt(?:ergebnis)?"
    r"|totaal|合計|合计|итого):?",
    re.IGNORECASE,
)
_AGGREGATE_VALUE = re.compile(r"[\d\s.,:%'’+-]*|=.*")


def remove_totals_rows(rows: Sequence[Row]) -> Iterator[Row]:
    """Yield `rows`, except those that have a label such as `Total` and otherwise only numbers."""
    columns = list(map(_find_label_column, rows))
    data_rows = [row for row, column in zip(rows, columns, strict=True) if column is None]
    id_columns = {
        column
        for column in set(columns) - {None}
        if column and data_rows and all(_is_identifier(row.cells[column]) for row in data_rows)
    }
    for row, column in zip(rows, columns, strict=True):
        if column is None:
            yield row
        elif column not in id_columns and normalize_column_name(column) in ID_NAMES:
            raise UsageError(
                f"{row.origin}: '{row.cells[column]}' could be a totals row or a case. "
                f"Remove the row, or change its '{column}'."
            )


def _find_label_column(row: Row) -> str | None:
    label_column = next((column for column, value in row.cells.items() if value), None)
    if label_column is None or not _TOTALS_LABEL.fullmatch(row.cells[label_column]):
        return None
    names = {column: normalize_column_name(column) for column in row.cells}
    # With custom column names, a row such as `total,17` can be a text and its id.
    if ID_NAMES.isdisjoint(names.values()) and sum(map(bool, row.cells.values())) > 1:
        return None
    for column, value in row.cells.items():
        if value and column != label_column:
            is_case_field = names[column] in ID_NAMES or names[column] in TEXT_NAMES
            if is_case_field or not _AGGREGATE_VALUE.fullmatch(value):
                return None
    return label_column


def _is_identifier(value: str | None) -> bool:
    return not value or is_audio(value) or is_id_like(value)
