"""Parquet and Arrow tables, including Hugging Face data sets with embedded audio."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import UsageError, create_missing_extra_error
from pytest_migo.readers.directories import is_audio
from pytest_migo.readers.extracted_audio import extract_audio
from pytest_migo.readers.reader import Reader, Row, Source
from pytest_migo.readers.tables.columns import (
    MANIFEST_COLUMNS,
    expand_aliases,
    normalize_column_name,
)
from pytest_migo.readers.text_files import check_regular_file

MAX_ROW_COUNT = 1_000_000

_SUFFIXES = (".parquet", ".arrow")
_BATCH_ROW_COUNT = 64
_SHARD_NUMBER = re.compile(r"(?:-\d+-of-(?P<count>\d+)(?:-[0-9a-f]+)?|(?<![^/])\d+)\.\w+$")
_AUDIO_NAMES = expand_aliases(*MANIFEST_COLUMNS["audio"])


def _list_shards(source: Source) -> list[str]:
    # `Dataset.map` leaves `cache-*.arrow` files beside the data.
    return [
        name
        for name in source.file_names
        if name.endswith(_SUFFIXES) and not name.rpartition("/")[2].startswith("cache-")
    ]


def _is_data_set(source: Source) -> bool:
    has_recordings = any(is_audio(name) or name.endswith(".txt") for name in source.file_names)
    return source.is_manifest and not has_recordings and bool(_list_shards(source))


def _read_directory(source: Source) -> Iterator[Row]:
    if not source.is_manifest:
        raise UsageError(f"{source.path}: saved output in Parquet or Arrow must be one file.")
    names = _list_shards(source)
    splits = {_SHARD_NUMBER.sub("", name): name for name in reversed(names)}
    if len(splits) > 1:
        raise UsageError(
            f"{source.path}: this directory contains several splits, such as "
            f"{', '.join(sorted(splits.values())[:20])}. Specify the files of one split, "
            "or a directory that contains only those."
        )
    for name in names:
        if (match := _SHARD_NUMBER.search(name)) and int(match["count"] or 0) not in (
            0,
            len(names),
        ):
            raise UsageError(
                f"{source.path}: this split has {int(match['count'])} shards, but the directory "
                f"contains {len(names)}. Download all of them, or specify each file."
            )
    for name in names:
        yield from _read_table(source.path / name, extracts_audio=True)


def _read_file(source: Source) -> Iterator[Row]:
    return _read_table(source.path, extracts_audio=source.is_manifest)


def _read_table(path: Path, *, extracts_audio: bool) -> Iterator[Row]:
    for row_number, values in enumerate(_iterate_values(path), start=1):
        if row_number > MAX_ROW_COUNT:
            raise UsageError(f"{path}: a table may have at most {MAX_ROW_COUNT:,} rows.")
        cells = {}
        for column, value in values.items():
            if isinstance(value, bytes):
                value = {"bytes": value}
            if not (isinstance(value, dict) and "bytes" in value):
                # Dates and decimals become strings, because results are stored as JSON.
                cells[column] = json.loads(json.dumps(value, default=str))
                continue
            name, content = value.get("path"), value["bytes"]
            is_audio_column = normalize_column_name(column) in _AUDIO_NAMES
            if extracts_audio and is_audio_column and isinstance(content, bytes):
                cells[column] = extract_audio(str(name or f"{path.stem}-{row_number}"), content)
            else:
                cells[column] = name
        yield Row(f"{path}:{row_number}", cells)


def _iterate_values(path: Path) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow
    except ImportError:
        raise create_missing_extra_error(f"Reading {path}", "parquet") from None
    check_regular_file(path, "table")
    try:
        with path.open("rb") as file:
            schema, batches = _open_batches(file)
            class_names = _get_class_names(schema)
            for batch in batches:
                for start in range(0, batch.num_rows, _BATCH_ROW_COUNT):
                    for values in batch.slice(start, _BATCH_ROW_COUNT).to_pylist():
                        for column, names in class_names.items():
                            if isinstance(values.get(column), int):
                                values[column] = names.get(values[column])
                        yield values
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UsageError(
            f"{path}: cannot read this Parquet or Arrow file: {str(error).rstrip('.')}. "
            "Check that it is completely downloaded, and is not a Git LFS pointer."
        ) from error


def _open_batches(file: Any) -> tuple[Any, Iterator[Any]]:
    from pyarrow import ipc, parquet

    signature = file.read(6)
    file.seek(0)
    if signature.startswith(b"PAR1"):
        table = parquet.ParquetFile(file)
        return table.schema_arrow, table.iter_batches(_BATCH_ROW_COUNT, use_threads=False)
    if signature == b"ARROW1":
        table = ipc.open_file(file)
        return table.schema, map(table.get_batch, range(table.num_record_batches))
    stream = ipc.open_stream(file)
    return stream.schema, iter(stream)


def _get_class_names(schema: Any) -> dict[str, dict[int, str]]:
    """Return the names of each Hugging Face `ClassLabel` column in `schema`. Cells are indices."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: dict(enumerate(feature["names"]))
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


FILE_READER = Reader(
    name="parquet", suffixes=_SUFFIXES, detect=lambda _: False, read=_read_file, is_binary=True
)
DIRECTORY_READER = Reader(
    name="parquet", detect=_is_data_set, read=_read_directory, is_directory_reader=True
)
