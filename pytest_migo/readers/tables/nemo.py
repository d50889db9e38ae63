"""Interprets the keys that NeMo adds to manifest rows. They also remain metadata."""

from collections.abc import Mapping
from typing import Any

from pytest_migo.core.errors import UsageError
from pytest_migo.core.languages import get_primary_language
from pytest_migo.readers.tables.cells import parse_label, parse_reason


def get_skip_reason(metadata: Mapping[str, Any]) -> str | None:
    return parse_reason(metadata.get("_skipme"), default="marked with _skipme in its manifest")


def get_source_language(metadata: Mapping[str, Any], origin: str) -> str | None:
    """Return `source_lang` from `metadata`. Reject a row whose text is a translation."""
    source = parse_label(metadata.get("source_lang"), "source_lang", origin)
    target = source and parse_label(metadata.get("target_lang"), "target_lang", origin)
    if source and target and get_primary_language(source) != get_primary_language(target):
        raise UsageError(
            f"{origin}: `source_lang` is '{source}' and `target_lang` is '{target}', so the text "
            "is a translation. Remove the row, or select the language of the case with "
            "`columns: {language: source_lang}` or `columns: {language: target_lang}`."
        )
    return source
