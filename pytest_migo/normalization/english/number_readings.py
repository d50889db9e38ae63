"""Generates the readings of English numerals, dates, times, amounts and ranges."""

import re
from collections.abc import Iterator

from pytest_migo.normalization.digit_groups import IDENTIFIER_NOUNS, is_noun_phrase_end
from pytest_migo.normalization.english.abbreviations import (
    MONTH_NAMES,
    MONTHS,
    SUBUNITS,
)
from pytest_migo.normalization.english.numbers import (
    SCALE_LETTERS,
    SMALL_ORDINALS,
    format_ordinal,
    scale_numeral,
)
from pytest_migo.normalization.english.spoken_numbers import (
    spell_cardinal,
    spell_fraction,
    spell_numeral,
    spell_ordinal,
)
from pytest_migo.normalization.locales import is_day_first
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import NUMERIC_KINDS, Token, get_token

# Space-terminated words, and the number of tokens that they cover.
Reading = tuple[str, int]

# The letter in these codes is neither a unit nor a scale.
PRODUCT_CODES = parse_word_set("401k 403b 480p 720p 1080p 1440p 2160p")
_PRODUCT_NAMES = parse_word_set("3M 4K 4k 8K 2B")
_RANGE_WORDS = parse_word_set("to and or")
_QUANTITY_UNITS = parse_word_set("percent times x km kg cm mm mg ml m g l meters grams liters")
_FRACTION_UNITS = parse_word_set("cup teaspoon tablespoon inch mile pound ounce more less full")
_ARTICLE_AND_ORDINAL = re.compile(r"an? \w+(?:th|rd)")
_CURRENCIES = parse_word_set("dollars euros pounds yen rupees cents")


def normalize_ordinal(value: int) -> str:
    """Return the normalized form of the ordinal `value`."""
    return SMALL_ORDINALS.get(format_ordinal(value), format_ordinal(value))


def is_scale_suffix(tokens: list[Token], index: int) -> bool:
    """Whether `tokens[index]` multiplies the preceding numeral, as in "5M users".

    A single letter can also be a unit or part of a name (300 K, 3M, 2B), so it must be attached,
    and have a decimal numeral or a plural noun. A lowercase k only needs to be outside "a 5k run".
    """
    previous_token, numeral, token, noun = (
        get_token(tokens, index + offset) for offset in (-2, -1, 0, 1)
    )
    if (
        token.joiner != ""
        or token.raw_form in ("m", "mm")
        or previous_token.word in IDENTIFIER_NOUNS
    ):
        return False
    if (
        numeral.word + token.word in PRODUCT_CODES
        or numeral.word + token.raw_form in _PRODUCT_NAMES
    ):
        return False
    if len(token.word) > 1 or "." in numeral.word:
        return True
    is_plural = noun.word == "people" or (len(noun.word) > 3 and noun.word.endswith("s"))
    is_count = token.raw_form == "k" and previous_token.word not in (
        "a",
        "an",
        "the",
        "my",
        "first",
    )
    return is_count or (is_plural and not token.punctuation)


def get_digit_readings(tokens: list[Token], index: int, spell_digits: bool) -> Iterator[Reading]:
    token = tokens[index]
    previous_token, next_token = get_token(tokens, index - 1), get_token(tokens, index + 1)
    word = token.word
    if spell_digits:
        yield from ((form, 1) for form in spell_numeral(token.surface_form))
        if token.surface_form != word:
            yield from ((form, 1) for form in spell_numeral(word))
    if " " in token.surface_form:
        yield token.surface_form, 1
    if "." in word and word.endswith("0"):
        # 4.40% is 4.4%, but without a unit 4.40 can be a version, a section or a time.
        trimmed_numeral = word.rstrip("0").removesuffix(".")
        has_unit = next_token.kind == "symbol" or next_token.surface_form in _QUANTITY_UNITS
        if has_unit and not token.punctuation and not word.endswith(".000"):
            yield trimmed_numeral, 1
    if spell_digits and word.endswith(".5") and next_token.word.endswith("s"):
        counts = ("a", "an", "1") if word == "1.5" else (word[:-2],)
        unit = next_token.word[:-1] if word == "1.5" else next_token.word
        yield from ((f"{count} {unit} and a half", 2) for count in counts)
    has_scale = next_token.word in SCALE_LETTERS and is_scale_suffix(tokens, index + 1)
    if has_scale and len(word) < 10 and word[-1].isdigit():
        yield scale_numeral(word, SCALE_LETTERS[next_token.word]), 2
    if token.surface_form.endswith(":00"):
        for hour in (word, *(spell_cardinal(word) if spell_digits else ())):
            yield from (
                (f"{hour} {suffix}", 1) for suffix in ("o'clock", "o clock", "oclock", "00")
            )
        if next_token.word in ("am", "pm"):
            yield f"{word}.00", 1
        if next_token.word in ("am", "pm") or (len(word) == 2 and spell_digits):
            yield f"{word}00", 1
    if next_token.word in ("am", "pm") and word[-3:-2] == ".":
        hour, minutes = word.split(".")
        minute_forms = (minutes, *spell_cardinal(minutes)) if minutes != "00" else ()
        yield from [(f"{hour} {suffix}", 1) for suffix in minute_forms] or [(hour, 1)]
    if previous_token.word in MONTHS or next_token.word in MONTHS:
        yield from _get_day_readings(token, next_token)
    if word == "2" and token.joiner == "" == next_token.joiner:
        yield "to", 1  # B2B
    if word[0] == "0" and len(word) == 2 and next_token.joiner == ":":
        yield word[1], 1
    if next_token.kind == "digits" and len(word) <= 3 and len(next_token.word) <= 3:
        if next_token.joiner == "/" and previous_token.word not in (
            "first",
            "last",
            "next",
            "past",
        ):
            is_mixed = previous_token.kind in NUMERIC_KINDS
            forms = spell_fraction(word, next_token.word, is_mixed=is_mixed)
            if not (is_mixed or _can_end_fraction(tokens, index + 2)):
                forms = [form for form in forms if not _ARTICLE_AND_ORDINAL.fullmatch(form)]
            yield from ((form, 2) for form in forms)
        elif next_token.joiner == ":":
            yield from (
                (form, 2) for form in _get_time_readings(word, next_token.word) if spell_digits
            )
            # Without a.m. or p.m., "at 1:10" can be a ratio and "at 1.10" a price.
            if get_token(tokens, index + 2).word in ("am", "pm"):
                yield f"{word}.{next_token.word}", 2
    if next_token.kind == "symbol" and next_token.word in _CURRENCIES:
        yield from _get_money_readings(token, next_token, spell_digits)


