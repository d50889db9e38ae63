"""Decides whether a token sequence is one word or number, split by spaces or punctuation."""

import re

from pytest_migo.normalization import multilingual
from pytest_migo.normalization.characters import remove_optional_marks
from pytest_migo.normalization.digit_groups import can_be_separate_numbers
from pytest_migo.normalization.english import compounds
from pytest_migo.normalization.homographs import has_optional_yo, is_initialism_homograph
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokenizer import ELIDING_LANGUAGES
from pytest_migo.normalization.tokens import Token, get_token, has_distinctive_case

MAX_COMPOUND_PARTS = 32
_MIN_NAME_PART_LENGTH = 3

# English words keep their apostrophe in code-switched text.
_ENGLISH_CONTRACTION = re.compile(r"[a-z]+'(?:re|ll|ve|d|m|t)|(?:it|he|she|let|who)'s")
# Matches pronounceable letter sequences: "bad", but not "fbi".
_PRONOUNCEABLE = re.compile("(?:[^aeiou]|[^aeiou][lrh]|s[ptckmnw]r?)[aeiou]+[^aeiou][a-z]*")
_APOSTROPHE_LETTER_LANGUAGES = parse_word_set("uz he sw ha haw gn")


def match_compound(
    joined_tokens: list[Token], index: int, separated_tokens: list[Token], start: int, language: str
) -> int:
    """Return the end index of the `separated_tokens` that equal `joined_tokens[index]`, or 0."""
    compound, first_part = joined_tokens[index], separated_tokens[start]
    if not compound.word.isascii() and _is_unmarked_form(first_part, compound, language):
        return 0 if language == "ru" and has_optional_yo(separated_tokens, start) else start + 1
    if not (end := _find_compound_end(compound, separated_tokens, start)):
        return 0
    parts, previous_token = separated_tokens[start:end], get_token(joined_tokens, index - 1)
    if compound.kind == "digits" and len(parts) > 1:
        is_code = (
            compound.joiner == ""
            and previous_token.kind == "word"
            and previous_token.word.isascii()
        )
        if is_code and not any(part.punctuation for part in parts[:-1]):
            return end  # AFM13
        # Only a quantity has a group separator.
        is_quantity = "," in compound.raw_form and parts[1].joiner != "'"
        if compound.joiner == "/" and parts[0].joiner == "-":
            return 0  # 9/11 is not 9-1-1.
        return 0 if is_quantity or can_be_separate_numbers(separated_tokens, start, end) else end
    is_spelled = len(parts) == len(compound.surface_form) > 1
    if is_spelled and is_initialism_homograph(joined_tokens, index, language):
        return 0  # "u s" is not "us".
    has_initialism = has_distinctive_case(joined_tokens, index) or any(
        has_distinctive_case(separated_tokens, part_index) for part_index in range(start, end)
    )
    is_name = compound.case == "title" and (
        (index > 0 and previous_token.punctuation in ("", ","))
        or all(part.case == "title" for part in parts)
    )
    is_joined = _can_join(compound, parts, language, has_initialism=has_initialism, is_name=is_name)
    return end if is_joined else 0


def _is_unmarked_form(token: Token, marked_token: Token, language: str) -> bool:
    """Whether `token` is `marked_token` without its optional diacritics."""
    has_same_tail = token.word[1:] == marked_token.word[1:]
    is_uppercase = token.case == "upper" or (token.case == "title" and has_same_tail)
    if language == "fr":
        is_uppercase = is_uppercase and has_same_tail  # SALE is "sale" or "salé".
    elif language == "it":
        is_uppercase = token.punctuation.startswith("'")  # e' is an ASCII form of è.
    return (
        remove_optional_marks(marked_token.word, language, is_uppercase=is_uppercase) == token.word
    )


def _find_compound_end(compound: Token, tokens: list[Token], start: int) -> int:
    """Return the end index of the tokens from `start` that concatenate to `compound`, or 0."""
    is_numeral = compound.kind == "digits"
    remainder = (compound.word if is_numeral else compound.surface_form).replace("'", "")
    for end, part in enumerate(tokens[start : start + MAX_COMPOUND_PARTS], start + 1):
        letters = (part.word if is_numeral else part.surface_form).replace("'", "")
        if is_numeral and letters in ("oh", "o") and end > start + 1 and part.joiner != "":
            letters = "0"
        if not letters or not remainder.startswith(letters):
            return 0
        if not (remainder := remainder[len(letters) :]):
            return end
    return 0


