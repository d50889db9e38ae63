"""Generates the readings (equivalent word sequences) of a token, only where two texts differ."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pytest_migo.normalization.characters import remove_optional_marks
from pytest_migo.normalization.digit_groups import IDENTIFIER_NOUNS
from pytest_migo.normalization.english.abbreviations import (
    ABBREVIATIONS,
    CLIPPED_WORDS,
    MONTHS,
    SYMBOLS,
    TITLES,
    UNITS,
    WEEKDAYS,
)
from pytest_migo.normalization.english.contractions import (
    can_follow_verb,
    can_precede_tokens,
    expand_contraction,
)
from pytest_migo.normalization.english.number_readings import (
    PRODUCT_CODES,
    Reading,
    get_date_readings,
    get_digit_readings,
    get_range_readings,
    is_scale_suffix,
    normalize_ordinal,
)
from pytest_migo.normalization.english.numbers import (
    SCALES,
    SMALL_ORDINALS,
)
from pytest_migo.normalization.english.vocabulary import BRITISH_ISE, ROMAN_NUMERALS
from pytest_migo.normalization.homographs import CASED_UNITS, get_cased_unit
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import NUMERIC_KINDS, Token, get_token, has_distinctive_case

# The spoken names of each `Token.joiner`.
_JOINER_NAMES = {
    ".": ("dot", "point"),
    "/": ("slash", "per", "or", "over", "out of", "by", "a", "an"),
    "-": ("to", "through", "dash"),
    ":": ("to",),
    "~": ("to",),
}
_NUMBERED_NOUNS = parse_word_set(
    "war phase part chapter act volume type class stage level title tier section"
)
_UNIT_PREFIX_WORDS = parse_word_set("° sq degrees")
_ANSWER_PREFIX_WORDS = parse_word_set("is was said say says answered replied voted vote or oh")
_SENTENCE_OPENERS = parse_word_set("""
    the a an it i we you he she they then turn take go this that there and but so please
    north south east west
