"""CSV and TSV, including spreadsheet exports and manually edited files."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.directories import is_audio
from pytest_migo.readers.reader import Reader, Row, Source
from pytest_migo.readers.tables.cells import is_id_like
from pytest_migo.readers.tables.columns import ID_NAMES, TEXT_NAMES, normalize_column_name
from pytest_migo.readers.tables.totals import remove_totals_rows
from pytest_migo.readers.text_files import BYTES_PER_MB, MAX_LINE_MB, iterate_lines

MAX_COLUMN_COUNT = 1000

_MAX_HEADER_SEARCH_LINES = 20
_MAX_HEADER_CHARACTERS = 100_000
_DELIMITERS = ",\t;|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NUMBER_IN_PROSE = re.compile(r"\d+,(?: |\d{3}[ .])")  # "2023, though" and "1,000 people"

_NumberedRow = tuple[int, list[str]]  # line number and cells


class _Header(NamedTuple):
    line_number: int
    delimiter: str
    names: list[str]
    recognized_count: int  # the number of `names` that are in `Source.header_names`


def _has_header(source: Source) -> bool:
    header = _find_header(source)
    return header is not None and header.recognized_count > 1


def _has_id_column(source: Source) -> bool:
    """Return whether `source` has an id or audio column. Other column names can occur in prose."""
    header = _find_header(source)
    return header is not None and not ID_NAMES.isdisjoint(map(normalize_column_name, header.names))


def _find_header(source: Source) -> _Header | None:
    """Find the line and delimiter of `source` with the most column names. Titles may precede it."""
    best_header = None
    for line_number, line in islice(iterate_lines(source.text), _MAX_HEADER_SEARCH_LINES):
        prefix = line[:_MAX_HEADER_CHARACTERS]
        for delimiter in _DELIMITERS:
            names = next(csv.reader([prefix], delimiter=delimiter, skipinitialspace=True))
            count = len(set(map(normalize_column_name, names)) & source.header_names)
            if count > (best_header.recognized_count if best_header else 0):
                best_header = _Header(line_number, delimiter, names, count)
    return best_header


def get_column_names(source: Source) -> list[str]:
    header = _find_header(source)
    return header.names if header else []


def read_rows(source: Source) -> Iterator[Row]:
    return remove_totals_rows(list(_iterate_rows(source)))


def _iterate_rows(source: Source) -> Iterator[Row]:
    path, header = source.path, _find_header(source)
    if header is None:
        raise UsageError(
            f"{path}:1: the file has no header row. Name the columns in the first row, such as "
            "`audio,text` or `id,pred_text`, or map a manifest's column names with `columns`."
        )
    *title_lines, body = source.text.split("\n", header.line_number - 1)
    for line_number, line in enumerate(title_lines, start=1):
        if _is_data_row(line, header):
            raise UsageError(
                f"{path}:{line_number}: this row precedes the header on line "
                f"{header.line_number}. Move it below the header."
            )
    (_, names), *rows = _parse_body(body, header, path)
    _check_column_names(names, f"{path}:{header.line_number}")
    named_columns = [(index, name) for index, name in enumerate(names) if name]
    column_count = max((index + 1 for index, _ in named_columns), default=0)
    cell_counts = Counter(len(cells) for _, cells in rows)
    modal_cell_count = max(len(names), *(count for count, _ in cell_counts.most_common(1)), 0)
    is_last_column_text = normalize_column_name(names[column_count - 1]) in TEXT_NAMES
    for line_number, cells in rows:
        # Concatenated files repeat the header.
        if not any(cells) or cells == names:
            continue
        # An unquoted delimiter shifts words into the next column, and an empty cell past the last.
        is_shifted = (
            len(cells) > modal_cell_count and cells[column_count - 1] and not is_last_column_text
        )
        if is_shifted or any(cells[column_count:]):
            raise UsageError(
                f"{path}:{line_number}: this row has more cells than the header's {column_count}. "
                f"Put double quotes around text that contains {header.delimiter!r}."
            )
        row = {name: cells[index] if index < len(cells) else None for index, name in named_columns}
        yield Row(f"{path}:{line_number}", row, header.delimiter)


def _parse_body(body: str, header: _Header, path: Path) -> list[_NumberedRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_MB * BYTES_PER_MB))
    if header.delimiter not in "\t|":
        return _parse_rows(body, header, path, is_quoted=True)
    # Common Voice and Whisper do not quote cells, so their quotes are part of the text.
    is_common_voice = (
        "client_id" in header.names and '"client_id"' not in body[:_MAX_HEADER_CHARACTERS]
    )
    if not is_common_voice and not body.startswith("start\tend\ttext\n"):
        with suppress(UsageError):
            return _parse_rows(body, header, path, is_quoted=True)
    return _parse_rows(body, header, path, is_quoted=False)


def _parse_rows(body: str, header: _Header, path: Path, *, is_quoted: bool) -> list[_NumberedRow]:
    reader = csv.reader(
        (line[0].rstrip(" \n") + "\n" for line in _LINE.finditer(body)),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows, line_number = [], header.line_number
    try:
        for cells in reader:
            next_line_number = header.line_number + reader.line_num
            is_multiline = next_line_number > line_number + 1
            if is_multiline and any(_has_embedded_row(cell, header) for cell in cells):
                raise csv.Error("the cell extends into the next row")
            if cells:
                rows.append((line_number, [cell.strip() for cell in cells]))
            line_number = next_line_number
    except csv.Error as error:
        raise UsageError(
            f"{path}:{line_number}: a quote in this row is unbalanced ({error}). "
            'Put double quotes around the entire cell, and escape a quote inside it as "".'
        ) from None
    return rows


def _has_embedded_row(cell: str, header: _Header) -> bool:
    """Whether the multi-line `cell` contains other rows, as the result of an unbalanced quote."""
    if "\n" not in cell or header.delimiter not in cell:
        return False
    return header.delimiter in "\t|" or any(_is_data_row(line, header) for line in cell.split("\n"))


def _is_data_row(line: str, header: _Header) -> bool:
    """Whether `line` has an audio path, or an id in the id column of `header`."""
    cells = [cell.strip(' "') for cell in line.split(header.delimiter)]
    if len(cells) > 1 and any(map(is_audio, cells)):
        return True
    if _NUMBER_IN_PROSE.match(line) or sum(map(bool, cells)) < 2:
        return False
    pairs = zip(cells, header.names, strict=False)
    return any(is_id_like(cell) and normalize_column_name(name) in ID_NAMES for cell, name in pairs)


def _check_column_names(names: list[str], origin: str) -> None:
    if (column_count := sum(map(bool, names))) > MAX_COLUMN_COUNT:
        raise UsageError(
            f"{origin}: a table may have at most {MAX_COLUMN_COUNT} columns, not {column_count}."
        )
    for name, count in Counter(names).items():
        if name and count > 1:
            raise UsageError(f"{origin}: the column '{name}' is repeated. Rename one column.")


READER = Reader(
    name="csv",
    suffixes=(".csv", ".tsv"),
    detect=_has_header,
    read=read_rows,
    has_ids=_has_id_column,
)
