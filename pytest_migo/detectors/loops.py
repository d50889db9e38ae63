"""Finds consecutive repetitions of a phrase, a syllable or a symbol."""

import re
from collections.abc import Iterator
from itertools import compress, count
from operator import eq
from typing import NamedTuple

from pytest_migo.detectors.raw_text import RawText, Span

MIN_REPEAT_COUNT = 3
MIN_EXTRA_WORDS = 6
MAX_PHRASE_WORDS = 100
# A loop inside a word (`hahaha…`) or between words (`!!!…`) must be longer than real words are.
_MIN_LOOP_CHARACTERS = 30
_LONG_SEPARATOR = " " * _MIN_LOOP_CHARACTERS
_STRIPPED_TEXT_PATTERN = re.compile(r"\S.*\S", re.DOTALL)
_CHARACTER_LOOP_PATTERN = re.compile(r"(.{1,20}?)\1{7,}")


class Repetition(NamedTuple):
    span: Span
    phrase: list[str]
    repeat_count: int


def find_repetitions(raw_text: RawText) -> list[Repetition]:
    """Return the repetitions in `raw_text` that are long enough to be loops, sorted by offset."""
    words, vocabulary = raw_text.words, raw_text.vocabulary
    repetitions = []
    if len(words) - len(vocabulary) >= MIN_EXTRA_WORDS:
        for start, end, period in sorted(_find_periodic_runs(words)):
            span, phrase = raw_text.get_span(start, end), words[start : start + period]
            repetitions.append(Repetition(span, phrase, (end - start) // period))
    if words and max(map(len, vocabulary)) >= _MIN_LOOP_CHARACTERS:
        for index, word in enumerate(words):
            if len(word) >= _MIN_LOOP_CHARACTERS:
                repetitions += _find_character_loop(word, raw_text.get_span(index, index + 1))
    if _LONG_SEPARATOR in raw_text.unpunctuated_text:
        for separator in re.finditer(f"{_LONG_SEPARATOR}+", raw_text.unpunctuated_text):
            if symbols := _STRIPPED_TEXT_PATTERN.search(raw_text.text, *separator.span()):
                repetitions += _find_character_loop("".join(symbols[0].split()), symbols.span())
    return sorted(repetitions)


def _find_periodic_runs(words: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield the start, end and period of non-overlapping runs of a repeated phrase in `words`.

    Long periods are searched first, because a repeated phrase can contain a shorter loop.
    """
    run_mask = bytearray(len(words))
    for period in range(min(MAX_PHRASE_WORDS, len(words) // MIN_REPEAT_COUNT), 0, -1):
        # In a loop, at least `stride` consecutive words equal the word one period later, so
        # testing one index per stride misses no loop.
        stride = max(MIN_EXTRA_WORDS, (MIN_REPEAT_COUNT - 1) * period)
        is_repeated = map(eq, words[::stride], words[period::stride])
        for start in compress(count(step=stride), is_repeated):
            if run_mask[start]:
                continue
            end = start + period
            while (
                start and not run_mask[start - 1] and words[start - 1] == words[start - 1 + period]
            ):
                start -= 1
            while end < len(words) and not run_mask[end] and words[end] == words[end - period]:
                end += 1
            if end - start >= period + stride and not any(run_mask[start:end]):
                run_mask[start:end] = [True] * (end - start)
                yield start, end, _find_shortest_period(words[start : start + period])


def _find_shortest_period(phrase: list[str]) -> int:
    return next(shift for shift in count(1) if phrase[shift:] + phrase[:shift] == phrase)


def _find_character_loop(text: str, span: Span) -> list[Repetition]:
    """Return the first character loop in `text`, located at `span`, or an empty list."""
    for match in _CHARACTER_LOOP_PATTERN.finditer(text):
        if len(match[0]) >= _MIN_LOOP_CHARACTERS:
            return [Repetition(span, [match[1]], len(match[0]) // len(match[1]))]
    return []