""")
_UPPERCASE_ABBREVIATIONS = parse_word_set("usd eur gbp jpy inr chf inc ltd corp okay")
_JOB_TITLES = parse_word_set("vice manager director engineer analyst")
_RARE_READINGS = {"no": ("number",), "one": ("i",)}
_NUMBER_OPENERS = parse_word_set(
    "a an and oh o nought point half tens twos hundreds hundredth thousandth"
) | {*SMALL_ORDINALS.values()}
_SINGLE_SCALE_LETTERS = frozenset("kmbt")
_PHRASE_MARKS = frozenset("/-:'\"")
_LENGTH_UNITS = parse_word_set("m km cm mm ft")
_EXPONENT_NAMES = {"2": "square", "3": "cubic"}
_CALENDAR_WORDS = MONTHS | WEEKDAYS
_DATE_PREFIX_WORDS = parse_word_set(
    "on in since until till by from to through next last this every of"
)
_DETERMINERS = parse_word_set("a an the my your our his her their")
# In 'win' and 'thin', the apostrophe closes a quotation.
_DROPPED_G = re.compile(r"[aeiouy].*in$")


def get_readings(
    tokens: list[Token], index: int, *, spell_digits: bool, locale: str
) -> list[Reading]:
    """Return the readings at `index`. `spell_digits` must be False if both texts have digits, where
    "20 5" is not "25".
    """
    token = tokens[index]
    if not token.has_variants:
        return [(token.word + " ", 1)]
    previous_token, next_token = get_token(tokens, index - 1), get_token(tokens, index + 1)
    readings = [(token.word, 1)]
    if token.kind == "digits":
        readings += get_digit_readings(tokens, index, spell_digits)
    elif (
        len(token.word) == 1
        and token.joiner != "/"
        and previous_token.kind in NUMERIC_KINDS
        and get_token(tokens, index - 2).word in IDENTIFIER_NOUNS
    ):
        pass  # The B of "seat 5B" is no unit.
    elif previous_token.word + token.word in PRODUCT_CODES:
        pass
    elif (unit_names := get_cased_unit(tokens, index)) is not None:
        readings += [(name, 1) for name in unit_names]
    else:
        readings += [(form, 1) for form in _get_word_readings(tokens, index)]
        if (
            token.surface_form in _LENGTH_UNITS
            and next_token.word in _EXPONENT_NAMES
            and token.stride == token.raw_length
        ):
            readings += [(f"{_EXPONENT_NAMES[next_token.word]} {form}", 2) for form, _ in readings]
    if token.word in _SINGLE_SCALE_LETTERS and not is_scale_suffix(tokens, index):
        readings = [reading for reading in readings if reading[0] not in SCALES]
    if token.kind in NUMERIC_KINDS:
        readings += get_range_readings(tokens, index)
        readings += [("i", 1)] if token.word == "1" and _can_be_roman_one(tokens, index) else []
    if token.kind == "digits" and next_token.joiner in ("/", "-"):
        readings += get_date_readings(tokens[index : index + 3], locale)
    joiner_names = _get_separator_names(token, previous_token)
    if token.joiner == "-" and next_token.surface_form == "=":
        joiner_names = ("minus",)
    readings += [
        (f"{joiner_name} {form}", token_count)
        for joiner_name in joiner_names
        for form, token_count in readings
    ]
    return [(form + " ", token_count) for form, token_count in readings]


def _can_be_roman_one(tokens: list[Token], index: int) -> bool:
    """Whether an I at `index` is a numeral ("type I"), and not a pronoun ("the part I need")."""
    noun = get_token(tokens, index - 1)
    has_determiner = get_token(tokens, index - 2).word in _DETERMINERS and noun.case == "lower"
    is_pronoun = has_determiner and noun.word != "phase" and not tokens[index].punctuation
    return noun.word in _NUMBERED_NOUNS and not noun.punctuation and not is_pronoun


def _get_separator_names(token: Token, previous_token: Token) -> tuple[str, ...]:
    if token.kind != "digits" and token.joiner == "/":
        if previous_token.surface_form in UNITS or previous_token.surface_form in ABBREVIATIONS:
            return tuple(name for name in _JOINER_NAMES["/"] if name != "or")  # km/h
        if token.word in ("no", "her", "she", "or", "off", "false"):
            return "slash", "or"
    if token.kind != "digits":
        return _JOINER_NAMES.get(token.joiner or "", ()) if token.joiner in (".", "/") else ()
    if token.joiner == "/" and previous_token.kind == "digits":
        return "slash", "over", "out of"
    if token.joiner == ":" and len(token.word) == 2:
        return ()  # 5:10 is not "five to ten".
    return _JOINER_NAMES.get(token.joiner or "", ())


@lru_cache(maxsize=20_000)
def get_first_words(word: str, surface_form: str) -> frozenset[str]:
    """Return the first words of a token's readings in any context, and of its split forms."""
    forms = [word, surface_form, surface_form.replace("'", ""), surface_form.partition("'")[0]]
    forms += [*expand_contraction(surface_form, is_verb=True), *_get_spelling_variants(word)]
    for table in (ABBREVIATIONS, TITLES, UNITS, SYMBOLS, _RARE_READINGS):
        forms += table.get(surface_form, ())
    forms += [
        name
        for raw_form in CASED_UNITS
        if raw_form.lower() == surface_form
        for name in CASED_UNITS[raw_form]
    ]
    forms += [f"{surface_form}g"] if surface_form.endswith("in") else []
    forms += _EXPONENT_NAMES.values() if surface_form in _LENGTH_UNITS else []
    if surface_form in ROMAN_NUMERALS:
        forms += _get_roman_readings(surface_form)
    if not word.isascii():
        forms.append(remove_optional_marks(word, "en", is_uppercase=False))
    return frozenset(form.partition(" ")[0] for form in forms)


def can_start_number(token: Token) -> bool:
    return token.kind == "number" or token.word in _NUMBER_OPENERS or token.word.endswith("ties")


