"""Formats numbers, names and lines for every report."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pytest_migo.metrics.base import Unit
from pytest_migo.metrics.registry import METRICS, REGRESSION, UNSCORED

MISSING_VALUE = "-"
_MAX_JOINED_NAMES = 12
_MAX_DIGITS = 8
_UNPRINTABLE_PATTERN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Quantity(NamedTuple):
    label: str
    unit: Unit


_QUANTITIES = {
    UNSCORED: Quantity("unscored cases", "count"),
    REGRESSION: Quantity("change in WER", "points"),
} | {name: Quantity(metric.label, metric.unit) for name, metric in METRICS.items()}


def get_quantity(metric: str) -> Quantity:
    """The label and unit of a gate's `metric`. Stored results may name an unregistered one."""
    return _QUANTITIES.get(metric) or Quantity(metric, "factor")


def format_number(value: float | None, format_spec: str) -> str:
    return MISSING_VALUE if value is None else format(value, format_spec)


def format_percent(rate: float | None, digits: int = 2) -> str:
    return format_number(rate, f".{digits}%")


def format_points(delta: float | None, digits: int = 2, *, has_sign: bool = True) -> str:
    """A difference of rates in percentage points, without the unit."""
    return format_number(delta and delta * 100, f"{'+' * has_sign}.{digits}f")


def format_value(value: float | None, unit: Unit, digits: int = 2) -> str:
    if value is None:
        return MISSING_VALUE
    if unit == "points":
        return f"{format_points(value, digits)} points"
    if unit == "count":
        return format_number(value, ",.0f")
    if unit == "factor":
        return format_number(value, f".{digits + 1}g")
    return format_percent(value, digits)


def format_value_and_limit(value: float | None, limit: float, unit: Unit) -> tuple[str, str]:
    """Both numbers, with enough digits to distinguish them."""
    pairs = [
        (format_value(value, unit, digits), format_value(limit, unit, digits))
        for digits in range(2, _MAX_DIGITS + 1)
    ]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_names(names: Iterable[str], max_count: int = _MAX_JOINED_NAMES) -> str:
    """The first `max_count` distinct names, and the number of others."""
    distinct_names = list(dict.fromkeys(names))
    omitted_count = len(distinct_names) - max_count
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(distinct_names[:max_count]) + suffix


def sanitize_line(text: str) -> str:
    """One line without terminal escapes, invalid XML characters or bidirectional overrides."""
    return _UNPRINTABLE_PATTERN.sub(" ", text)
