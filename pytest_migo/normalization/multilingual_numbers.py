"""The spoken forms of numbers, fractions, ranges, times and dates outside English.

Number names come from CLDR. The rules here add the forms that CLDR does not list.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import product

from pytest_migo.normalization import locales
from pytest_migo.normalization.chinese import CHINESE_LANGUAGES
from pytest_migo.normalization.digit_groups import count_joined_groups, has_spoken_separator
from pytest_migo.normalization.multilingual import (
    RANGE_WORDS,
    SYMBOL_NAMES,
    UNITS,
    get_symbol_names,
    join_letters,
)
from pytest_migo.normalization.number_contexts import is_korean_quantity, is_ordinal_mark
from pytest_migo.normalization.number_names import get_digit_names, get_number_names
from pytest_migo.normalization.tables import parse_table, parse_word_set
from pytest_migo.normalization.tokens import CURRENCY_SIGNS, Token, get_token

# Maps each spoken form, without spaces, to the number of tokens that it covers.
SpokenForms = dict[str, int]

_HAN_LANGUAGES = CHINESE_LANGUAGES | {"ja"}
_DOT_ORDINAL_LANGUAGES = parse_word_set(
    "de tr da no nb nn fi et lv cs sk sl hr sr bs hu pl is fo lb eu"
)
# German capitalizes nouns, so only these words indicate that a period ends a sentence.
_GERMAN_SENTENCE_OPENERS = parse_word_set("""
    der die das den dem ein eine ich du er sie es wir ihr man und aber oder dann danach da so also
    ja nein was wer wie wo wann warum wenn als in im am an auf mit bei für von zu nach jetzt
    heute doch auch nun hier dort dies diese dieser bitte danke
""")
_GERMAN_ARTICLES = parse_word_set("am im vom zum zur beim dem den des")
# Before a month or one of these nouns, an ordinal is written as a bare number.
_BARE_ORDINAL_LANGUAGES = parse_word_set("ru uk be bg pl")
_ORDINAL_NOUN = re.compile("г$|год|р[оі]к|роц|век|клас|этаж|числ|rok|wiek")
_DECIMAL_WORDS = parse_word_set(
    "komma virgule coma punto virgola vírgula przecinek virgül 点 점 จุด दशमलव"
)
_CLOCK_WORDS = parse_table("zh:点 yue:点 ja:時 ko:시 fr:h,heure,heures es:y it:e pt:e")
_MINUTE_WORDS = parse_table("zh:分 yue:分 ja:分 ko:분")
_HOUR_WORDS = parse_word_set("uhr uur")
_PERCENT_PREFIXES = parse_table("zh:百分之 yue:百分之")
_FRACTION_INFIXES = parse_table("zh:分之 yue:分之 ja:分の ko:분의")
# The suffix that turns an ordinal into a denominator, and the denominators that are irregular.
_DENOMINATOR_SUFFIXES = parse_table("de:l es: pt: fr: it: nl: ru: uk: sv:del,delar")
_DENOMINATORS = parse_table("""
    de2:halb,halbe,halbes,halber,halben es2:medio,media es3:tercio,tercios pt2:meio,meia
    pt3:terço,terços fr2:demi,demie fr3:tiers fr4:quart,quarts it2:mezzo,mezza nl2:half,halve
""")
# The forms of N.5, by language or by language and N.
_HALF_PATTERNS = parse_table("""
    tr:{}buçuk tr0:yarım hi:साढ़े{} hi0:आधा hi1:डेढ़ hi2:ढाई de:{}einhalb de1:anderthalb,eineinhalb
    nl1:anderhalf,anderhalve ru1:полтора,полторы es:{}ymedio,{}ymedia fr:{}etdemi,{}etdemie
