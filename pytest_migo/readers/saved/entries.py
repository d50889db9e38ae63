"""Converts rows of saved output into entries, each with the hypothesis of one case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Transcript
from pytest_migo.readers.reader import Row
from pytest_migo.readers.references import is_same_text
from pytest_migo.readers.subtitles.timed_text import parse_interval_lines
from pytest_migo.readers.tables import cells
from pytest_migo.readers.tables.columns import (
    HYPOTHESIS_NAMES,
    SAVED_COLUMNS,
    expand_aliases,
    expand_all_aliases,
    find_synonym_columns,
    map_columns,
    normalize_column_name,
)

# Column names that are used for both hypotheses and references.
_AMBIGUOUS_TEXT_NAMES = expand_aliases("text transcript transcription")
# With NeMo's `audio_filepath` or Common Voice's `client_id`, such a column is the reference.
_MANIFEST_INDICATOR_NAMES = expand_aliases("audio_filepath client_id")
HEADER_NAMES = expand_all_aliases(SAVED_COLUMNS) | _AMBIGUOUS_TEXT_NAMES


@dataclass(slots=True, eq=False, kw_only=True)
class Entry:
    origin: str
    transcript: Transcript | None  # None if the row's value is null or missing
    column: str | None = None  # the transcript's column, in tabular formats
    id: str | None = None
    audio_name: str | None = None
    offset: float | None = None
    channel: int | None = None
    category: str | None = None
    condition: str | None = None


def has_same_text(first_entry: Entry, second_entry: Entry) -> bool:
    if first_entry.transcript and second_entry.transcript:
        return is_same_text(first_entry.transcript.text, second_entry.transcript.text)
    return first_entry.transcript is second_entry.transcript


def find_fallback_text_column(rows: Sequence[Row]) -> str | None:
    """Return the only generic text column of `rows`; None if one has `pred_text` or an alias."""
    names = sorted({name for layout in {tuple(row.cells) for row in rows} for name in layout})
    normalized_names = set(map(normalize_column_name, names))
    if normalized_names & HYPOTHESIS_NAMES:
        return None
    text_names = normalized_names & _AMBIGUOUS_TEXT_NAMES
    if len(text_names) != 1 or normalized_names & _MANIFEST_INDICATOR_NAMES:
        raise UsageError(
            f"{rows[0].origin}: saved output needs a `pred_text` column with the model's "
            f"transcript. This file's columns are {', '.join(names[:20])}"
            + (", which indicates that its text is the reference." if text_names else ".")
        )
    return next(name for name in names if normalize_column_name(name) in text_names)


def build_row_entries(rows: Iterable[Row], text_column: str | None) -> list[Entry]:
    overrides = {"pred_text": text_column} if text_column else {}
    layouts: dict[tuple[str, ...], tuple[dict[str, str], list[str]]] = {}
    entries = []
    for row in rows:
        names = tuple(row.cells)
        if names not in layouts:
            columns = map_columns(names, SAVED_COLUMNS, overrides, row.origin)
            synonyms = find_synonym_columns(names, SAVED_COLUMNS["pred_text"], columns.values())
            layouts[names] = columns, synonyms
        columns, synonyms = layouts[names]
        entries.append(entry := _build_entry(row, columns))
        for synonym in synonyms:
            _check_synonym(entry, row, synonym)
    return entries


def _check_synonym(entry: Entry, row: Row, synonym: str) -> None:
    text = cells.parse_text(row.cells[synonym], synonym, row.origin)
    if entry.transcript and text is not None and not is_same_text(entry.transcript.text, text):
        raise UsageError(
            f"{row.origin}: both '{entry.column}' and '{synonym}' could be the model's "
            "transcript, and they differ. Remove or rename one of these columns."
        )


def _build_entry(row: Row, columns: dict[str, str]) -> Entry:
    origin = row.origin
    values = {field: row.cells[column] for field, column in columns.items()}
    text = cells.parse_text(values.get("pred_text"), "pred_text", origin)
    if text and (timed_transcript := parse_interval_lines(text)):
        text = timed_transcript.text
    language = cells.parse_label(values.get("language"), "language", origin)
    entry = Entry(
        origin=origin,
        transcript=None if text is None else Transcript(text, language=language),
        column=columns.get("pred_text"),
        id=cells.parse_label(values.get("id"), "id", origin),
        audio_name=cells.parse_path(values.get("audio"), origin),
        category=cells.parse_label(values.get("category"), "category", origin),
        condition=cells.parse_label(values.get("condition"), "condition", origin),
    )
    if not entry.id and not entry.audio_name:
        raise UsageError(f"{origin}: a row of saved output needs an `id` or an `audio_filepath`.")
    if "channel" in values:
        entry.channel = cells.parse_channel(values["channel"])
    has_start = "start" in values and not cells.is_date(values["start"])
    if "offset" in values or (has_start and values.keys() & {"end", "duration"}):
        field = "offset" if "offset" in values else "start"
        entry.offset = cells.parse_seconds(values[field], field, origin, row.delimiter)
    return entry
