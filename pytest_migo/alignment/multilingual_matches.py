"""Matches digits, symbols and abbreviations with their spoken forms outside English."""

from collections.abc import Iterator

from pytest_migo.alignment.joins import MAX_COMPOUND_PARTS
from pytest_migo.normalization import locales, multilingual, multilingual_numbers
from pytest_migo.normalization.english.vocabulary import ROMAN_NUMERALS
from pytest_migo.normalization.homographs import get_cased_unit
from pytest_migo.normalization.number_contexts import (
    is_number_homograph,
    is_ordinal_mark,
    is_ordinal_suffix,
    is_rate_phrase,
    is_spoken_range,
    is_weight_context,
)
from pytest_migo.normalization.number_names import get_numerals_by_name
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import CLAUSE_MARKS, Token, get_token

# Languages in which 13 is one word that starts with the name of 3, so "drei zehn" is two numbers.
_COMPOUNDING_LANGUAGES = parse_word_set("de nl sv da no nb")


def match_spoken_form(
    abbreviated_tokens: list[Token],
    abbreviated_start: int,
    spoken_tokens: list[Token],
    spoken_start: int,
    *,
    language: str,
    locale: str,
) -> Iterator[tuple[int, int]]:
    """Yield the end indices of the spans of `spoken_tokens` that verbalize `abbreviated_tokens`."""
    is_number = abbreviated_tokens[abbreviated_start].kind == "digits"
    if is_number:
        forms = multilingual_numbers.get_number_forms(
            abbreviated_tokens, abbreviated_start, language, locale
        )
    elif _is_detached_unit(abbreviated_tokens, abbreviated_start, spoken_tokens, spoken_start) or (
        abbreviated_tokens[abbreviated_start].word == "£"
        and is_weight_context(spoken_tokens, spoken_start)
    ):
        return
    else:
        forms = _expand_abbreviation(abbreviated_tokens, abbreviated_start, language, locale)
    letters = ""
    for end, token in enumerate(
        spoken_tokens[spoken_start : spoken_start + MAX_COMPOUND_PARTS] if forms else (),
        spoken_start + 1,
    ):
        letters += token.word
        if abbreviated_tokens[abbreviated_start].word == "%" and is_rate_phrase(
            spoken_tokens, spoken_start, end
        ):
            return
        if letters in forms and not (
            is_number
            and (
                _is_split_number(
                    abbreviated_tokens,
                    abbreviated_start + forms[letters],
                    spoken_tokens,
                    spoken_start,
                    end,
                    language,
                )
                or is_spoken_range(spoken_tokens, spoken_start, end)
                or (
                    (end == spoken_start + 1 or token.kind == "character" or language == "ko")
                    and is_number_homograph(spoken_tokens, spoken_start, language)
                )
            )
        ):
            yield abbreviated_start + forms[letters], end
        next_token = get_token(spoken_tokens, end)
        if (
            abbreviated_tokens[abbreviated_start].kind == "symbol"
            and token.punctuation[:1] in CLAUSE_MARKS
        ):
            return
        if is_number and token.punctuation.strip("-' "):
            is_ordinal = token.kind == "digits" and token.punctuation == "."
            is_phone_number = len(abbreviated_tokens[abbreviated_start].word) >= 7
            if not (is_ordinal or is_phone_number):
                return  # "vingt, deux" is two numbers.
        if is_number and token.kind == next_token.kind == "digits":
            return
        if (
            is_number
            and language in _COMPOUNDING_LANGUAGES
            and len(abbreviated_tokens[abbreviated_start].word) == 2
        ):
            numbers = get_numerals_by_name(language)
            if token.word in numbers and numbers.get(next_token.word) == "10":
                return


def _is_detached_unit(
    abbreviated_tokens: list[Token],
    abbreviated_start: int,
    spoken_tokens: list[Token],
    spoken_start: int,
) -> bool:
    """Whether only `spoken_tokens` has punctuation between number and unit: "tre, per cento"."""
    number = get_token(abbreviated_tokens, abbreviated_start - 1)
    is_unit = number.kind == "digits" and not number.punctuation
    return is_unit and get_token(spoken_tokens, spoken_start - 1).punctuation[:1] in CLAUSE_MARKS


