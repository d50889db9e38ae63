"""Maps the column names of a file to fields, through their common aliases."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache

from pytest_migo.core.errors import UsageError, format_suggestion

# Field name to groups of space-separated aliases. An earlier group takes precedence, and two
# columns from the same group are ambiguous.
ColumnAliases = Mapping[str, tuple[str, ...]]

_COMMON_COLUMNS: ColumnAliases = {
    "id": ("id", "utt_id utterance_id uttid", "segment_id clip_id sample_id", "audio_id utt key"),
    "audio": (
        "audio_filepath",
        "audio",
        "audio_path audio_file audio_filename audio_file_path",
        "wav wav_path wav_file wav_filename",
        "path filepath file_path",
        "file_name filename file",
    ),
    "offset": ("offset",),
    "duration": ("duration",),
    "start": ("start start_time",),
    "end": ("end end_time",),
    "channel": ("channel",),
    "category": ("category",),
}
_REFERENCE_ALIASES = (
    "text reference ref ground_truth reference_text ref_text",
    "sentence transcription transcript wrd txt",
    "normalized_text raw_text raw_transcription",
)
_HYPOTHESIS_ALIASES = (
    "pred_text",
    "hypothesis hyp prediction pred predicted_text hypothesis_text hyp_text asr_text asr_output",
)

MANIFEST_COLUMNS: ColumnAliases = {
    **_COMMON_COLUMNS,
    "text": _REFERENCE_ALIASES,
    "text_file": ("text_file", "text_filepath text_path reference_file transcript_file"),
    "youtube": ("youtube", "youtube_id video_id"),
    "url": ("url",),
    "language": ("language", "lang", "locale"),
    "speaker": ("speaker", "speaker_id spk_id spk", "client_id"),
    "skip": ("skip",),
    "xfail": ("xfail",),
    "alternatives": ("alternatives",),
}
SAVED_COLUMNS: ColumnAliases = {
    **_COMMON_COLUMNS,
    "id": (*_COMMON_COLUMNS["id"], "youtube youtube_id video_id"),
    "pred_text": _HYPOTHESIS_ALIASES,
    "condition": ("condition",),
    # A `language` column is a reference label, copied from the manifest.
    "language": ("pred_lang pred_language detected_language",),
}


def normalize_column_name(name: str) -> str:
    """Remove case, spaces and punctuation from `name`, so that `File Name` equals `file_name`."""
    return re.sub(r"[\W_]+", "", name.casefold())


@cache
def expand_aliases(*groups: str) -> frozenset[str]:
    """Return the normalized names in groups of space-separated aliases."""
    return frozenset(normalize_column_name(name) for group in groups for name in group.split())


def expand_all_aliases(aliases: ColumnAliases) -> frozenset[str]:
    return expand_aliases(*(group for groups in aliases.values() for group in groups))


MANIFEST_HEADER_NAMES = expand_all_aliases(MANIFEST_COLUMNS)
HYPOTHESIS_NAMES = expand_aliases(*_HYPOTHESIS_ALIASES)
TEXT_NAMES = expand_aliases(*_REFERENCE_ALIASES, *_HYPOTHESIS_ALIASES)
ID_NAMES = expand_aliases(*SAVED_COLUMNS["id"], *SAVED_COLUMNS["audio"])
# Excludes `reference`, which is unambiguous, and `raw_text`, which is a variant of the same text.
GENERIC_TEXT_COLUMNS = ("text", _REFERENCE_ALIASES[1])


def check_column_map(columns: Mapping[str, str], origin: str) -> None:
    """Reject an unknown field in `columns`, and `pred_text` as the reference column."""
    for field, column in columns.items():
        if field not in MANIFEST_COLUMNS:
            hint = format_suggestion(field, MANIFEST_COLUMNS)
            raise UsageError(f"{origin}: '{field}' is not a key of `columns`. {hint}")
        if field == "text" and normalize_column_name(column) == "predtext":
            raise UsageError(
                f"{origin}: `columns` maps text to '{column}', which is model output and never a "
                "reference. Map it to the reference column."
            )


def find_synonym_columns(
    names: Iterable[str], groups: Sequence[str], mapped_columns: Collection[str]
) -> list[str]:
    """Find the columns that match an alias in `groups` but are not in `mapped_columns`."""
    aliases = expand_aliases(*groups)
    return [
        name
        for name in names
        if normalize_column_name(name) in aliases and name not in mapped_columns
    ]


def map_columns(
    names: Iterable[str], aliases: ColumnAliases, overrides: Mapping[str, str], origin: str
) -> dict[str, str]:
    """Map each field that is present to its column. `overrides` takes precedence over `aliases`."""
    normalized_names = {name: normalize_column_name(name) for name in names}
    reserved_names = set(map(normalize_column_name, overrides.values()))
    columns = {}
    for field, groups in aliases.items():
        if field in overrides and overrides[field] in normalized_names:
            columns[field] = overrides[field]
            continue
        if field in overrides:
            candidate_groups = [frozenset([normalize_column_name(overrides[field])])]
        else:
            candidate_groups = [expand_aliases(group) - reserved_names for group in groups]
        for group in candidate_groups:
            matches = [name for name in normalized_names if normalized_names[name] in group]
            if len(matches) > 1:
                raise UsageError(
                    f"{origin}: both '{matches[0]}' and '{matches[1]}' could be the {field} "
                    "column. Rename one or, for a manifest, select one with "
                    f"`columns: {{{field}: {matches[0]}}}`."
                )
            if matches:
                columns[field] = matches[0]
                break
    return columns
