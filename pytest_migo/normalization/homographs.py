"""Words whose letter case or diacritics are their only difference from another word."""

import re

from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import (
    NUMERIC_KINDS,
    Token,
    get_context,
    get_token,
    has_distinctive_case,
    is_sentence_start,
)

# Initialisms that are read letter by letter, and whose letters also spell a word.
_INITIALISMS = {
    "en": parse_word_set("""
        us it who am sat act led eat pa ma la id ad or in me hi so no do as at be he my an cod ups
        sap ira add per doe dot era rip aids sad mad all lad sob tia ide are ed oh
    """),
    "de": parse_word_set("ob es er ab"),
    "es": parse_word_set("usa uva ir"),
    "fr": parse_word_set("ce sa or eu us"),
    "it": parse_word_set("usa ci"),
    "pt": parse_word_set("eu usa se"),
}
# Initialisms that normalize to the same word as Mr., Mrs., Ms. and vs.
TITLE_INITIALISMS = parse_word_set("MR MRS MS VS")
# Words whose pronunciation changes with an initial capital.
_CAPITONYMS = parse_word_set("""
    Polish Reading Nice August Job Lima Mobile Herb Natal Rainier Tangier Male Said Colon Worms
    Millet Ares Degas Tours Angers Ravel Seat
""")
_DETERMINERS = parse_word_set("the a our your their its my")

# Unit symbols that name another unit in any other letter case.
CASED_UNITS = {
    "mW": ("milliwatts", "milliwatt"),
    "mWh": ("milliwatt hours", "milliwatt hour"),
    "mHz": ("millihertz",),
    "mJ": ("millijoules", "millijoule"),
    "mPa": ("millipascals", "millipascal"),
    "mΩ": ("milliohms", "milliohm"),
    "mM": ("millimolar",),
    "mS": ("millisiemens",),
    "mN": ("millinewtons", "millinewton"),
    "mT": ("milliteslas", "millitesla"),
    "meV": ("millielectronvolts",),
    "nM": ("nanomolar",),
    "Nm": ("newton meters", "newton meter"),
    "Kb": ("bitrate_kbps", "kilobit"),
    "Mb": ("megabits", "megabit"),
    "Gb": ("gigabits", "gigabit"),
    "Tb": ("terabits", "terabit"),
    "MBps": ("megabytes per second",),
    "GBps": ("gigabytes per second",),
    "KBps": ("kilobytes per second",),
    "kBps": ("kilobytes per second",),
    "Mg": ("megagrams", "megagram"),
    "Mm": ("megameters", "megameter"),
    "Ms": ("megaseconds", "megasecond"),
    "MV": ("megavolts", "megavolt"),
    "MA": ("megaamperes",),
    "ML": ("megaliters", "megaliter"),
    "Ml": ("megaliters", "megaliter"),
    "Cal": ("kilocalories",),
    "MM": ("million",),
    "M": ("million",),
    "G": (),
    "S": (),
    "T": ("trillion", "teslas", "tesla"),
    "мВт": (),
    "мВ": (),
    "мГц": (),
    "Мб": (),
    "Гб": (),
}
_INITIALISM_HOMOGRAPHS = frozenset().union(*_INITIALISMS.values())
# Milli and mega, pico and peta, and bit and byte differ only in letter case.
_CASE_SENSITIVE_UNIT = re.compile("[mMpP][A-Za-z]{1,2}|[kKGT][bB]")


# Without their diacritics, these are other words.
DIACRITIC_HOMOGRAPHS = parse_word_set("""
    résumé résumés resumé resumés exposé exposés rosé pâté saké lamé maté piqué divorcé
    chargé öre año años más
    всё всём нёбо нёба осёл мёл шлём падёж берёт узнаём узнаёт узнаёшь узнаёте признаём признаёт
    совершённый совершённого сёл сёла слёз вёсел лёт съём заём поём тёлка вёдро передохнём
""")


