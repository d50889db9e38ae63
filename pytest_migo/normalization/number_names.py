"""Number names for each language, from Unicode CLDR's rule-based number formats."""

from functools import cache, lru_cache
from typing import Any, Literal

MAX_DIGITS = 15

# Regional number names are unambiguous, so they are accepted in every region: "nonante".
_CLDR_LOCALES = {
    "nb": ("no",),
    "tl": ("fil",),
    "cmn": ("zh",),
    "fr": ("fr", "fr_BE", "fr_CH"),
    "pt": ("pt", "pt_PT"),
}


@cache
def _load_engines(language: str) -> list[Any]:
    from unicode_rbnf import RbnfEngine

    supported_languages = RbnfEngine.get_supported_languages()
    locales = _CLDR_LOCALES.get(language, (language,))
    return [RbnfEngine.for_language(locale) for locale in locales if locale in supported_languages]


@cache
def get_digit_names(language: str) -> list[str]:
    """Return the names of 0 to 9; empty if CLDR has no rules for `language`."""
    engines = _load_engines(language)[:1]
    return [engine.format_number(digit).text for engine in engines for digit in range(10)]


@lru_cache(maxsize=20_000)
def get_number_names(
    numeral: str, language: str, purpose: Literal["CARDINAL", "ORDINAL", "YEAR"] = "CARDINAL"
) -> tuple[str, ...]:
    """Return the names of `numeral` in every gender and case; empty if CLDR has no rule for it."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    if len(numeral) > MAX_DIGITS or not numeral.isdecimal():
        return ()
    names: set[str] = set()
    for engine in _load_engines(language):
        try:
            result = engine.format_number(int(numeral), FormatPurpose[purpose])
        except (RbnfError, ValueError):
            continue
        # The "days" rule set names the days of the lunar month.
        names.update(name for key, name in result.text_by_ruleset.items() if "days" not in key)
    return tuple(sorted(names))


@cache
def get_numerals_by_name(language: str) -> dict[str, str]:
    """Map names in `language` to numerals, for numbers below 100 and round numbers to 10,000."""
    values = *range(100), *range(100, 1000, 50), *range(1000, 10_001, 1000)
    return {
        name.replace("-", " "): str(value)
        for value in values
        for name in get_number_names(str(value), language)
    }