def can_start_phrase(tokens: list[Token], index: int) -> bool:
    """Whether a different reading of `tokens[index]` can start with its own normalized word."""
    token = tokens[index]
    if token.kind != "digits":
        return token.kind == "number" and " " in token.surface_form
    if (
        ":" in token.surface_form
        or " " in token.surface_form
        or token.punctuation[:1] in _PHRASE_MARKS
    ):
        return True
    return get_token(tokens, index + 1).word in MONTHS or any(get_range_readings(tokens, index))


def _get_roman_readings(surface_form: str) -> tuple[str, ...]:
    value = ROMAN_NUMERALS[surface_form]
    return str(value), normalize_ordinal(value), f"the {normalize_ordinal(value)}"


def _get_word_readings(tokens: list[Token], index: int) -> Iterator[str]:
    previous_token, token, next_token = (get_token(tokens, index + offset) for offset in (-1, 0, 1))
    surface_form = token.surface_form
    if token.kind == "symbol":
        yield from () if token.word == "sharp" else SYMBOLS.get(surface_form, ())
        return
    if token.kind == "number":
        yield surface_form
        return
    is_initialism = is_undotted_initialism(tokens, index)
    for form in expand_contraction(
        surface_form, is_verb=surface_form == "name's" or can_follow_verb(next_token.word)
    ):
        if is_initialism and "'" not in surface_form:
            break  # IM is not "I'm".
        if token.punctuation or can_precede_tokens(form, next_token, get_token(tokens, index + 2)):
            yield form
    for form in () if is_initialism else ABBREVIATIONS.get(surface_form, ()):
        if _is_valid_expansion(form, tokens, index):
            yield form
    if (
        previous_token.kind in NUMERIC_KINDS
        or previous_token.surface_form in _UNIT_PREFIX_WORDS
        or token.joiner == "/"
    ):
        yield from UNITS.get(surface_form, ())
    if (
        surface_form in TITLES
        and not is_initialism
        and _is_abbreviated(token, previous_token, next_token)
    ):
        yield from TITLES[surface_form]
    elif surface_form == "v" and previous_token.case == next_token.case == "title":
        yield "versus"
    if token.punctuation.startswith("'") and _DROPPED_G.search(surface_form):
        yield f"{surface_form}g"
    if surface_form == "no" and is_number_abbreviation(tokens, index):
        yield "number"
    # Xi and Liv are names, and "an IV" is no number.
    is_numeral = (
        len(surface_form) > 1 and token.case != "title" and previous_token.word not in _DETERMINERS
    )
    is_numeral = is_numeral and (
        token.case == "lower" or bool(previous_token.word) or not next_token.word
    )
    if surface_form in ("iv", "xl", "xxx"):
        is_modifier = not token.punctuation and next_token.word not in (
            "",
            "was",
            "of",
            "and",
            "in",
        )
        is_numeral = is_numeral and previous_token.case != "lower" and not is_modifier
        is_numeral = is_numeral and previous_token.word != "size"
    if surface_form in ROMAN_NUMERALS and (is_numeral or previous_token.word in _NUMBERED_NOUNS):
        yield from _get_roman_readings(surface_form)
    yield from _get_spelling_variants(token.word)


def is_undotted_initialism(tokens: list[Token], index: int) -> bool:
    """Whether `tokens[index]` is capitalized as an initialism: OCT and MR, unlike Oct. and Mr."""
    previous_token, token, next_token = (get_token(tokens, index + offset) for offset in (-1, 0, 1))
    if token.case != "upper" or token.word in _UPPERCASE_ABBREVIATIONS:
        return False
    is_unit_or_title = previous_token.kind in NUMERIC_KINDS or next_token.case == "title"
    return not is_unit_or_title and has_distinctive_case(tokens, index)


def is_number_abbreviation(tokens: list[Token], index: int) -> bool:
    """Whether "no." at `index` means "number", not an answer before a sentence: "5 agreed"."""
    previous_token, token, number, noun = (
        get_token(tokens, index + offset) for offset in (-1, 0, 1, 2)
    )
    if token.punctuation != "." or number.kind != "digits":
        return False
    if previous_token.word in _ANSWER_PREFIX_WORDS and (
        token.case == "lower" or previous_token.word != "is"
    ):
        return False
    if previous_token.word and not previous_token.punctuation:
        return True
    is_plural = noun.word in ("people", "more", "of") or noun.word.endswith("s")
    return bool(number.punctuation) or not is_plural or noun.word in ("is", "was", "has")


