"""Converts the records of a manifest, in any format, into cases."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from types import MappingProxyType
from typing import Any

from pytest_migo.core.case import Case
from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.readers.case_ids import disambiguate_channels, replace_sentence_ids
from pytest_migo.readers.directories import index_nearby_audio, is_audio, list_files
from pytest_migo.readers.formats import kaldi, parquet
from pytest_migo.readers.reader import Row, Source, TimedWord, Utterance
from pytest_migo.readers.references import TEXT_SUFFIXES
from pytest_migo.readers.registry import detect_reader, select_reader
from pytest_migo.readers.tables.cases import CaseBuilder
from pytest_migo.readers.tables.cells import parse_label
from pytest_migo.readers.tables.columns import (
    MANIFEST_HEADER_NAMES,
    check_column_map,
    normalize_column_name,
)
from pytest_migo.readers.text_files import check_encoding

_MANIFEST_FILE_NAMES = [
    f"{stem}.{suffix}"
    for stem in ("manifest", "metadata")
    for suffix in ("jsonl", "json", "csv", "tsv")
]
_LABEL_FIELDS = ("category", "speaker", "language")


def read_manifest(
    path: Path,
    *,
    columns: Mapping[str, str] = MappingProxyType({}),
    encoding: str = "utf-8",
    format: str | None = None,
) -> list[Case]:
    """Read the cases of a file or directory. `columns` maps case fields to column names."""
    check_column_map(columns, str(path))
    check_encoding(encoding, str(path))
    header_names = MANIFEST_HEADER_NAMES | set(map(normalize_column_name, columns.values()))
    source = Source(path, "manifest", header_names, encoding)
    if not source.is_directory and path.name in ("wav.scp", "segments"):
        source, format = replace(source, path=path.parent), format or kaldi.DIRECTORY_READER.name
    elif source.is_directory and format is None:
        source = _resolve_directory(source)
    reader = select_reader(source, format)
    records: Iterable[Any] = iter(reader.read(source))
    first_record = next(iter(records), None)
    records = chain([first_record], records)
    match first_record:
        case Row():
            cases = CaseBuilder(source.path, columns, encoding).build_cases(records)
            return disambiguate_channels(replace_sentence_ids(cases))
        case Utterance():
            return _apply_labels(_build_utterance_cases(records, source.path), columns, path)
        case Case():
            return _apply_labels(list(records), columns, path)
        case TimedWord():
            raise UsageError(
                f"{path}: the '{reader.name}' format contains hypotheses, not references. "
                "Use STM for timed references."
            )
    raise UsageError(f"{path}: this manifest contains no cases.")


def has_test_set(directory: Path) -> bool:
    """Return whether `directory` contains audio or a manifest. Text files are ignored."""
    return any(
        is_audio(name) or _is_manifest_name(name) or name.endswith(parquet.FILE_READER.suffixes)
        for name in list_files(directory)
    )


def is_single_transcript(path: Path, *, columns: Mapping[str, str], encoding: str) -> bool:
    """Whether `path` is the text or subtitles of one recording, as opposed to a manifest."""
    if path.suffix.lower() not in (".txt", ".lab"):
        return path.suffix.lower() in TEXT_SUFFIXES
    source = Source(path, "manifest", MANIFEST_HEADER_NAMES, encoding)
    if columns or source.is_directory:
        return False
    # A table without a header matches no reader, but its ids must not be scored as words.
    reader = detect_reader(source) or kaldi.TEXT_READER
    return reader.has_ids is not None and not reader.has_ids(source)


def _is_manifest_name(name: str) -> bool:
    return name.rpartition("/")[2] in (*_MANIFEST_FILE_NAMES, "wav.scp")


def _resolve_directory(source: Source) -> Source:
    """Return the only manifest file in the directory `source`, or the directory if it has none."""
    directory = source.path
    names = [name for name in _MANIFEST_FILE_NAMES if os.path.isfile(directory / name)]
    if kaldi_names := kaldi.list_data_files(directory):
        if not names:
            return source
        names.append(kaldi_names[0])
    if not names and (directory / "audios").is_dir():  # Common Voice's spontaneous speech
        names = sorted(path.name for path in directory.glob("ss-corpus-*.tsv"))
    if len(names) == 1:
        return replace(source, path=directory / names[0])
    if (directory / "clips").is_dir():  # Common Voice has one TSV file for each split.
        names += sorted(path.name for path in directory.glob("*.tsv"))
    if names := names or list(filter(_is_manifest_name, source.file_names)):
        raise UsageError(
            f"{directory}: the manifest of this directory is ambiguous. "
            f"Specify one of these files: {', '.join(names[:20])}."
        )
    return source


def _build_utterance_cases(utterances: Iterable[Utterance], path: Path) -> list[Case]:
    audio_paths = index_nearby_audio(path)
    return [
        Case(
            id=utterance.id,
            origin=utterance.origin,
            audio=audio_paths.get(utterance.id),
            reference=utterance.transcript,
            alternatives=utterance.has_nist_syntax,
        )
        for utterance in utterances
    ]


def _apply_labels(cases: list[Case], columns: Mapping[str, str], path: Path) -> list[Case]:
    """Apply `columns` to a format without a header, where it selects metadata keys as labels."""
    if not columns:
        return cases
    metadata_keys = {key for case in cases for key in case.metadata}
    for field, key in columns.items():
        if field not in _LABEL_FIELDS:
            raise UsageError(
                f"{path}: `columns` cannot set '{field}' in this format, "
                f"only {', '.join(_LABEL_FIELDS)}."
            )
        if key not in metadata_keys:
            raise UsageError(
                f"{path}: `columns` maps {field} to '{key}', but no case has that metadata key. "
                + format_suggestion(key, metadata_keys)
            )

    def get_labels(case: Case) -> dict[str, Any]:
        return {
            field: label
            for field, key in columns.items()
            if (label := parse_label(case.metadata.get(key), key, case.origin))
        }

    return [replace(case, **get_labels(case)) for case in cases]