""")
# Each substitution adds a variant of every name that it matches.
_VARIANTS = {
    "de": [("^ein(?=hundert|tausend)", "")],
    "ru": [("^одна (?=тысяч)", "")],
    "uk": [("^одна (?=тисяч)", "")],
    "hi": [("^एक (?=.)", ""), ("\u093c", "")],
    "zh": [("(?<=[百千万])([一二三四五六七八九])[十百千]$", r"\1"), ("^二(?=[百千万亿])", "两")],
    "ar": [
        (r"ون\b", "ين"),
        (r"(?<=\w\w\w)ية (?=مائة)|ة (?=مائة)", ""),
        (r"(?<!مائ)(?<!\w عشر)ة\b(?! عشر)", ""),
        (r"(?<=ت)ان\b", "ين"),
        (r"(?<=مائت)ان$", "ا"),
        (r"(?<=مائت)ين$", "ي"),
        ("مائ", "مئ"),
        ("[أإآ]", "ا"),
    ],
}


def has_ordinal_dot(tokens: list[Token], index: int, language: str) -> bool:
    """Whether the dot after `tokens[index]` marks an ordinal, not the end of a sentence."""
    token, next_token = tokens[index], get_token(tokens, index + 1)
    if language not in _DOT_ORDINAL_LANGUAGES or token.punctuation != "." or len(token.word) > 3:
        return False
    if language == "de" and get_token(tokens, index - 1).word in _GERMAN_ARTICLES:
        return token.raw_form.replace(".", "").isdigit()  # also the date in "am 3.4."
    if next_token.kind != "word" or not next_token.word or not token.word.isdigit():
        return False
    if language == "de":
        return next_token.case == "lower" or next_token.word not in _GERMAN_SENTENCE_OPENERS
    return next_token.case == "lower" or _is_month(next_token, language)


def _is_month(token: Token, language: str) -> bool:
    return token.word in map(str.lower, locales.get_month_names(language))


def get_number_forms(tokens: list[Token], index: int, language: str, locale: str) -> SpokenForms:
    """Return the spoken forms of the token spans that start with the digits at `index`."""
    token, next_token = tokens[index], get_token(tokens, index + 1)
    cardinals = get_cardinals(token.word, language)
    if has_spoken_separator(tokens, index):
        words = RANGE_WORDS.get(language, ()) if token.joiner in ("-", "~") else ()
        return {word + name: 1 for word in words for name in (token.word, *cardinals)}
    ordinals = get_ordinals(token.word, language)
    forms = {} if has_ordinal_dot(tokens, index, language) else dict.fromkeys(cardinals, 1)
    if _can_be_ordinal(tokens, index, language):
        forms |= dict.fromkeys(ordinals, 1)
    if (
        len(token.word) == 2
        and token.word.isdecimal()
        and next_token.word == "年"
        and (token.word[0] >= token.word[1])
    ):
        forms |= dict.fromkeys(_spell_digits(token.word, language), 1)  # 九八年
    if token.word[0] == "0" and ":" in (token.joiner, next_token.joiner):
        forms |= dict.fromkeys(get_cardinals(token.word[1:], language), 1)
    if next_token.word == "%":
        forms |= _combine_forms(2, _PERCENT_PREFIXES.get(language, ()), cardinals)
    if next_token.kind == "digits" and next_token.joiner:
        forms |= _get_fraction_forms(tokens, index, language)
        forms |= _get_date_forms(tokens[index : index + 3], language, locale)
    elif next_token.joiner in ("", "-", "'", ".") and (
        next_token.word != "°" or is_ordinal_mark(tokens, index + 1, language)
    ):
        forms |= _get_suffixed_forms(tokens[index : index + 3], language)
    return forms | _get_infixed_forms(tokens[index : index + 3], language, locale)


def _can_be_ordinal(tokens: list[Token], index: int, language: str) -> bool:
    token, next_token = tokens[index], get_token(tokens, index + 1)
    if language in _BARE_ORDINAL_LANGUAGES and (
        _ORDINAL_NOUN.match(next_token.word) or _is_month(next_token, language)
    ):
        return True
    if token.punctuation == "." and (
        not next_token.word or next_token.word in _GERMAN_SENTENCE_OPENERS
    ):
        return has_ordinal_dot(tokens, index, language)
    return language in _DOT_ORDINAL_LANGUAGES and token.punctuation.startswith(".")


def _combine_forms(token_count: int, *parts: Iterable[str]) -> SpokenForms:
    return dict.fromkeys(map("".join, product(*parts)), token_count)


def _get_suffixed_forms(tokens: list[Token], language: str) -> SpokenForms:
    """Return the forms of a suffixed numeral: 3-mal, 5'te, 20er Jahre, 1er, 3º and 5-й."""
    numeral, suffix = tokens[0].word, tokens[1]
    forms: SpokenForms = {}
    if suffix.joiner != ".":
        names = get_cardinals(numeral, language)
        if language == "ko" and len(numeral) == 1:
            names = tuple(name for name in names if is_korean_quantity(name, suffix.word))
        if language == "tr" and suffix.word[0] in "eiüu":
            names = tuple(re.sub("dört$", "dörd", name) for name in names)
        forms = _combine_forms(2, names, [suffix.word])
        if language == "de" and suffix.word == "er" and len(tokens) == 3:
            forms |= _combine_forms(3, names, [suffix.word + tokens[2].word])
    is_unit = suffix.word in locales.UNIT_SYMBOLS or (suffix.joiner == "" and suffix.word in UNITS)
    if len(suffix.word) <= 3 and not is_unit:
        suffixes = {"º": ("o", "er"), "ª": ("a",), "°": ("o",)}.get(suffix.raw_form, (suffix.word,))
        forms |= {name: 2 for name in get_ordinals(numeral, language) if name.endswith(suffixes)}
    return forms