def _is_split_number(
    abbreviated_tokens: list[Token],
    abbreviated_end: int,
    spoken_tokens: list[Token],
    start_index: int,
    end: int,
    language: str,
) -> bool:
    """Whether the match would split one spoken number in two: "vingt-deux" as "20, 2"."""
    last_token, next_token = (
        abbreviated_tokens[abbreviated_end - 1],
        get_token(abbreviated_tokens, abbreviated_end),
    )
    if (
        next_token.kind != "digits"
        or next_token.joiner == ":"
        or spoken_tokens[end - 1].punctuation.strip("-")
    ):
        return False
    numerals = last_token.word, next_token.word
    if end == len(spoken_tokens) or not all(
        numeral.isdecimal() and len(numeral) < 8 for numeral in numerals
    ):
        return False
    letters = "".join(token.word for token in spoken_tokens[start_index : end + 1])
    first_value, second_value = map(int, numerals)
    return any(
        {letters, f"{letters}s"} & {*multilingual_numbers.get_cardinals(str(value), language)}
        for value in (first_value + second_value, first_value * second_value)
    )


def _expand_abbreviation(
    tokens: list[Token], index: int, language: str, locale: str
) -> multilingual_numbers.SpokenForms:
    token, previous_token = tokens[index], get_token(tokens, index - 1)
    if get_cased_unit(tokens, index) is not None or is_ordinal_suffix(tokens, index):
        return {}
    if token.word == "°" and is_ordinal_mark(tokens, index, language):
        return {}
    names = multilingual.get_symbol_names(token.word, language, locale)
    has_quantity = previous_token.kind == "digits" or previous_token.word == "°"
    if (
        token.word == "г"
        and len(previous_token.word) == 4
        and (token.punctuation or previous_token.word < "2100")
    ):
        return dict.fromkeys(("год", "года", "году"), 1)
    if token.word == "st" and has_quantity:
        return {}  # "5 St." is pieces or hours.
    if (
        token.word == "см"
        and token.punctuation == "."
        and (previous_token.punctuation or not previous_token.word)
    ):
        return {}  # "см. выше" is "see above".
    if has_quantity:
        names += multilingual.UNITS.get(token.word, "").split()
    if has_quantity or (len(token.word) > 1 and token.word in locales.UNIT_SYMBOLS):
        unit_names = locales.load_unit_names(language).get(token.word, ())
        names += multilingual.join_letters(unit_names, language)
    if token.word == "-" and get_token(tokens, index - 2).kind == "digits":
        names = list(multilingual.RANGE_WORDS.get(language, ())) + names  # 3月-5月
    if token.punctuation == "." and not has_quantity:
        names += multilingual.DOTTED_ABBREVIATIONS.get(token.word, "").split()
    if token.word in ROMAN_NUMERALS and token.case == "upper" and token.word != "xl":
        numeral = str(ROMAN_NUMERALS[token.word])
        names += (numeral, *multilingual_numbers.get_cardinals(numeral, language))
        names += multilingual_numbers.get_ordinals(numeral, language)
    match = multilingual.FRENCH_ROMAN_ORDINAL.fullmatch(token.word)
    if (
        language == "fr"
        and match
        and token.raw_form.startswith(match[1].upper())
        and token.word != "vie"
    ):
        numeral = str(ROMAN_NUMERALS.get(match[1].lower(), ""))
        ordinals = multilingual_numbers.get_ordinals(numeral, language)
        names += [numeral + match[2], *(name for name in ordinals if name.endswith(match[2]))]
    forms = dict.fromkeys(names, 1)
    if token.punctuation == "." and len(token.word) == 1 and index + 1 < len(tokens):
        letters = token.word + tokens[index + 1].word  # z. B.
        abbreviations = multilingual.SYMBOL_NAMES | multilingual.DOTTED_ABBREVIATIONS
        forms |= dict.fromkeys(abbreviations.get(letters, "").split(), 2)
    return forms
