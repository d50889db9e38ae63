"""Whether adjacent numbers are groups of one number ("555 0134") or separate ("two 50 mg")."""

from itertools import pairwise

from pytest_migo.normalization.english.abbreviations import MONTHS
from pytest_migo.normalization.english.numbers import SCALES, SMALL_ORDINALS, is_modifier_start
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import NUMERIC_KINDS, Token, get_token

SUPERSCRIPT_DIGITS = frozenset("⁰¹²³⁴⁵⁶⁷⁸⁹")

_MIN_PHONE_DIGITS = 7
_MAX_ADJACENT_NUMBERS = 16
# The group lengths of phone and card numbers that have no leading zero.
_PHONE_LAYOUTS = frozenset({(3, 4), (3, 2, 2), (3, 3, 4), (1, 3, 3, 4), (3, 4, 4), (4, 4, 4, 4)})
_PUNCTUATION = frozenset(",.;?!、。،")
# Fixed expressions in which the slash is not spoken.
_SLASH_IDIOMS = parse_word_set("24/7 9/11 20/20 50/50")
# A number after these nouns is an identifier, which is read in groups: "room three fifty".
IDENTIFIER_NOUNS = parse_word_set("""
    room flight route highway page number extension suite apartment gate bus model form section
    rule code channel unit seat row flat size
""")
_SMALL_ORDINAL_WORDS = frozenset(SMALL_ORDINALS.values())
_YEAR_PREFIX_WORDS = parse_word_set("in of since fiscal year") | MONTHS
_ORDINAL_PREFIX_WORDS = parse_word_set("the my your his her its our their on at") | MONTHS
# Before any other word, the second number can be a modifier: "two fifty dollar cards".
_PHRASE_BOUNDARIES = parse_word_set("""
    a an the and or but so to of in on at by for from with as than per versus is are was were be
    has have had will would can i we you he she it they this that which when if now then today
    tomorrow here there last next this am pm p k o'clock percent basis dollars euros cents
    thousand million billion range level
""")


def get_separator(tokens: list[Token], index: int) -> str:
    """Return the separator between `tokens[index]` and its predecessor, without whitespace."""
    if tokens[index].raw_form[:1] in SUPERSCRIPT_DIGITS:
        return "^"
    return get_token(tokens, index - 1).punctuation.strip(" ()")[:1]


def is_noun_phrase_end(tokens: list[Token], end: int) -> bool:
    """Whether no noun can follow the token before `end`."""
    next_token = get_token(tokens, end)
    is_punctuated = tokens[end - 1].punctuation not in ("", "-")
    return is_punctuated or not next_token.word or next_token.surface_form in _PHRASE_BOUNDARIES


def can_be_duration(tokens: list[Token], index: int) -> bool:
    """Whether the ordinal at `index` can be a number of seconds: "a thirty second break"."""
    previous_word = get_token(tokens, index - 1).word
    if not tokens[index].surface_form.endswith(" second") or previous_word in _ORDINAL_PREFIX_WORDS:
        return False
    return not is_noun_phrase_end(tokens, index + 1)


def can_be_range(tokens: list[Token], index: int) -> bool:
    """Whether the "and" of the number at `index` can separate two bounds: "between one hundred and
    fifty".
    """
    if get_token(tokens, index - 1).word != "between" or " and " not in tokens[index].surface_form:
        return False
    return all(token.word not in ("and", "to") for token in tokens[index + 1 : index + 5])


def get_numeric_range(tokens: list[Token], start_index: int, end: int) -> range:
    """Return the range `start_index:end`, extended over adjacent numeric tokens."""
    min_index, max_index = start_index - _MAX_ADJACENT_NUMBERS, end + _MAX_ADJACENT_NUMBERS
    while start_index > min_index and get_token(tokens, start_index - 1).kind in NUMERIC_KINDS:
        start_index -= 1
    while end < max_index and get_token(tokens, end).kind in NUMERIC_KINDS:
        end += 1
    return range(start_index, end)


def count_joined_groups(tokens: list[Token], index: int) -> int:
    """Count the digit groups that share the separator of `tokens[index]`: 3 in 3/5/2021."""
    numeric_range = get_numeric_range(tokens, index, index + 1)
    return 1 + sum(
        tokens[token_index].joiner == tokens[index].joiner for token_index in numeric_range[1:]
    )


def has_spoken_separator(tokens: list[Token], index: int) -> bool:
    """Whether `tokens[index]` is a denominator, an exponent, or the end of a range or ratio."""
    previous_token, token = get_token(tokens, index - 1), tokens[index]
    if previous_token.kind != "digits" or token.kind != "digits":
        return False
    if token.raw_form[:1] in SUPERSCRIPT_DIGITS:
        return True
    if token.joiner == ":":
        return len(token.word) != 2
    if token.joiner not in ("/", "-", "~") or count_joined_groups(tokens, index) > 2:
        return False
    if token.joiner == "/":
        return f"{previous_token.word}/{token.word}" not in _SLASH_IDIOMS
    # A score, such as 2-1, is read without its hyphen. With spaces, it can be a subtraction.
    is_score = len(previous_token.word) == len(token.word) and previous_token.word >= token.word
    is_score = is_score and previous_token.stride <= previous_token.raw_length + 1
    return not is_score and not is_phone_number(tokens, get_numeric_range(tokens, index, index + 1))


