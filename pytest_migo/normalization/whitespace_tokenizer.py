"""Tokenizes text at whitespace, and by character in scripts without spaces."""

import re
from array import array
from collections.abc import Iterable
from functools import cache
from typing import cast

import regex

from pytest_migo.normalization.characters import UNSPACED_LANGUAGES, UNSPACED_SCRIPT_PATTERN
from pytest_migo.normalization.tokens import Token, TokenizedText, create_offset_array

_SPACED_WORD = re.compile(r"\S+")


@cache
def _compile_unspaced_pattern() -> re.Pattern[str]:
    # U+001C to U+001F are whitespace in `re` and `str.split`, but not in `regex`.
    return cast(
        "re.Pattern[str]",
        regex.compile(
            rf"(?V1){UNSPACED_SCRIPT_PATTERN}|[\S--[\x1c-\x1f]--{UNSPACED_SCRIPT_PATTERN}]+"
        ),
    )


def split_words(text: str, language: str) -> TokenizedText:
    pattern = _compile_unspaced_pattern() if language in UNSPACED_LANGUAGES else _SPACED_WORD
    matches = list(pattern.finditer(text))
    words = [match[0] for match in matches]
    return create_tokenized_text(
        words, map(len, words), create_offset_array(match.start() for match in matches)
    )


def create_tokenized_text(
    words: list[str], raw_lengths: Iterable[int], start_offsets: "array[int]"
) -> TokenizedText:
    keys = list(zip(words, raw_lengths, strict=True))
    tokens = {(word, raw_length): Token(word, word, raw_length) for word, raw_length in set(keys)}
    return TokenizedText([tokens[key] for key in keys], start_offsets)
