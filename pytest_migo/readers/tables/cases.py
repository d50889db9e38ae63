"""Converts the rows of a manifest into cases."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pytest_migo.core.case import Case, Remote, get_default_case_id
from pytest_migo.core.errors import UsageError, format_suggestion, prefix_usage_errors
from pytest_migo.core.transcript import Transcript
from pytest_migo.readers.extracted_audio import get_extracted_path
from pytest_migo.readers.reader import Row
from pytest_migo.readers.references import (
    TEXT_SUFFIXES,
    is_same_text,
    read_reference,
    slice_reference,
)
from pytest_migo.readers.tables import cells, nemo
from pytest_migo.readers.tables.columns import (
    GENERIC_TEXT_COLUMNS,
    MANIFEST_COLUMNS,
    expand_aliases,
    find_synonym_columns,
    map_columns,
    normalize_column_name,
)
from pytest_migo.support.urls import get_remote_case_id, parse_youtube_id

# Skip reasons are part of the plan digest in stored results, so this text must not change.
_DEFAULT_SKIP_REASON = "marked to skip in its manifest"
_DEFAULT_XFAIL_REASON = "marked as xfail in its manifest"
_URL_SCHEMES = ("http://", "https://")
# The fields for which a second matching column must agree with the first.
_SYNONYM_ALIASES = {
    "text": GENERIC_TEXT_COLUMNS,
    "audio": MANIFEST_COLUMNS["audio"],
    "text_file": MANIFEST_COLUMNS["text_file"],
}


class _Layout(NamedTuple):
    """The interpretation of one set of column names. Each JSON row can have a different set."""

    columns: Mapping[str, str]  # field name to column name
    metadata_columns: tuple[str, ...]
    audio_directory: Path
    fallback_directories: tuple[Path, ...]  # searched for audio that is not in `audio_directory`
    synonyms: tuple[tuple[str, str], ...]  # a field, and a second column that matches it


class CaseBuilder:
    """Builds the cases of one manifest."""

    def __init__(self, path: Path, column_overrides: Mapping[str, str], encoding: str) -> None:
        self._path = path
        self._directory = path.absolute() if path.is_dir() else path.absolute().parent
        self._overrides = column_overrides
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._read_reference = cache(partial(read_reference, encoding=encoding))

    def build_cases(self, rows: Iterable[Row]) -> list[Case]:
        cases = [self._build_case(row) for row in rows]
        mapped_fields = {field for layout in self._layouts.values() for field in layout.columns}
        for field in self._overrides:
            if cases and field not in mapped_fields:
                raise self._create_column_error(field, next(iter(self._layouts)), str(self._path))
        return _unify_speaker_spellings(_unify_category_spellings(cases))

    def _create_column_error(self, field: str, names: Iterable[str], origin: str) -> UsageError:
        column = self._overrides[field]
        return UsageError(
            f"{origin}: `columns` maps {field} to '{column}', but there is no such column. "
            + format_suggestion(column, names)
        )

    def _build_layout(self, row: Row) -> _Layout:
        columns = map_columns(row.cells, MANIFEST_COLUMNS, self._overrides, row.origin)
        for field in self._overrides:
            if field not in columns and (row.delimiter or field in ("text", "audio")):
                raise self._create_column_error(field, row.cells, row.origin)
        for field in _find_metadata_time_fields(columns, row) - self._overrides.keys():
            columns.pop(field, None)
        if "subtitles" in row.cells and not columns.keys() & {"text", "text_file"}:
            columns["text_file"] = "subtitles"
        clips_directory = self._directory / "clips"
        is_common_voice = columns.get("audio", "").lower() == "path" and clips_directory.is_dir()
        # Common Voice's spontaneous speech is in `audios`. NeMo also tries the working directory.
        fallback_directories = [self._directory / "audios"]
        if columns.get("audio") == "audio_filepath":
            fallback_directories.append(Path.cwd())
        return _Layout(
            columns,
            tuple(name for name in row.cells if name not in columns.values()),
            clips_directory if is_common_voice else self._directory,
            tuple(filter(os.path.isdir, fallback_directories)),
            tuple(self._iterate_synonyms(row, columns)),
        )

    def _iterate_synonyms(self, row: Row, columns: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        for field, groups in _SYNONYM_ALIASES.items():
            column_name = normalize_column_name(columns.get(field, ""))
            if field not in self._overrides and column_name in expand_aliases(*groups):
                for synonym in find_synonym_columns(row.cells, groups, columns.values()):
                    yield field, synonym

    def _check_synonyms(self, row: Row, layout: _Layout) -> None:
        for field, synonym in layout.synonyms:
            column = layout.columns[field]
            column_value, synonym_value = row.cells[column], row.cells[synonym]
            if not (
                isinstance(column_value, str) and isinstance(synonym_value, str) and synonym_value
            ):
                continue
            if field == "text":
                has_conflict = not is_same_text(column_value, synonym_value)
            else:
                paths = (
                    self._resolve_audio(column_value, layout),
                    self._resolve_audio(synonym_value, layout),
                )
                has_conflict = all(map(os.path.isfile, paths)) and not os.path.samefile(*paths)
            if has_conflict:
                raise UsageError(
                    f"{row.origin}: both '{column}' and '{synonym}' could be the {field} column, "
                    f"and they differ. Select one with `columns: {{{field}: {column}}}`."
                )

    def _build_case(self, row: Row) -> Case:
        origin, names = row.origin, tuple(row.cells)
        if (layout := self._layouts.get(names)) is None:
            layout = self._layouts[names] = self._build_layout(row)
        self._check_synonyms(row, layout)
        values = {field: row.cells[column] for field, column in layout.columns.items()}
        metadata = {
            name: cells.sanitize_json(row.cells[name], origin) for name in layout.metadata_columns
        }
        if isinstance(metadata.get("metadata"), dict):
            metadata |= metadata.pop("metadata")

        audio_name = cells.parse_path(values.get("audio"), origin)
        remote = None
        if audio_name is None or audio_name.startswith(_URL_SCHEMES):
            remote, audio_name = _parse_remote(audio_name, values, origin), None
        offset, duration = _parse_time_range(values, row)
        channel = cells.parse_channel(values["channel"]) if "channel" in values else None
        for field, parsed_value in (("channel", channel), ("youtube", remote), ("url", remote)):
            if field in values and parsed_value is None:
                metadata[layout.columns[field]] = cells.sanitize_json(values[field], origin)

        case_id = cells.parse_label(values.get("id"), "id", origin)
        case_id = case_id or _derive_id(audio_name, remote, offset, row)
        skip = cells.parse_reason(values.get("skip"), default=_DEFAULT_SKIP_REASON)
        skip = skip or nemo.get_skip_reason(metadata)
        if skip and "text" in values and values["text"] is None and not remote:
            values["text"] = ""
        language = cells.parse_label(values.get("language"), "language", origin)
        if not (language or skip):
            language = nemo.get_source_language(metadata, origin)
        audio = get_extracted_path(values.get("audio"))
        if audio is None and audio_name:
            audio = self._resolve_audio(audio_name, layout)
        reference = self._build_reference(values, row, is_remote=remote is not None)
        if reference and reference.segments:
            reference = slice_reference(reference, offset, duration)
        alternatives = "alternatives" in values and cells.parse_flag(values["alternatives"]) is True
        return Case(
            id=case_id,
            origin=origin,
            category=cells.parse_label(values.get("category"), "category", origin) or "",
            audio=audio,
            audio_name=audio_name,
            remote=remote,
            offset=offset,
            duration=duration,
            channel=channel,
            reference=reference,
            reference_column=layout.columns.get("text"),
            alternatives=alternatives,
            language=language,
            speaker=cells.parse_label(values.get("speaker"), "speaker", origin),
            skip=skip,
            xfail=cells.parse_reason(values.get("xfail"), default=_DEFAULT_XFAIL_REASON),
            metadata=metadata,
        )

    def _resolve_audio(self, name: str, layout: _Layout) -> Path:
        path = (self._directory if "/" in name else layout.audio_directory) / name
        if not layout.fallback_directories or os.path.exists(path):
            return path
        candidates = (directory / name for directory in layout.fallback_directories)
        return next(filter(os.path.exists, candidates), path)

    def _build_reference(
        self, values: Mapping[str, Any], row: Row, *, is_remote: bool
    ) -> Transcript | None:
        text = cells.parse_text(values.get("text"), "text", row.origin)
        if file_name := cells.parse_path(values.get("text_file"), row.origin):
            if text:
                raise UsageError(
                    f"{row.origin}: this row has both `text` and `text_file`. "
                    "Remove one of these values."
                )
            return self._read_text_file(file_name, row.origin)
        # A CSV row cannot omit a cell, so an empty one selects the video's subtitles.
        if is_remote and (text is None or (row.delimiter and not text)):
            return None
        if text is None:
            raise UsageError(
                f"{row.origin}: this row has no reference; its columns are {_format_columns(row)}. "
                "Add `text` (empty for audio without speech) or `text_file`, "
                "or select the column with `columns: {text: NAME}`."
            )
        if row.delimiter and not text and "audio" in values and not values["audio"]:
            raise UsageError(
                f"{row.origin}: this row has no audio and no text. "
                "Specify `audio` and `text`, or remove the row."
            )
        return Transcript(text)

    def _read_text_file(self, name: str, origin: str) -> Transcript:
        # A manifest is untrusted input, and must not copy a key or password file into reports.
        if not name.lower().endswith(TEXT_SUFFIXES):
            raise UsageError(
                f"{origin}: the text file '{name}' must end in one of {', '.join(TEXT_SUFFIXES)}."
            )
        with prefix_usage_errors(origin):
            return self._read_reference(self._directory / name)


def _find_metadata_time_fields(columns: Mapping[str, str], row: Row) -> set[str]:
    """Return the time fields of `row` that are only metadata and must not crop the audio."""
    if "offset" in columns:
        return {"start", "end"} if "start" in columns or "duration" in columns else set()
    has_start = "start" in columns and not cells.is_date(row.cells[columns["start"]])
    if has_start and columns.keys() & {"end", "duration"}:
        return set()
    # A duration without a start is often rounded or in milliseconds, except in NeMo manifests.
    is_nemo = not row.delimiter and columns.get("audio", "audio") in ("audio_filepath", "audio")
    return {"start", "end"} if is_nemo else {"start", "end", "duration"}


def _unify_category_spellings(cases: list[Case]) -> list[Case]:
    """Return `cases` with each category's most frequent spelling, so that `Calls` does not bypass
    the thresholds of `calls`.
    """
    canonical_names: dict[str, str] = {}
    spelling_counts = Counter(case.category for case in cases)
    for name, _ in spelling_counts.most_common():
        canonical_names.setdefault(cells.fold_name(name), name)
    if len(canonical_names) == len(spelling_counts):
        return cases
    return [
        replace(case, category=canonical_names[cells.fold_name(case.category)]) for case in cases
    ]


def _unify_speaker_spellings(cases: list[Case]) -> list[Case]:
    """Return `cases` with equivalent Unicode forms of a speaker name mapped to one spelling."""
    speakers = {case.speaker for case in cases if case.speaker}
    composed_names = {name: unicodedata.normalize("NFKC", name) for name in speakers}
    if len(set(composed_names.values())) == len(speakers):
        return cases
    return [replace(case, speaker=composed_names.get(case.speaker or "")) for case in cases]


def _parse_time_range(values: Mapping[str, Any], row: Row) -> tuple[float, float | None]:
    """Return the offset and the duration that the time fields in `values` specify."""
    origin, _, delimiter = row
    start_field = "start" if "start" in values else "offset"
    offset = cells.parse_seconds(values.get(start_field), start_field, origin, delimiter) or 0.0
    if (end := cells.parse_seconds(values.get("end"), "end", origin, delimiter)) is not None:
        return offset, cells.compute_duration(offset, end, origin)
    # Without a start, the duration only describes the file, so it may be unknown.
    if start_field not in values and cells.is_missing(values.get("duration")):
        return offset, None
    duration = cells.parse_seconds(values.get("duration"), "duration", origin, delimiter)
    # In NeMo, a duration of 0 selects the entire file.
    return offset, duration or None


def _parse_remote(url: str | None, values: Mapping[str, Any], origin: str) -> Remote | None:
    if video := cells.parse_label(values.get("youtube"), "youtube", origin):
        with prefix_usage_errors(origin):
            return Remote("youtube", parse_youtube_id(video))
    url = url or cells.parse_label(values.get("url"), "url", origin)
    if url and not url.lower().startswith(_URL_SCHEMES):
        raise UsageError(f"{origin}: `url` must start with http:// or https://.")
    return Remote("url", url) if url else None


def _derive_id(audio_name: str | None, remote: Remote | None, offset: float, row: Row) -> str:
    if audio_name:
        return get_default_case_id(audio_name, offset)
    if remote:
        return get_remote_case_id(remote, offset)
    raise UsageError(
        f"{row.origin}: this row has neither an id nor audio; its columns are "
        f"{_format_columns(row)}. Add one, or select the column with `columns: {{audio: NAME}}`."
    )


def _format_columns(row: Row) -> str:
    return ", ".join(f"'{name[:40]}'" for name in list(row.cells)[:20]) or "none"
