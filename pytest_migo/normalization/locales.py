"""Separators, units, dates and currencies of a locale, from CLDR through Babel."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from pytest_migo.core.languages import get_primary_language

if TYPE_CHECKING:
    from babel import Locale

_UNIT_IDS = {
    "km": "length-kilometer",
    "m": "length-meter",
    "cm": "length-centimeter",
    "mm": "length-millimeter",
    "kg": "mass-kilogram",
    "g": "mass-gram",
    "mg": "mass-milligram",
    "l": "volume-liter",
    "ml": "volume-milliliter",
    "h": "duration-hour",
    "min": "duration-minute",
    "kw": "power-kilowatt",
    "kwh": "energy-kilowatt-hour",
    "gb": "digital-gigabyte",
    "%": "concentr-percent",
}
UNIT_SYMBOLS = frozenset(_UNIT_IDS)
_DOLLAR_SIGNS = {"US": "us$", "CA": "c$", "AU": "a$", "HK": "hk$", "BR": "r$"}
# One value for each plural category.
_PLURAL_SAMPLES = (1, 2, 5, 11, 100)


@lru_cache(maxsize=256)
def get_region(locale: str) -> str:
    """Return the region subtag of `locale`: `MX` for `es-MX`, and an empty string for `es`."""
    subtags = re.split("[-_]", locale)[1:]
    return next((subtag.upper() for subtag in subtags if len(subtag) == 2), "")


@lru_cache(maxsize=64)
def _load_locale(locale: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    language = get_primary_language(locale)
    for identifier in (f"{language}_{get_region(locale)}".rstrip("_"), language):
        try:
            return Locale.parse(identifier)
        except (UnknownLocaleError, ValueError):
            continue
    return None


def get_regional_decimal_separator(locale: str) -> str | None:
    """Return the decimal separator, or None if `locale` has no region or is unknown."""
    if not get_region(locale) or (data := _load_locale(locale)) is None:
        return None
    separator: str = data.number_symbols["latn"]["decimal"]
    return separator


@lru_cache(maxsize=64)
def load_unit_names(language: str) -> dict[str, set[str]]:
    """Map international and local unit symbols to the names that follow a number in `language`."""
    from babel.units import format_unit

    names: dict[str, set[str]] = {}
    if (data := _load_locale(language)) is None:
        return names
    for symbol, unit in _UNIT_IDS.items():
        texts = [format_unit(value, unit, "long", locale=data) for value in _PLURAL_SAMPLES]
        long_names = {text.lstrip("0123456789").strip() for text in texts if text[0].isdigit()}
        local_symbol = format_unit(5, unit, "short", locale=data).lstrip("5").strip().lower()
        names[symbol] = long_names
        if local_symbol.isalpha() and local_symbol not in long_names:
            names[local_symbol] = long_names
    return names


def get_month_names(locale: str) -> list[str]:
    """Return the month names used in dates, from January; empty if `locale` is unknown."""
    data = _load_locale(locale)
    return [data.months["format"]["wide"][month] for month in range(1, 13)] if data else []


@lru_cache(maxsize=64)
def get_date_fields(locale: str) -> list[tuple[bool, str]]:
    """Return the long date format of `locale` as (is_field, text). Fields: d, M, MMMM and y."""
    from babel.dates import tokenize_pattern

    data = _load_locale(locale)
    return [
        (True, value[0] * value[1]) if isinstance(value, tuple) else (False, value)
        for _, value in (tokenize_pattern(data.date_formats["long"].pattern) if data else ())
    ]


@lru_cache(maxsize=64)
def is_day_first(locale: str) -> bool:
    """Whether `locale` puts the day before the month in a numeric date that ends with the year."""
    if locale == "en" or (data := _load_locale(locale)) is None:
        return False
    pattern: str = data.date_formats["short"].pattern
    return pattern.find("d") < pattern.find("M")


@lru_cache(maxsize=64)
def is_peso_locale(locale: str) -> bool:
    """Whether `$` means the peso of the locale's region."""
    from babel.numbers import get_currency_name, get_territory_currencies

    currencies = get_territory_currencies(region) if (region := get_region(locale)) else []
    return any("Peso" in get_currency_name(currency, locale="en") for currency in currencies)


def are_different_dollar_signs(sign: str, other_sign: str, locale: str) -> bool:
    """Whether `sign` and `other_sign` differ (`R$`, `$`). `$` is the currency of `locale`."""
    if sign == other_sign or not (sign.endswith("$") and other_sign.endswith("$")):
        return False
    return {sign, other_sign} != {"$", _DOLLAR_SIGNS.get(get_region(locale))}