def _get_fraction_forms(tokens: list[Token], index: int, language: str) -> SpokenForms:
    numerator, denominator = tokens[index].word, tokens[index + 1].word
    if tokens[index + 1].joiner != "/" or count_joined_groups(tokens, index + 1) > 2:
        return {}
    numerators = numerator, *get_cardinals(numerator, language)
    if infixes := _FRACTION_INFIXES.get(language):
        denominators = denominator, *get_cardinals(denominator, language)
        return _combine_forms(2, denominators, infixes, numerators)
    has_noun = not tokens[index + 1].punctuation and len(get_token(tokens, index + 2).word) > 3
    if numerator == "1" and has_noun and language in ("es", "pt"):
        return {}  # "un quinto piso" is a fifth floor.
    names = _DENOMINATORS.get(language + denominator, ())
    if not names and denominator != "2":
        suffixes = _DENOMINATOR_SUFFIXES.get(language, ())
        names = tuple(_combine_forms(0, get_ordinals(denominator, language), suffixes))
    return _combine_forms(2, numerators[1:], names)


def _get_date_forms(tokens: list[Token], language: str, locale: str) -> SpokenForms:
    numerals = [token.word for token in tokens if token.word.isdecimal() and len(token.word) <= 4]
    if len(numerals) < 3 or tokens[1].joiner != tokens[2].joiner or tokens[1].joiner == ":":
        return {}
    if len(numerals[0]) == 4:
        year, month, day = numerals
    elif len(numerals[2]) == 4 and locales.is_day_first(locale):
        day, month, year = numerals
    else:
        return {}
    day, month = day.lstrip("0"), month.lstrip("0")
    if not (day and month and int(day) <= 31 and int(month) <= 12):
        return {}
    fields = {
        "d": (day, *get_cardinals(day, language), *get_ordinals(day, language)),
        "M": (month, *get_cardinals(month, language)),
        "MMMM": join_letters(locales.get_month_names(locale)[int(month) - 1 :][:1], language),
        "y": (year, *get_cardinals(year, language)),
    }
    parts = [
        fields.get(text, ()) if is_field else join_letters([text.replace(".", "")], language)
        for is_field, text in locales.get_date_fields(locale)
    ]
    return _combine_forms(3, *parts) if parts else {}