def _can_join(
    compound: Token, parts: list[Token], language: str, *, has_initialism: bool, is_name: bool
) -> bool:
    """Whether `parts` are equivalent to `compound`.

    `has_initialism`: the compound or a part has distinctive capitals, as in "JP Morgan".
    `is_name`: the compound is capitalized inside a sentence.
    """
    if len(parts) == 1:
        if language in _APOSTROPHE_LETTER_LANGUAGES:
            return False
        if language == "en" or _ENGLISH_CONTRACTION.fullmatch(
            max(compound.surface_form, parts[0].surface_form, key=len)
        ):
            return _is_apostrophe_optional(compound, parts[0])
        return True
    if language in ELIDING_LANGUAGES and parts[1].joiner == "'":
        return compound.word == "aujourdhui"  # l'a is not la
    if any(part.kind in ("digits", "character") for part in parts):
        return False
    is_dotted = all(
        len(part.word) < 3 and part.case != "lower" and part.punctuation == "." for part in parts
    )
    if is_dotted and (parts[-1].case == "upper" or len(parts[-1].word) == 1):
        return True  # Ph. D.
    if language != "en" and (
        "\u200c" in compound.raw_form or multilingual.can_join(parts, language)
    ):
        return not any(part.punctuation.strip("-' ") for part in parts[:-1])
    if all(len(part.surface_form.removesuffix("'s")) == 1 for part in parts):
        is_word = compound.case in ("lower", "title") and compound.raw_length == len(
            compound.surface_form
        )
        if is_word and _PRONOUNCEABLE.fullmatch(compound.surface_form):
            return False
        has_periods = (
            compound.raw_length > len(compound.surface_form) or parts[1].joiner is not None
        )
        return language == "en" or len(parts) > 2 or has_initialism or has_periods
    if parts[0].raw_form == "a" and parts[1].case == "upper" and parts[1].joiner is None:
        return False  # "a PR" is not APR.
    if any(part.joiner == "." and len(part.word) > 2 for part in parts[1:]):
        return False  # john.smith
    if all(part.joiner in ("-", "'", ".", "") for part in parts[1:]):
        return language != "en" or not compounds.HYPHEN_HOMOGRAPH.fullmatch(compound.word)
    if any(part.punctuation.strip("-' ") for part in parts[:-1]):
        return False
    if compound.surface_form.endswith(f"'{parts[-1].surface_form}"):
        return len(parts) == 2 or has_initialism  # "don t": punctuation replaced by spaces
    if (
        is_name
        and language == "en"
        and all(len(part.word) >= _MIN_NAME_PART_LENGTH for part in parts)
    ):
        return True  # Scotiabank
    return has_initialism or (language == "en" and compounds.can_join(parts, compound.word))


def _is_apostrophe_optional(token: Token, other_token: Token) -> bool:
    """Whether omitting the apostrophe preserves the word: CEO's and O'Brien, not it's, we're or
    dog's.
    """
    stem, _, suffix = (token if "'" in token.surface_form else other_token).surface_form.rpartition(
        "'"
    )
    is_initialism_plural = (
        suffix == "s" and "mixed" in (token.case, other_token.case) and stem != "it"
    )
    return is_initialism_plural or len(suffix) > 2 or (len(stem) == 1 and stem not in "ia")


def match_regrouped_digits(
    reference: list[Token], reference_index: int, hypothesis: list[Token], hypothesis_index: int
) -> tuple[int, int] | None:
    """Return the end indices of equal digits in different groups: "555 1234" and "55 51 234"."""
    reference_start, hypothesis_start = reference_index, hypothesis_index
    reference_digits = hypothesis_digits = ""
    while not reference_digits or reference_digits != hypothesis_digits:
        if len(reference_digits) <= len(hypothesis_digits):
            if reference_index == len(reference) or reference[reference_index].kind != "digits":
                return None
            reference_digits, reference_index = (
                reference_digits + reference[reference_index].word,
                reference_index + 1,
            )
        else:
            if hypothesis_index == len(hypothesis) or hypothesis[hypothesis_index].kind != "digits":
                return None
            hypothesis_digits, hypothesis_index = (
                hypothesis_digits + hypothesis[hypothesis_index].word,
                hypothesis_index + 1,
            )
        if len(reference_digits) > MAX_COMPOUND_PARTS or not (
            reference_digits.startswith(hypothesis_digits)
            or hypothesis_digits.startswith(reference_digits)
        ):
            return None
    is_separate = can_be_separate_numbers(
        reference, reference_start, reference_index
    ) or can_be_separate_numbers(hypothesis, hypothesis_start, hypothesis_index)
    is_regrouped = reference_index - reference_start > 1 and hypothesis_index - hypothesis_start > 1
    return (
        (reference_index, hypothesis_index)
        if is_regrouped and reference_digits.isdigit() and not is_separate
        else None
    )
