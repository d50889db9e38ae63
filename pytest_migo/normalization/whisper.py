"""OpenAI's text normalizers, reproduced exactly for comparison with published figures."""

import re
from collections.abc import Callable
from functools import cache

from pytest_migo.core.errors import CaseError

# openai-whisper 20250625, the release behind published figures, also rewrites the 1 in "1.5" and
# "$1". `compat="whisper"` follows OpenAI's later, unreleased code, which does not.
_DIGIT_ONE = re.compile(r"\b1(s?)\b")
# The Whisper paper (appendix C) counts letters in these languages.
_LETTER_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "my"})
# OpenAI's code calls `int`, which raises ValueError for more than 4,300 digits.
_OVERLONG_NUMBER = re.compile(r"(?<![\d,.])\d[\d,.]{4000,}")
_DIGITS_TO_LETTERS = str.maketrans("0123456789", "bcdfghjklq", ",.")


def normalize_with_whisper(text: str, language: str) -> list[str]:
    if language != "en":
        return _load_basic_normalizer(split_letters=language in _LETTER_LANGUAGES)(text).split()
    masked_numbers: dict[str, str] = {}

    def mask_number(match: re.Match[str]) -> str:
        letters = match[0].translate(_DIGITS_TO_LETTERS)
        masked_numbers[letters] = match[0].replace(",", "").rstrip(".")
        return f" {letters} "

    try:
        words = _load_english_normalizer()(_OVERLONG_NUMBER.sub(mask_number, text)).split()
    except (ValueError, AssertionError, OverflowError) as error:
        raise CaseError(
            f"`normalizer: whisper` raised {type(error).__name__} on a number in the text. "
            "Use `normalizer: standard`."
        ) from error
    return [masked_numbers.get(word, word) for word in words] if masked_numbers else words


@cache
def _load_english_normalizer() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer = EnglishTextNormalizer(compat="whisper")
    standardize_numbers = normalizer.standardize_numbers
    normalizer.standardize_numbers = lambda text: _DIGIT_ONE.sub(
        r"one\1", standardize_numbers(text)
    )
    function: Callable[[str], str] = normalizer
    return function


@cache
def _load_basic_normalizer(*, split_letters: bool) -> Callable[[str], str]:
    from whisper_normalizer.basic import BasicTextNormalizer

    function: Callable[[str], str] = BasicTextNormalizer(split_letters=split_letters)
    return function
