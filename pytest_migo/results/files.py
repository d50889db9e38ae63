"""Reads and writes `results.json`."""

import os
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import webencodings
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.text_files import BYTES_PER_MB, read_text
from pytest_migo.results.migrations import migrate_results
from pytest_migo.results.schema import FORMAT_VERSION, Results
from pytest_migo.support.filesystem import write_atomically

MAX_RESULTS_MEGABYTES = 2048
_PROBE_BYTES = 2**20


@cache
def _get_adapter() -> TypeAdapter[Results]:
    return TypeAdapter(Results)


def dump_results(results: Results) -> bytes:
    return _get_adapter().dump_json(results)


def parse_results(data: bytes, origin: str) -> Results:
    """Results of any released format, migrated to the current one."""
    try:
        document: Any = from_json(data)
    except ValueError as error:
        raise UsageError(f"{origin} is truncated or is not valid JSON: {error}.") from error
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int) or "runs" not in document:
        raise _create_not_results_error(origin)
    if version > FORMAT_VERSION:
        raise UsageError(
            f"{origin} has format {version}, but this pytest-migo reads formats up to "
            f"{FORMAT_VERSION}. Upgrade pytest-migo."
        )
    try:
        return migrate_results(_get_adapter().validate_python(document))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        raise UsageError(f"{origin} is damaged at {location}: {first_error['msg']}.") from error


def read_results(path: Path) -> Results:
    with suppress(OSError):  # `read_text` reports it
        if 4 * _PROBE_BYTES < path.stat().st_size <= MAX_RESULTS_MEGABYTES * BYTES_PER_MB:
            _probe_large_file(path)
    text = read_text(path, file_kind="results file", max_size_mb=MAX_RESULTS_MEGABYTES)
    return parse_results(text.encode(), str(path))


def _probe_large_file(path: Path) -> None:
    """Reject a file by its first and last bytes, before it is loaded into memory."""
    with path.open("rb") as file:
        head = webencodings.decode(file.read(_PROBE_BYTES), "utf-8", errors="ignore")[0]
        file.seek(-_PROBE_BYTES, os.SEEK_END)
        tail = file.read()
    try:
        document = from_json(head, allow_partial=True)
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from error
    # A formatter that sorts the keys can move `format` beyond the probed bytes.
    if not (isinstance(document, dict) and document) or not (
        isinstance(document.get("format"), int)
        or document.keys() <= {field.name for field in fields(Results)}
    ):
        raise _create_not_results_error(str(path))
    if not tail.rstrip(b" \t\r\n\0").endswith(b"}"):  # UTF-16 has null bytes
        raise UsageError(f"{path} is truncated or is not valid JSON: it does not end with '}}'.")


def _create_not_results_error(origin: str) -> UsageError:
    return UsageError(
        f"{origin} is not a results.json. For a system's saved output, use transcripts:FILE."
    )


def write_results(results: Results, path: Path) -> None:
    write_atomically(path, dump_results(results))