def _get_infixed_forms(tokens: list[Token], language: str, locale: str) -> SpokenForms:
    """Return the forms with the unit between two numbers, for "3,50 €" and "14:30 Uhr"."""
    words = [token.word for token in tokens] + ["", ""]
    integer_part, _, fraction = words[0].partition(".")
    is_time = len(tokens) > 1 and tokens[1].joiner == ":" and len(words[1]) == 2
    units: Iterable[str]
    if tokens[0].surface_form.endswith(":00"):
        hours = integer_part, *get_cardinals(integer_part, language)
        return (
            _combine_forms(1, hours, _CLOCK_WORDS.get(language, ()))
            if language in _MINUTE_WORDS
            else {}
        )
    if len(fraction) == 2 and words[1] in {*CURRENCY_SIGNS, "euro", "euros"}:
        units = (
            get_symbol_names(words[1], language, locale) if words[1] in SYMBOL_NAMES else [words[1]]
        )
        token_count = 2
    elif len(fraction) == 2 and words[1] in _HOUR_WORDS:
        units, token_count = [words[1]], 2
    elif is_time and words[2] in _HOUR_WORDS:
        fraction, units, token_count = words[1], [words[2]], 3
    elif is_time:
        fraction, units, token_count = words[1], _CLOCK_WORDS.get(language, ()), 2
    else:
        return {}
    integer_part = integer_part.lstrip("0") or "0"
    integer_names = integer_part, *get_cardinals(integer_part, language)
    fraction_names = [fraction, *get_cardinals(fraction, language)]
    unpadded_names = (
        [fraction[1], *get_cardinals(fraction[1], language)] if fraction[0] == "0" else []
    )
    minute_words = _MINUTE_WORDS.get(language, ()) if is_time else ()
    forms = _combine_forms(
        token_count, integer_names, units, fraction_names + unpadded_names, minute_words
    )
    # 三点五 is 3.5, so 3:05 needs its zero or its minute word.
    return forms | _combine_forms(
        token_count, integer_names, units, fraction_names + ([] if minute_words else unpadded_names)
    )


@lru_cache(maxsize=10_000)
def get_ordinals(numeral: str, language: str) -> tuple[str, ...]:
    return join_letters(
        _add_variants(get_number_names(numeral, language, "ORDINAL"), language), language
    )


@lru_cache(maxsize=10_000)
def get_cardinals(numeral: str, language: str) -> tuple[str, ...]:
    integer_part, _, fraction = numeral.partition(".")
    if len(integer_part) > 1 and integer_part[0] == "0":
        return () if fraction else _spell_digits(integer_part, language)
    names = _add_variants(get_number_names(integer_part, language), language)
    if fraction:
        fraction_names = list(_spell_digits(fraction, language))
        # 三点十五 is a time of day.
        if fraction[0] != "0" and language not in _HAN_LANGUAGES:
            fraction_names += get_number_names(fraction, language)
        forms = list(_combine_forms(0, names, sorted(_DECIMAL_WORDS), fraction_names))
        if fraction == "5":
            patterns = _HALF_PATTERNS.get(language + integer_part) or _HALF_PATTERNS.get(
                language, ()
            )
            forms += [pattern.format(name) for pattern in patterns for name in names]
        return join_letters(forms, language)
    # Two digit names are an approximation ("zwei, drei Tage"), not a number of two digits.
    if names and len(integer_part) > 2:
        names += _spell_digits(integer_part, language)
    # unicode-rbnf omits the zeros of Chinese and Japanese years, which are spelled digits.
    if len(integer_part) == 4 and language not in _HAN_LANGUAGES:
        names += get_number_names(integer_part, language, "YEAR")
    if language == "hi" and len(integer_part) == 4 and integer_part[1] != "0":
        remainder_names = get_cardinals(integer_part[2:].lstrip("0"), language) or ("",)
        names += _combine_forms(
            0, get_cardinals(integer_part[:2], language), ["सौ"], remainder_names
        )
    if language in _HAN_LANGUAGES and 5 <= len(integer_part) <= 8 and integer_part.endswith("0000"):
        names.append(f"{integer_part[:-4]}万")
    return join_letters(names, language)


def _add_variants(names: Iterable[str], language: str) -> list[str]:
    variants = set(names)
    for pattern, replacement in _VARIANTS.get(language, ()):
        variants |= {re.sub(pattern, replacement, name) for name in variants}
    return sorted(variants)


def _spell_digits(digits: str, language: str) -> tuple[str, ...]:
    names = get_digit_names(language)
    if not names or not digits.isdecimal() or len(digits) > 20:
        return ()
    spelled_digits = "".join(names[int(digit)] for digit in digits)
    variants = [spelled_digits.replace("一", "幺")] if language in CHINESE_LANGUAGES else []
    return join_letters([spelled_digits, *variants], language)
