"""Context-dependent English rules: a number becomes one numeral, followed by its currency."""

import re

from pytest_migo.normalization.english.abbreviations import SUBUNITS, SYMBOLS
from pytest_migo.normalization.english.numbers import (
    CARDINAL_VALUES,
    SCALE_LETTERS,
    SCALES,
    SMALL_ORDINALS,
    ParsedNumber,
    get_phrase_word,
    is_digit,
    parse_number,
    scale_numeral,
)
from pytest_migo.normalization.english.vocabulary import CLITICS
from pytest_migo.normalization.number_names import MAX_DIGITS
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokenizer import UNKNOWN_WORD
from pytest_migo.normalization.tokens import (
    CURRENCY_SIGNS,
    NUMERIC_KINDS,
    Replacement,
    Token,
    TokenKind,
    get_token,
)

_CURRENCY_CODES = parse_word_set("usd eur gbp jpy inr rs chf")
_NUMBER_CONTINUATIONS = parse_word_set("point oh o hundredth dollar euro pound").union(
    SUBUNITS, SMALL_ORDINALS.values()
)
# Matches "oh" between numbers, after two digits or before two. See `_encode_token_class`.
_ZERO_AMONG_DIGITS = re.compile(r"..[dn]-o-[do]|d-[do]-o|....o-[do]-d")


def rewrite_tokens(tokens: list[Token], index: int, cursor: int) -> Replacement | None:
    """Return the replacement at or just before `index`. Tokens before `cursor` are consumed."""
    token = tokens[index]
    if token.kind in NUMERIC_KINDS:
        return (
            None if _is_normalized_number(tokens, index) else _rewrite_number(tokens, index, cursor)
        )
    if token.surface_form in CURRENCY_SIGNS:
        return _rewrite_currency_sign(tokens, index, cursor)
    if token.surface_form == "#" and token.joiner == "" and len(tokens[index - 1].word) == 1:
        is_suffix = tokens[index - 1].kind == "word" and get_token(tokens, index + 1).joiner != ""
        return Replacement(index, index + 1, [token._replace(word="sharp")]) if is_suffix else None
    if token.surface_form in CLITICS:
        return _attach_clitic(tokens, index, cursor)
    if token.surface_form in ("oh", "o"):
        return _rewrite_oh(tokens, index)
    if token.surface_form in ("double", "triple"):
        return _expand_repeated_digit(tokens, index)
    # At the start of a text or sentence, > marks a quotation or a new speaker.
    previous_token = get_token(tokens, index - 1)
    if (
        token.surface_form == ">"
        and (previous_token.punctuation or not previous_token.word)
        and token.stride > token.raw_length
    ):
        return Replacement(index, index + 1, ())
    return None


def _is_normalized_number(tokens: list[Token], index: int) -> bool:
    """Whether the number at `index` is a single, already normalized token. This is a fast path."""
    token, next_token = tokens[index], get_token(tokens, index + 1)
    return (
        next_token.kind not in NUMERIC_KINDS
        and next_token.surface_form not in _NUMBER_CONTINUATIONS
        and (token.kind == "digits" or token.surface_form in CARDINAL_VALUES)
        and tokens[index - 1].surface_form not in _CURRENCY_CODES
    )


def _rewrite_number(tokens: list[Token], index: int, cursor: int) -> Replacement | None:
    token, start_index = tokens[index], index
    previous_token = tokens[index - 1] if index > cursor else None
    if (
        previous_token
        and previous_token.punctuation
        and (previous_token.surface_form, previous_token.punctuation) != ("rs", ".")
    ):
        previous_token = None
    if token.surface_form in SCALES:
        if previous_token and previous_token.surface_form == "a":
            start_index -= 1
        elif token.surface_form != "hundred" or get_phrase_word(tokens, index + 1) != "and":
            return None  # "a few million"
    number = parse_number(tokens, index)
    if number is None:
        return None
    if _pluralize_currency(get_phrase_word(tokens, number.end)) in SUBUNITS:
        if money_replacement := _rewrite_spoken_money(tokens, start_index, number):
            return money_replacement
    elif previous_token and previous_token.surface_form in _CURRENCY_CODES:
        return Replacement(
            index - 1, number.end, [_create_number_token(tokens, index, number), previous_token]
        )
    if number.end == start_index + 1 and number.word == token.word:
        return None
    return Replacement(start_index, number.end, [_create_number_token(tokens, start_index, number)])


def _pluralize_currency(currency: str) -> str:
    return currency.rstrip("s") + "s"


def _create_number_token(tokens: list[Token], start_index: int, number: ParsedNumber) -> Token:
    start, last_token = tokens[start_index], tokens[number.end - 1]
    surface_form = " ".join([token.surface_form for token in tokens[start_index : number.end]])
    kind: TokenKind = "digits" if start.kind == "digits" else "number"
    raw_form = "".join(
        [
            token.raw_form + (token.punctuation or " ")
            for token in tokens[start_index : number.end - 1]
        ]
    )
    fields = number.word, surface_form, 0, 0, kind, start.joiner, last_token.punctuation
    can_conflict = start.can_conflict or last_token.word == "second" or " and " in surface_form
    return Token(*fields, "lower", False, True, raw_form + last_token.raw_form, can_conflict)