def is_case_sensitive(raw_form: str) -> bool:
    """Whether the meaning of `raw_form` can depend on its letter case in some context."""
    if raw_form.islower() and "." not in raw_form:
        return False
    if (
        raw_form in CASED_UNITS
        or raw_form in TITLE_INITIALISMS
        or _CASE_SENSITIVE_UNIT.fullmatch(raw_form)
    ):
        return True
    if raw_form in _CAPITONYMS:
        return True
    is_listed = raw_form.lower().replace(".", "") in _INITIALISM_HOMOGRAPHS
    return is_listed and (raw_form.isupper() or "." in raw_form)


def is_capitonym(tokens: list[Token], index: int) -> bool:
    """Whether mid-sentence capitalization changes how `tokens[index]` is pronounced: "Polish"."""
    token = tokens[index]
    return (
        token.raw_form in _CAPITONYMS and not token.joiner and not is_sentence_start(tokens, index)
    )


def is_lowercase_in_cased_text(tokens: list[Token], index: int) -> bool:
    return tokens[index].case == "lower" and any(
        neighbor.case != "lower" for neighbor in get_context(tokens, index)
    )


def has_optional_yo(tokens: list[Token], index: int) -> bool:
    """Whether the text near `index` writes ё where it is optional, so that its е is never ё."""
    return any(
        "ё" in neighbor.word and neighbor.word not in DIACRITIC_HOMOGRAPHS
        for neighbor in get_context(tokens, index)
    )


def has_different_unit_case(token: Token, other_token: Token) -> bool:
    """Whether `token` and `other_token` differ in SI prefix or in bit and byte: mU and MU."""
    if other_token.case == "lower" and token.raw_form != "kB":
        return False
    if not _CASE_SENSITIVE_UNIT.fullmatch(token.raw_form) or token.case != "mixed":
        return False
    has_different_prefix = (
        token.raw_form[0] in "mMpP" and token.raw_form[0] != other_token.raw_form[0]
    )
    return has_different_prefix or {token.raw_form[-1], other_token.raw_form[-1]} == {"b", "B"}


def get_cased_unit(tokens: list[Token], index: int) -> tuple[str, ...] | None:
    """Return the names of `tokens[index]` if it is a case-sensitive unit, otherwise None."""
    token = tokens[index]
    if token.raw_form not in CASED_UNITS or get_token(tokens, index - 1).kind not in NUMERIC_KINDS:
        return None
    return None if is_uppercase_text(tokens, index) else CASED_UNITS[token.raw_form]


def is_uppercase_text(tokens: list[Token], index: int) -> bool:
    """Whether `tokens[index]` and the adjacent words are all uppercase."""
    context_tokens = tokens[max(0, index - 3) : index] + tokens[index + 1 : index + 3]
    cases = {neighbor.case for neighbor in context_tokens if neighbor.kind == "word"}
    return tokens[index].raw_form.isupper() and "upper" in cases and "lower" not in cases


def is_initialism(tokens: list[Token], index: int, language: str) -> bool:
    """Whether `tokens[index]` is written as an initialism that also spells a word: U.S., WHO."""
    token = tokens[index]
    return token.surface_form in _INITIALISMS.get(language, ()) and (
        "." in token.raw_form or (token.case == "upper" and has_distinctive_case(tokens, index))
    )


def is_initialism_homograph(tokens: list[Token], index: int, language: str) -> bool:
    """Whether `tokens[index]` is a word spelled like an initialism: "us", but not "the us"."""
    previous_token = get_token(tokens, index - 1)
    return (
        tokens[index].surface_form in _INITIALISMS.get(language, ())
        and not is_initialism(tokens, index, language)
        and get_token(tokens, index + 1).joiner != ""  # AT&T
        and not (
            previous_token.kind in NUMERIC_KINDS
            and tokens[index].surface_form in ("am", "ad", "us")
        )
        and not (previous_token.word in _DETERMINERS and tokens[index].surface_form == "us")
    )
