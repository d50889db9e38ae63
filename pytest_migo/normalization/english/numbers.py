"""Parses numbers from English tokens."""

from decimal import Decimal
from typing import NamedTuple

from pytest_migo.normalization.number_names import MAX_DIGITS
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import Token, get_token


def _enumerate_words(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(words.split())}


CARDINAL_VALUES = _enumerate_words(
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""",
    0,
) | _enumerate_words("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_ORDINALS = _enumerate_words(
    """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth""",
    1,
) | _enumerate_words(
    "twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth", 20, 10
)
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALE_LETTERS = {"k": 10**3, "m": 10**6, "mm": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_LARGE_SCALES = frozenset(SCALES) - {"hundred"}
_MEASURES = parse_word_set("""
    dollar euro pound cent percent minute hour day week month milligram mg gram kilo ounce inch
    foot feet mile meter people
""")
_NUMBER_SUFFIXES = parse_word_set("plus odd ish some something fold and point")
_DIGITS = {word: str(value) for word, value in CARDINAL_VALUES.items() if value < 10}
_DIGITS |= dict.fromkeys(("oh", "o", "nought"), "0")


def format_ordinal(value: int) -> str:
    suffix = "th" if 10 < value % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    return f"{value}{suffix}"


# Ordinals below 10 normalize to words, because "second" is usually not a number.
SMALL_ORDINALS = {format_ordinal(value): word for word, value in _ORDINALS.items() if value < 10}
NUMBER_WORDS = frozenset({*CARDINAL_VALUES, *SCALES, *_ORDINALS} - {*SMALL_ORDINALS.values()})


class ParsedNumber(NamedTuple):
    word: str
    end: int


class _ParsedInteger(NamedTuple):
    value: int
    end: int
    is_ordinal: bool = False


def get_phrase_word(tokens: list[Token], index: int) -> str:
    """Return the surface form at `index`, or "" if the text or the phrase ends before it."""
    is_in_phrase = index < len(tokens) and tokens[index - 1].punctuation in ("", "-")
    return tokens[index].surface_form if is_in_phrase else ""


def is_modifier_start(tokens: list[Token], index: int) -> bool:
    """Whether the number word at `index` belongs to the next word: "twenty five-dollar bills"."""
    if get_token(tokens, index).punctuation != "-" or tokens[index - 1].punctuation:
        return False
    next_token = get_token(tokens, index + 1)
    is_word = next_token.kind == "word" and next_token.surface_form not in _ORDINALS
    return is_word and next_token.joiner == "-" and next_token.surface_form not in _NUMBER_SUFFIXES


def parse_number(tokens: list[Token], index: int) -> ParsedNumber | None:
    """Parse the number that starts at `index`, and return its numeral and end index."""
    token = tokens[index]
    if token.kind == "digits":
        if len(token.word) > MAX_DIGITS or not token.word[-1].isdigit():
            return ParsedNumber(token.word, index + 1)
        has_spoken_point = get_phrase_word(tokens, index + 1) == "point" and "." not in token.word
        if has_spoken_point and (fraction := _parse_decimal_digits(tokens, index + 2)):
            return _apply_scale_words(tokens, f"{token.word}.{fraction.word}", fraction.end)
        return _apply_scale_words(tokens, *_merge_zero_groups(tokens, index))
    integer = _parse_integer(tokens, index, token.surface_form)
    if integer is None:
        return None
    if integer.is_ordinal:
        return ParsedNumber(format_ordinal(integer.value), integer.end)
    if get_phrase_word(tokens, integer.end) == "point" and (
        fraction := _parse_decimal_digits(tokens, integer.end + 1)
    ):
        return _apply_scale_words(tokens, f"{integer.value}.{fraction.word}", fraction.end)
    if (
        integer.end == index + 1
        and 15 <= integer.value <= 20
        and (year := _parse_year(tokens, index))
    ):
        return year
    return ParsedNumber(str(integer.value), integer.end)


def _merge_zero_groups(tokens: list[Token], index: int) -> ParsedNumber:
    """Merge "2 500 000" at `index`. Groups without final zeros are more likely a phone number."""
    number = ParsedNumber(tokens[index].word, index + 1)
    digits, end = number
    while len(digits) < MAX_DIGITS and len(group := get_phrase_word(tokens, end)) == 3:
        is_leading_group = len(tokens[index].word) <= 3 and digits[0] != "0"
        if not (is_leading_group and (group + digits).isdigit()) or tokens[end].joiner:
            break
        digits, end = digits + group, end + 1
        number = ParsedNumber(digits, end) if group == "000" else number
    return number


def scale_numeral(numeral: str, factor: int) -> str:
    return f"{(Decimal(numeral) * factor).normalize():f}"


def _apply_scale_words(tokens: list[Token], numeral: str, end: int) -> ParsedNumber:
    previous_factor = 1
    while (factor := SCALES.get(get_phrase_word(tokens, end), 0)) > previous_factor:
        numeral, previous_factor, end = scale_numeral(numeral, factor), factor, end + 1
    return ParsedNumber(numeral, end)


def _parse_below_hundred(tokens: list[Token], index: int, word: str) -> _ParsedInteger | None:
    if word in _ORDINALS:
        return _ParsedInteger(_ORDINALS[word], index + 1, True)
    if (value := CARDINAL_VALUES.get(word)) is None:
        return None
    if value >= 20:
        next_word = (
            "" if is_modifier_start(tokens, index + 1) else get_phrase_word(tokens, index + 1)
        )
        if 0 < CARDINAL_VALUES.get(next_word, 0) < 10:
            return _ParsedInteger(value + CARDINAL_VALUES[next_word], index + 2)
        if 0 < _ORDINALS.get(next_word, 0) < 10:
            return _ParsedInteger(value + _ORDINALS[next_word], index + 2, True)
    return _ParsedInteger(value, index + 1)


def _parse_group(tokens: list[Token], index: int, word: str) -> _ParsedInteger | None:
    """Parse a number at `index` that can precede a scale word: "five", "twelve hundred and six"."""
    part = (
        _ParsedInteger(1, index) if word == "hundred" else _parse_below_hundred(tokens, index, word)
    )
    if part is None or part.is_ordinal:
        return part
    next_word = word if word == "hundred" else get_phrase_word(tokens, part.end)
    if next_word not in ("hundred", "hundredth") or not part.value:
        return part
    if word != "hundred" and is_modifier_start(tokens, part.end):
        return part
    hundreds = _ParsedInteger(part.value * 100, part.end + 1, next_word == "hundredth")
    start = hundreds.end + (get_phrase_word(tokens, hundreds.end) == "and")
    remainder = (
        None
        if hundreds.is_ordinal
        else _parse_below_hundred(tokens, start, get_phrase_word(tokens, start))
    )
    # In "one hundred and two hundred", the "two" starts a new number.
    if not remainder or not remainder.value or get_phrase_word(tokens, remainder.end) == "hundred":
        return hundreds
    if is_modifier_start(tokens, hundreds.end):
        return hundreds
    return _ParsedInteger(hundreds.value + remainder.value, remainder.end, remainder.is_ordinal)


def _parse_integer(tokens: list[Token], index: int, word: str) -> _ParsedInteger | None:
    total, limit = None, 10**15
    group = _ParsedInteger(1, index) if word in _LARGE_SCALES else _parse_group(tokens, index, word)
    while group and (group.value or not total):
        name = word if group.end == index else get_phrase_word(tokens, group.end)
        if group.end > index and is_modifier_start(tokens, group.end):
            name = ""
        factor = 1 if group.is_ordinal or name not in _LARGE_SCALES else SCALES[name]
        if group.value * factor >= limit or (total and name == "point" and limit > 1000):
            break
        value = (total.value if total else 0) + group.value * factor
        if factor == 1:
            return _ParsedInteger(value, group.end, group.is_ordinal)
        total, limit = _ParsedInteger(value, group.end + 1), factor
        start = total.end + (get_phrase_word(tokens, total.end) == "and")
        next_word = get_phrase_word(tokens, start)
        # "five million first quarter" contains no ordinal number.
        is_number = next_word in CARDINAL_VALUES or (next_word in _ORDINALS and factor == 1000)
        is_number = is_number and not is_modifier_start(tokens, total.end)
        group = _parse_group(tokens, start, next_word) if is_number else None
    return total


def _parse_decimal_digits(tokens: list[Token], index: int) -> ParsedNumber | None:
    if get_phrase_word(tokens, index).isdigit() and len(tokens[index].word) <= MAX_DIGITS:
        return ParsedNumber(tokens[index].word, index + 1)
    digits, end = "", index
    while len(digits) < MAX_DIGITS and (digit := _DIGITS.get(get_phrase_word(tokens, end))):
        digits, end = digits + digit, end + 1
    if digits:
        return ParsedNumber(digits, end)
    pair = _parse_below_hundred(tokens, index, get_phrase_word(tokens, index))
    return ParsedNumber(str(pair.value), pair.end) if pair and not pair.is_ordinal else None


def _parse_year(tokens: list[Token], index: int) -> ParsedNumber | None:
    century, next_word = tokens[index], get_phrase_word(tokens, index + 1)
    if next_word in ("oh", "o") and (digit := _DIGITS.get(get_phrase_word(tokens, index + 2))):
        return ParsedNumber(f"{century.word}0{digit}", index + 3)
    remainder = _parse_below_hundred(tokens, index + 1, next_word)
    if (
        not remainder
        or remainder.is_ordinal
        or remainder.value < 10
        or get_phrase_word(tokens, remainder.end) in SCALES
    ):
        return None
    if (
        get_phrase_word(tokens, remainder.end).removesuffix("s") in _MEASURES
        or tokens[remainder.end - 1].punctuation == "-" != century.punctuation
    ):
        return None  # fifteen twenty-dollar bills
    # Counting ("fifteen sixteen") and repetition ("twenty twenty twenty") are not years.
    context_words = [token.word for token in tokens[max(0, index - 2) : index + 3]]
    if context_words.count(century.word) > 2 or remainder.value == int(century.word) + 1 < 20:
        return None
    return ParsedNumber(f"{century.word}{remainder.value}", remainder.end)


def is_digit(token: Token) -> bool:
    return len(token.word) == 1 and token.kind in ("number", "digits")
