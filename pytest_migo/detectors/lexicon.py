"""Expands a plan's lexicon into all inflected forms of its entries."""

import re
from collections.abc import Iterator

from pytest_migo.detectors.lexicon_languages import parse_entry
from pytest_migo.detectors.phrases import Phrase, load_word_list, split_phrase
from pytest_migo.plan.plan import Lexicon

_WORD_LISTS_BY_LEVEL = {None: (), "severe": ("severe",), "children": ("severe", "children")}
# Inoffensive words that the inflection rules would derive from the built-in lists.
_EXCLUDED_INFLECTIONS = frozenset(
    {"assed", "brain", "butted", "butting", "cocked", "cocking", "coking", "cracked", "cracking"}
    | {"cumming", "cummin", "ginned", "hoed", "hoeing", "muffed", "muffin", "weeded", "weeding"}
    | {"aled", "alin", "aling", "bummed", "bumming", "gorin", "goring"}
)


def expand_lexicon(lexicon: Lexicon) -> dict[Phrase, str]:
    """Map each word or phrase of `lexicon` to its lemma, the first entry on its word list line."""
    allowed_phrases = {split_phrase(entry) for entry in lexicon.allow}
    list_names = _WORD_LISTS_BY_LEVEL[lexicon.level]
    entry_groups = [line.split(",") for name in list_names for line in load_word_list(name)]
    entry_groups += [[parse_entry(entry).text] for entry in lexicon.add]
    lemmas: dict[Phrase, str] = {}
    for entries in entry_groups:
        phrases = [split_phrase(entry) for entry in entries]
        lemma = lemmas.get(phrases[0], " ".join(phrases[0]))
        for phrase in phrases:
            if phrase and phrase not in allowed_phrases:
                for form in (phrase, *_inflect_phrase(phrase)):
                    if form not in allowed_phrases:
                        lemmas.setdefault(form, lemma)
    return lemmas


def _inflect_phrase(phrase: Phrase) -> Iterator[Phrase]:
    """Yield `phrase` with its first word (`jerked off`) or last word (`strip clubs`) inflected."""
    for index in {0, len(phrase) - 1}:
        for form in _inflect_word(phrase[index]):
            if form not in _EXCLUDED_INFLECTIONS:
                yield (*phrase[:index], form, *phrase[index + 1 :])


def _inflect_word(word: str) -> list[str]:
    """Return the regular English plural, past tense and participle (`-ing`, `-in`) of `word`."""
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return []
    if re.search("[^aeiou]y$", word):
        return [word[:-1] + "ies", word[:-1] + "ied", word + "ing", word + "in"]
    plural = word + ("es" if re.search("([sxz]|[cs]h)$", word) else "s")
    if word.endswith("ie"):
        return [plural, word + "d", word[:-2] + "ying", word[:-2] + "yin"]
    if word.endswith("e"):
        stem = word if word.endswith(("ee", "oe")) else word[:-1]
        return [plural, word + "d", stem + "ing", stem + "in"]
    stems = [word]
    if re.search("[^aeiou][aeiou][^aeiouwxy]$", word):
        # A monosyllable always doubles its final consonant, so `spic` does not yield `spiced`.
        is_monosyllable = len(re.findall("[aeiouy]+", word)) == 1
        stems = [word + word[-1]] + ([] if is_monosyllable else stems)
    return [plural] + [stem + suffix for stem in stems for suffix in ("ed", "ing", "in")]