def _can_end_fraction(tokens: list[Token], end: int) -> bool:
    """Whether an ordinal before `end` is a denominator: "a third cup", but not "a third time"."""
    return is_noun_phrase_end(tokens, end) or tokens[end].word in _FRACTION_UNITS


def _get_day_readings(token: Token, next_token: Token) -> Iterator[Reading]:
    day = token.surface_form.rstrip("stndrh")
    if not (day.isdigit() and len(day) <= 2 and 1 <= int(day) <= 31):
        return
    ordinal = format_ordinal(int(day))
    for name in (ordinal, *spell_ordinal(day)):
        yield from ((name, 1), (f"the {name}", 1))
        if next_token.word in MONTHS:
            yield from ((f"{name} of", 1), (f"the {name} of", 1))


def get_date_readings(parts: list[Token], locale: str) -> Iterator[Reading]:
    """Yield the readings of 3/5/2021, in the field order of `locale`, and of 2021-03-05."""
    numbers = [int(part.word) for part in parts if part.word.isdigit() and len(part.word) <= 4]
    if len(numbers) < 3 or parts[1].joiner != parts[2].joiner:
        return
    first_number, second_number, _ = numbers
    if first_number > 31:
        year, month, day = numbers
    elif first_number > 12 or (second_number <= 12 and is_day_first(locale)):
        day, month, year = numbers
    else:
        month, day, year = numbers
    if 1 <= month <= 12 and 1 <= day <= 31:
        name, ordinal = MONTH_NAMES[month - 1], normalize_ordinal(day)
        forms = f"{name} {ordinal}", f"{name} the {ordinal}", f"{name} {day}", f"{day} {name}"
        yield from ((f"{form} {year}", 3) for form in (*forms, f"the {ordinal} of {name}"))


def _get_time_readings(hour: str, minutes: str) -> Iterator[str]:
    if not hour.isdigit():
        return
    current_hour, next_hour = int(hour) % 12 or 12, int(hour) % 12 + 1
    names = {
        "15": f"quarter past {current_hour}",
        "30": f"half past {current_hour}",
        "45": f"quarter to {next_hour}",
    }
    if minutes in names:
        yield from (names[minutes], f"a {names[minutes]}")


def _get_money_readings(amount: Token, currency: Token, spell_digits: bool) -> Iterator[Reading]:
    integer_part, _, cents = amount.word.partition(".")
    names = currency.word, currency.word.removesuffix("s")
    if amount.word == "1":
        yield f"a {names[1]}", 2
    if currency.surface_form == "¢" and "." in amount.surface_form and spell_digits:
        yield from ((f"{form} dollars", 2) for form in spell_numeral(amount.surface_form))
    if len(cents) != 2 or not integer_part.isdigit():
        return
    cent_forms = [cents] if cents[0] != "0" else [f"0 {cents[1]}", f"oh {cents[1]}", cents[1]]
    for cent_form in cent_forms:
        for integer_form in (integer_part, "a") if integer_part == "1" else (integer_part,):
            yield from ((f"{integer_form} {name} {cent_form}", 2) for name in names)
        if spell_digits and len(cent_form) > 1:
            yield from ((f"{integer_part} {cent_form}", 1), (f"{integer_part} {cent_form}", 2))
    if spell_digits and integer_part == "1" and currency.word in SUBUNITS:
        unit = SUBUNITS[currency.word][0]
        yield from (
            (f"a {names[1]} {joiner_name}{int(cents)} {unit}", 2) for joiner_name in ("", "and ")
        )
    if spell_digits and 15 <= int(integer_part) <= 20:
        # `parse_number` has parsed "nineteen ninety-nine" as a year.
        yield from ((integer_part + cents, 1), (integer_part + cents, 2))


def get_range_readings(tokens: list[Token], index: int) -> Iterator[Reading]:
    """Yield the readings at `index` that omit a range's first symbol: "$5 to $10", "5%-10%"."""
    token, next_tokens = tokens[index], tokens[index + 1 : index + 5]
    if len(next_tokens) < 3 or next_tokens[0].kind != "symbol":
        return
    sign, upper_bound_token = (
        next_tokens[0],
        next_tokens[2:] if next_tokens[1].word in _RANGE_WORDS else next_tokens[1:3],
    )
    if (
        len(upper_bound_token) == 2
        and upper_bound_token[0].kind == "digits"
        and upper_bound_token[1].word == sign.word
    ):
        yield token.word, 2
        if upper_bound_token[0].joiner == "-":
            yield f"{token.word} to", 2
