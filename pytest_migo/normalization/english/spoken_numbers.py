"""Generates the English spoken forms of numerals."""

import re
from functools import lru_cache

from pytest_migo.normalization.english.numbers import format_ordinal
from pytest_migo.normalization.number_names import MAX_DIGITS, get_number_names

_NUMERAL = re.compile(r"(\d*)(?:\.(\d+))?(st|nd|rd|th|'?s)?((?: \w+)*)")
_COMMON_FRACTIONS = {"5": ("1", "2"), "25": ("1", "4"), "75": ("3", "4")}
_SCALE_LETTERS = {" k": " thousand", " b": " billion", " bn": " billion"}


@lru_cache(maxsize=10_000)
def spell_numeral(numeral: str) -> tuple[str, ...]:
    """Return the spoken forms of `numeral`, such as "1200", "2.5 million", "21st" or "1990s"."""
    match = _NUMERAL.fullmatch(numeral) if len(numeral) <= 2 * MAX_DIGITS else None
    if not match:
        return ()
    integer_part, fraction, suffix, scale = match.groups()
    if fraction:
        names = _spell_decimal(integer_part or "0", fraction)
    elif suffix and suffix.endswith("s"):
        names = [_pluralize_name(name) for name in spell_cardinal(integer_part)]
    elif suffix and not format_ordinal(int(integer_part or 0)).endswith(suffix):
        return ()  # a code, such as 4ND
    else:
        names = list(spell_ordinal(integer_part) if suffix else spell_cardinal(integer_part))
        if not suffix and not scale and 2 < len(integer_part) <= 12:
            names.append(" ".join(_get_cardinal_names(digit)[0] for digit in integer_part))
    scales = dict.fromkeys((scale, _SCALE_LETTERS.get(scale, scale)))
    forms = [name + scale_suffix for name in names for scale_suffix in scales]
    if integer_part == "1" and scale and not fraction:
        forms += [scale_suffix.lstrip() for scale_suffix in scales]
    if integer_part in ("500000", "500000000"):
        forms.append("half a million" if integer_part == "500000" else "half a billion")
    if (
        not suffix
        and not fraction
        and len(integer_part) in (7, 10)
        and integer_part.rstrip("0") == integer_part[0] + "5"
    ):
        scale = "million" if len(integer_part) == 7 else "billion"
        forms += [f"{name} and a half {scale}" for name in spell_cardinal(integer_part[0])]
    return tuple(forms)


def spell_cardinal(digits: str) -> tuple[str, ...]:
    if len(digits) > 1 and digits[0] == "0":
        suffix = " ".join(_get_cardinal_names(digit)[0] for digit in digits[:MAX_DIGITS])
        return suffix, suffix.replace("zero", "oh"), suffix.replace("zero", "o")
    names = _get_cardinal_names(digits)
    if len(digits) in (3, 4) and digits[-3:] != "000":
        # In pairs or hundreds: "nineteen oh five", "twelve hundred and fifty".
        leading_name, trailing_digits = _get_cardinal_names(digits[:-2])[0], digits[-2:]
        suffixes = ["hundred"] if trailing_digits == "00" else list(spell_cardinal(trailing_digits))
        if trailing_digits != "00":
            suffixes += [
                f"hundred {conjunction}{_get_cardinal_names(trailing_digits)[0]}"
                for conjunction in ("", "and ")
            ]
        names += [f"{leading_name} {suffix}" for suffix in suffixes]
    for name in tuple(names):
        if re.match("one (hundred|thousand|[mb]illion)", name):
            names += [f"a {name[4:]}", name[4:]]
    return tuple(dict.fromkeys(names))


def spell_ordinal(digits: str) -> tuple[str, ...]:
    names = _add_british_variants(get_number_names(digits, "en", "ORDINAL"))
    return (*names, *(name[4:] for name in names if name.startswith("one ")))


def spell_fraction(numerator: str, denominator: str, *, is_mixed: bool) -> list[str]:
    """Return the spoken forms of a fraction. `is_mixed` indicates a preceding integer: 2 1/2."""
    if not (numerator.isdigit() and denominator.isdigit()):
        return []
    parts = {"2": ["half"], "4": ["quarter", "fourth"]}.get(
        denominator, list(spell_ordinal(denominator))
    )
    if numerator == "1":
        forms = [f"{count} {part}" for part in parts for count in ("one", "a", "an")]
        forms += [*parts, "half a", "half an"] if denominator == "2" else []
    else:
        forms = [f"{count} {part}s" for part in parts for count in spell_cardinal(numerator)]
    return forms + [f"and {form}" for form in forms if is_mixed]


def _get_cardinal_names(digits: str) -> list[str]:
    return _add_british_variants(get_number_names(digits, "en"))


def _add_british_variants(names: tuple[str, ...]) -> list[str]:
    american_names = [name.replace("-", " ").replace(",", "") for name in names[:1]]
    british_names = [
        re.sub(r"hundred (?!\w+illion|thousand)", "hundred and ", name) for name in american_names
    ]
    british_names = [
        re.sub(r"(thousand|illion) (?=\w+(?: (?!hundred|thousand)\w+)?$)", r"\1 and ", name)
        for name in british_names
    ]
    return list(dict.fromkeys(american_names + british_names))


def _spell_decimal(integer_part: str, fraction: str) -> list[str]:
    digits = " ".join(_get_cardinal_names(digit)[0] for digit in fraction)
    fraction_forms = {digits: None, digits.replace("zero", "oh"): None}
    if len(fraction) == 2:
        fraction_forms |= dict.fromkeys(spell_cardinal(fraction))
    integer_prefixes = [f"{name} " for name in spell_cardinal(integer_part)]
    integer_prefixes += ["", "oh ", "nought "] if integer_part == "0" else []
    names = [
        f"{integer_prefix}point {fraction_form}"
        for integer_prefix in integer_prefixes
        for fraction_form in fraction_forms
    ]
    if parts := _COMMON_FRACTIONS.get(fraction.rstrip("0")):
        forms = spell_fraction(*parts, is_mixed=False)
        names += (
            forms
            if integer_part == "0"
            else [
                f"{integer_prefix}and {form}"
                for integer_prefix in integer_prefixes
                for form in forms
            ]
        )
    return names


def _pluralize_name(name: str) -> str:
    return name[:-1] + "ies" if name.endswith("y") else name + ("es" if name[-1] == "x" else "s")