def _is_street_suffix(tokens: list[Token], index: int) -> bool:
    """Whether "St." or "Dr." at `index` follows a street name, and is not a title before a name."""
    second_previous_token, previous_token, next_token = (
        get_token(tokens, index + offset) for offset in (-2, -1, 1)
    )
    if previous_token.punctuation or previous_token.word in _DETERMINERS or not previous_token.word:
        return False
    if previous_token.case == "lower" and previous_token.kind not in NUMERIC_KINDS:
        return False
    if next_token.case != "title" or next_token.word in _SENTENCE_OPENERS:
        return True
    return tokens[index].punctuation not in ("", ".") or second_previous_token.kind in NUMERIC_KINDS


def _is_valid_expansion(form: str, tokens: list[Token], index: int) -> bool:
    """Whether the abbreviation can mean `form`: "St." is not "street" in "to St. Louis"."""
    previous_token, token, next_token = (get_token(tokens, index + offset) for offset in (-1, 0, 1))
    if not token.punctuation.startswith(".") and previous_token.word in _DETERMINERS:
        if token.case == "upper" and previous_token.case != "upper" and next_token.case != "title":
            return False  # the APR, an ML model
        if token.case == "lower" and token.surface_form in CLIPPED_WORDS:
            return False
    if token.raw_form == "Mg" and previous_token.kind not in NUMERIC_KINDS:
        return False  # magnesium
    if form in ("street", "drive"):
        is_uncased = token.case == "lower" and next_token.case != "title"
        is_uncased = (
            is_uncased and bool(previous_token.word) and previous_token.word not in _DETERMINERS
        )
        return is_uncased or _is_street_suffix(tokens, index)
    if form in ("saint", "doctor"):
        has_name = form == "doctor" or bool(next_token.word)
        return has_name and (token.case == "upper" or not _is_street_suffix(tokens, index))
    if form == "senior":
        return next_token.case != "title" or next_token.word in _JOB_TITLES
    if form == "miz":
        has_quantity = (
            previous_token.kind in NUMERIC_KINDS
            and not previous_token.punctuation
            and next_token.case == "lower"
        )
        return not has_quantity and (token.case != "upper" or next_token.case != "lower")
    is_unit = (
        previous_token.kind in NUMERIC_KINDS or previous_token.surface_form in _UNIT_PREFIX_WORDS
    )
    return form not in ("fort", "mount") or not is_unit or next_token.case == "title"


def _is_abbreviated(token: Token, previous_token: Token, next_token: Token) -> bool:
    """Whether `token`, such as "Gen" or "Sun", is an abbreviation between its adjacent tokens."""
    has_period, has_number = token.punctuation.startswith("."), next_token.kind == "digits"
    if token.case == "lower":
        return False
    if token.surface_form in _CALENDAR_WORDS:
        is_mid_sentence = bool(next_token.word) and next_token.case == "lower"
        is_date = has_number or previous_token.kind == "digits"
        is_date = is_date or (
            has_period and (is_mid_sentence or previous_token.word in _DATE_PREFIX_WORDS)
        )
        return is_date or not _CALENDAR_WORDS.isdisjoint(
            (previous_token.surface_form, next_token.surface_form)
        )
    if has_number:  # A personal title precedes a name: "Rev. 2" is a revision.
        return token.surface_form in ("fig", "ch", "apt", "co", "v")
    has_name = next_token.case == "title" and len(next_token.word) > 1
    return has_period or (token.case == "title" and not token.punctuation and has_name)


@lru_cache(maxsize=10_000)
def _get_spelling_variants(word: str) -> tuple[str, ...]:
    american_spelling = BRITISH_ISE.sub("z", word)
    return (american_spelling,) if american_spelling != word and not word.endswith("lyses") else ()