def _rewrite_currency_sign(tokens: list[Token], index: int, cursor: int) -> Replacement | None:
    start_index, sign = index, tokens[index]
    start = index + 1 + (get_phrase_word(tokens, index + 1) == "-")
    number = _parse_amount(tokens, start)
    if number is None:
        return None
    if sign.joiner == "" and tokens[index - 1].kind == "digits" and tokens[start].joiner is None:
        return None  # 5$ 10$
    if (
        sign.joiner == ""
        and index > cursor
        and tokens[index - 1].word + sign.surface_form in SYMBOLS
    ):
        surface_form = tokens[index - 1].word + sign.surface_form
        word = SYMBOLS[surface_form][0]
        start_index = index - 1
        sign = sign._replace(word=word, surface_form=surface_form, can_conflict=True)
    prefix_tokens = tokens[index + 1 : start]
    amount = _create_number_token(tokens, start, number)._replace(joiner=sign.joiner)
    # In "$5-10", the currency is spoken once, at the end.
    if tokens[number.end - 1].punctuation == "-" and (
        upper_bound := _parse_amount(tokens, number.end)
    ):
        prefix_tokens.append(amount)
        amount, number = _create_number_token(tokens, number.end, upper_bound), upper_bound
    # "$5 million dollars" has a redundant currency name.
    end = number.end + (get_phrase_word(tokens, number.end) in SYMBOLS[sign.surface_form])
    return Replacement(
        start_index,
        end,
        prefix_tokens
        + _normalize_amount(amount, sign._replace(punctuation=tokens[end - 1].punctuation)),
    )


def _parse_amount(tokens: list[Token], index: int) -> ParsedNumber | None:
    if not get_phrase_word(tokens, index) or tokens[index].kind != "digits":
        return None
    number = parse_number(tokens, index)
    if number is None or len(number.word) > MAX_DIGITS + 5 or not number.word[-1].isdigit():
        return None
    factor = SCALE_LETTERS.get(get_phrase_word(tokens, number.end))
    if factor and number.end == index + 1:
        return ParsedNumber(scale_numeral(number.word, factor), number.end + 1)
    return number


def _rewrite_spoken_money(
    tokens: list[Token], start_index: int, number: ParsedNumber
) -> Replacement | None:
    if len(number.word) > MAX_DIGITS or not number.word[-1].isdigit():
        return None
    amount, currency = _create_number_token(tokens, start_index, number), tokens[number.end]
    end = number.end + 1
    if "." in number.word:
        return Replacement(start_index, end, _normalize_amount(amount, currency))
    start = end + (get_phrase_word(tokens, end) == "and")
    if not get_phrase_word(tokens, start) or tokens[start].kind not in NUMERIC_KINDS:
        return None
    cents = parse_number(tokens, start)
    subunits = SUBUNITS[_pluralize_currency(currency.surface_form)]
    if not cents or len(cents.word) > 2 or get_phrase_word(tokens, cents.end) not in subunits:
        return None
    word = f"{number.word}.{cents.word:0>2}"
    amount = amount._replace(
        word=word, surface_form=word if amount.kind == "digits" else amount.surface_form
    )
    return Replacement(
        start_index,
        cents.end + 1,
        _normalize_amount(amount, currency._replace(punctuation=tokens[cents.end].punctuation)),
    )


def _normalize_amount(number: Token, currency: Token) -> list[Token]:
    """Normalize `number` and `currency`: $5.00 to 5 dollars, $3.5 to 3.50 dollars, $0.50 to 50
    cents.
    """
    integer_part, _, fraction = number.word.partition(".")
    name = currency.word if currency.kind == "symbol" else _pluralize_currency(currency.word)
    # $1.000 is a thousand dollars in some locales.
    word = integer_part if fraction in ("", "0", "00") else f"{integer_part}.{fraction:0<2}"
    if integer_part == "0" and word != integer_part and len(fraction) <= 2 and name in SUBUNITS:
        word = str(int(f"{fraction:0<2}"))
        currency = currency._replace(word=SUBUNITS[name][0], surface_form="¢", kind="symbol")
    elif "." in word:
        currency = currency._replace(word=name)
    return [number._replace(word=word, punctuation=""), currency._replace(joiner=None)]


def _attach_clitic(tokens: list[Token], index: int, cursor: int) -> Replacement | None:
    """Return the replacement that attaches the clitic at `index` to its stem: "GE 's"."""
    if index <= cursor or tokens[index - 1].punctuation or tokens[index - 1].kind != "word":
        return None
    stem, clitic = tokens[index - 1], tokens[index]
    if stem.word == UNKNOWN_WORD:
        return None
    word = stem.word + clitic.word
    return Replacement(
        index - 1, index + 1, [stem._replace(word=word, surface_form=word, has_variants=True)]
    )


def _rewrite_oh(tokens: list[Token], index: int) -> Replacement | None:
    """Replace the "oh" at `index` with 0 if its context consists of digits."""
    token_classes = "".join(
        _encode_token_class(tokens, token_index) for token_index in range(index - 2, index + 3)
    )
    if not _ZERO_AMONG_DIGITS.match(token_classes):
        return None
    zero_token = tokens[index]._replace(word="0", kind="number", has_variants=True)
    return Replacement(index, index + 1, [zero_token])


def _encode_token_class(tokens: list[Token], index: int) -> str:
    """Return d (digit), n (other number), o ("oh") or x, then "-" if the phrase continues."""
    token = get_token(tokens, index)
    letter = "o" if token.word in ("oh", "o") else "x"
    if token.kind == "number":
        letter = "d" if is_digit(token) else "n"
    return letter + ("-" if token.punctuation in ("", "-") else ".")


def _expand_repeated_digit(tokens: list[Token], index: int) -> Replacement | None:
    next_word = get_phrase_word(tokens, index + 1)
    if next_word in ("oh", "o"):
        digit = Token("0", next_word, kind="number", has_variants=True)
    elif (
        next_word
        and is_digit(tokens[index + 1])
        and get_phrase_word(tokens, index + 2) not in SCALES
    ):
        digit = tokens[index + 1]
    else:
        return None
    return Replacement(
        index, index + 2, [digit] * (2 if tokens[index].surface_form == "double" else 3)
    )
