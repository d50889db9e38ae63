"""Determines the languages to which the entries of a lexicon apply."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import regex

from pytest_migo.core.languages import get_primary_language, is_english
from pytest_migo.detectors.phrases import split_phrase
from pytest_migo.plan.plan import Lexicon

_PREFIXED_ENTRY_PATTERN = re.compile(r"([a-z]{2,3}(?:[-_][A-Za-z0-9]{2,4})*):\s*(\S.*)")
# The ISO 15924 codes that are not Unicode scripts themselves.
_COMPOSITE_SCRIPTS = {
    "Hans": {"Hani"},
    "Hant": {"Hani"},
    "Jpan": {"Hani", "Hira", "Kana"},
    "Kore": {"Hang"},
}
_LATIN_AND_CYRILLIC_LANGUAGES = frozenset({"az", "bs", "kk", "sr", "uz"})


class LexiconEntry(NamedTuple):
    language: str | None  # the primary language of the prefix in `de:Mist`
    text: str


def parse_entry(entry: str) -> LexiconEntry:
    match = _PREFIXED_ENTRY_PATTERN.fullmatch(entry)
    return (
        LexiconEntry(get_primary_language(match[1]), match[2])
        if match
        else LexiconEntry(None, entry)
    )


def filter_lexicon(lexicon: Lexicon, language: str | None) -> Lexicon:
    """Return the part of `lexicon` that is searched for in a case in `language`."""
    languages = None, _normalize_language(language)
    return replace(
        lexicon,
        # The built-in English lists would flag German `die` and Swedish `slut`.
        level=lexicon.level if is_english(language) else None,
        add=tuple(entry for entry in lexicon.add if parse_entry(entry).language in languages),
    )


def is_language_covered(
    lexicon: Lexicon, language: str | None, plan_languages: Iterable[str | None]
) -> bool:
    """Whether `lexicon` has an entry in `language`, which makes the taboo count measurable.

    An entry without a prefix counts only if its script identifies `language`: no other language
    in `plan_languages` or in a prefix uses that script.
    """
    if lexicon.level is not None and is_english(language):
        return True
    allowed_phrases = {(), *map(split_phrase, lexicon.allow)}
    entries = [
        entry
        for entry in map(parse_entry, lexicon.add)
        if split_phrase(entry.text) not in allowed_phrases
    ]
    if not entries:
        return False
    language = _normalize_language(language)
    prefixes = {entry.language for entry in entries if entry.language}
    if language in prefixes:
        return True
    other_languages = prefixes.union(map(_normalize_language, plan_languages)) - {language}
    scripts = _get_scripts(language).difference(*map(_get_scripts, other_languages))
    unprefixed_text = " ".join(entry.text for entry in entries if not entry.language)
    return any(regex.search(rf"\p{{Script={script}}}", unprefixed_text) for script in scripts)


def is_latin_text(text: str) -> bool:
    """Whether at least half of the letters in `text` are Latin, so that it can be English."""
    if text.isascii():
        return True
    return 2 * len(regex.findall(r"\p{Latin}", text)) >= len(regex.findall(r"\p{L}", text))


def _normalize_language(language: str | None) -> str:
    """Return the primary subtag of `language`. An unknown language is treated as English."""
    return get_primary_language(language or "en")


def _get_scripts(language: str) -> set[str]:
    """Return the ISO 15924 codes of the usual scripts of `language`, by CLDR's likely subtags."""
    import langcodes

    if language in _LATIN_AND_CYRILLIC_LANGUAGES:
        return {"Latn", "Cyrl"}
    is_valid = langcodes.tag_is_valid(language)
    script = (is_valid and langcodes.get(language).maximize().script) or "Latn"
    return _COMPOSITE_SCRIPTS.get(script, {script})