def is_phone_number(tokens: list[Token], numeric_range: range) -> bool:
    groups = [tokens[index].word for index in numeric_range]
    digits = "".join(groups)
    if len(digits) < _MIN_PHONE_DIGITS or not digits.isdigit():
        return False
    if digits[0] == "0" or all(len(group) == 1 for group in groups):
        return True
    if any(
        get_separator(tokens, index) in _PUNCTUATION
        and tokens[index].kind == "digits"
        and (tokens[index].joiner != "." or len(groups) == 2)
        for index in numeric_range[1:]
    ):
        return False
    is_round = all(group.endswith("0") for group in groups)
    is_dictated = len(groups) > 2 and any(tokens[index].kind == "number" for index in numeric_range)
    has_country_code = get_token(tokens, numeric_range.start - 1).surface_form == "+"
    has_layout = tuple(map(len, groups)) in _PHONE_LAYOUTS
    return not is_round and (is_dictated or has_country_code or has_layout)


def can_be_separate_numbers(tokens: list[Token], start_index: int, end: int) -> bool:
    """Whether `tokens[start_index:end]` can be several numbers. Return True if ambiguous."""
    parts = tokens[start_index:end]
    if len(parts) < 2:
        return False
    separators = {get_separator(tokens, index) for index in range(start_index + 1, end)}
    if separators == {"'"}:
        return any(len(part.word.partition(".")[0]) != 3 for part in parts[1:])  # 1'200
    if not separators.isdisjoint(":/~^"):
        return "/".join(part.word for part in parts) != "20/20"
    numeric_range = get_numeric_range(tokens, start_index, end)
    if get_token(tokens, end).joiner in ("/", ":") or tokens[start_index].joiner in ("/", ":"):
        return True  # 1 1/2 is not 11/2.
    if is_phone_number(tokens, numeric_range):
        return False
    if not separators.isdisjoint(_PUNCTUATION):
        return True
    if parts[0].word == "0" or all(len(part.word) == 1 for part in parts):
        return len(numeric_range) == 2 and parts[0].word != "0"
    if len(parts) == 2 and parts[0].word in ("19", "20") and len(parts[1].word) == 2:
        is_year = get_token(tokens, start_index - 1).word in _YEAR_PREFIX_WORDS
        if is_year and not parts[0].punctuation and (parts[0].word, parts[1].word) != ("19", "20"):
            return False
    if any(part.kind == "digits" for part in parts):
        return True
    is_identifier = get_token(tokens, start_index - 1).word in IDENTIFIER_NOUNS
    return not (is_identifier or len(numeric_range) > 2 or is_noun_phrase_end(tokens, end))


def has_merged_numbers(tokens: list[Token], span: range, other_tokens: list[Token]) -> bool:
    """Whether matching `span` of `tokens` with English `other_tokens` merges separate numbers."""
    has_modifier = len(other_tokens) < len(span) and any(
        tokens[index - 1].kind == "number"
        and (tokens[index].kind == "number" or tokens[index].word in _SMALL_ORDINAL_WORDS)
        and is_modifier_start(tokens, index)
        for index in span[1:]
    )
    if has_modifier and any(token.kind == "digits" for token in other_tokens):
        return True
    numbers = [index for index in span if tokens[index].kind in NUMERIC_KINDS]
    other_numbers = [token for token in other_tokens if token.kind in NUMERIC_KINDS]
    ordinal_count = sum(token.word in _SMALL_ORDINAL_WORDS for token in other_tokens)
    if not other_numbers or len(numbers) <= len(other_numbers) + ordinal_count:
        return False
    if all(token.kind == "number" and "-" not in token.raw_form for token in other_numbers) and all(
        tokens[index].kind == "number" for index in numbers
    ):
        return False  # Both texts have the same words.
    if all(token.kind == "number" for token in other_numbers) and len(tokens[numbers[0]].word) == 4:
        return False  # "twenty twenty one" is also 2020 and 1.
    for previous_index, index in pairwise(numbers):
        if index > previous_index + 1:
            if any(
                get_separator(tokens, token_index) in (".", ",", ";")
                for token_index in range(previous_index + 1, index + 1)
            ):
                return True
            continue
        if {tokens[index].joiner, get_token(tokens, index + 1).joiner} & {"/", ":"}:
            continue  # 2 1/2 and 10:30 have dedicated readings.
        if tokens[index].joiner and count_joined_groups(tokens, index) > 2:
            continue  # 1.2.3 and 2021-03-25 have dedicated readings.
        is_sum = (
            tokens[previous_index].word.endswith("000") or tokens[previous_index].word in SCALES
        )
        if not (is_sum and not tokens[previous_index].punctuation) and can_be_separate_numbers(
            tokens, previous_index, index + 1
        ):
            return True
    return False
