"""Parses cell values. In error messages, `column` names the cell and `origin` its file and line."""

import math
import re
import unicodedata
from typing import Any

from pytest_migo.core.errors import UsageError

MAX_NESTING_DEPTH = 32

_CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)")
_DECIMAL_COMMA_NUMBER = re.compile(r"(?:\d{1,3}(?:\.\d{3})+|\d+),\d+")
_COMMA_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(\.\d+)?")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[\s'’](?=\d{3}\b)")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?![\d,.])")
_ID = re.compile(r"(?=.*[\d_])[\w./@+-]*\w")
_NULL_VALUES = frozenset({"", "-", "n/a", "#n/a", "na", "nan", "none", "null"})
# Spreadsheets localize FALSE, and the localized word must not be read as a skip reason.
_FALSE_VALUES = _NULL_VALUES.union(
    ("0", "0.0", "f", "n", "no", "off", "false", "falsch", "faux", "falso", "onwaar")
)
_TRUE_VALUES = frozenset(
    ("1", "1.0", "t", "x", "y", "yes", "on", "true", "wahr", "vrai", "verdadero")
)


def is_date(value: Any) -> bool:
    """Whether `value` is a calendar date, like a call log's `start`, and not an audio offset."""
    return isinstance(value, str) and bool(_DATE.match(value))


def is_missing(value: Any) -> bool:
    """Whether `value` is null, NaN or a placeholder such as `n/a`."""
    return str(value).strip().lower() in _NULL_VALUES


def is_id_like(text: str) -> bool:
    """Whether `text` is one token with a digit or an underscore, such as `17` or `call_a`."""
    return bool(_ID.fullmatch(text))


def fold_name(name: str) -> str:
    """Return a comparison key for `name`, ignoring case, character width and trailing periods."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def parse_label(value: Any, column: str, origin: str) -> str | None:
    """Parse `value` as an id, path or name. The number 17 and the string `17` are equivalent."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None or value != value:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise UsageError(f"{origin}: '{column}' must be text, not {str(value)[:40]}.")
    # pandas converts an integer column to floats if any value is missing.
    return str(value).removesuffix(".0")


def parse_text(value: Any, column: str, origin: str) -> str | None:
    """Parse `value` as a reference or hypothesis, which may be empty. Return None for null."""
    return value if isinstance(value, str) else parse_label(value, column, origin)


def parse_path(value: Any, origin: str) -> str | None:
    """Return the path `value` with forward slashes. Hugging Face stores it as `{"path": ...}`."""
    path = parse_label(value.get("path") if isinstance(value, dict) else value, "audio", origin)
    if path and "\0" in path:
        raise UsageError(f"{origin}: the path {path[:40]!r} contains a null character.")
    return path and path.replace("\\", "/")


def parse_seconds(
    value: Any, column: str, origin: str, delimiter: str | None = None
) -> float | None:
    """Parse a time `value` such as `90.5`, `90,5` or `1:30.5`. Return None if null or blank."""
    if value is None:
        return None
    try:
        if not isinstance(value, str):
            seconds = math.nan if isinstance(value, bool) else float(value)
        elif not value.strip():
            return None
        else:
            text = _THOUSANDS_SEPARATOR.sub("", unicodedata.normalize("NFKC", value).strip())
            seconds = _parse_time_string(text, column, origin, delimiter)
    except (ValueError, TypeError, OverflowError):
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise UsageError(
            f"{origin}: '{column}' must be seconds, such as 90.5 or 1:30.5, "
            f"not '{str(value)[:40]}'."
        )
    return seconds


def _parse_time_string(text: str, column: str, origin: str, delimiter: str | None) -> float:
    if match := _CLOCK_TIME.fullmatch(text):
        return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
    if match := _COMMA_GROUPED_NUMBER.fullmatch(text):
        if match[1]:
            return float(text.replace(",", ""))
        # Spreadsheets delimit cells with semicolons in locales that use a decimal comma.
        if delimiter != ";":
            raise UsageError(
                f"{origin}: '{column}' is '{text}', where the comma can separate decimals or "
                f"thousands. Write {text.replace(',', '.')} or {text.replace(',', '')}."
            )
    if _DECIMAL_COMMA_NUMBER.fullmatch(text):
        return float(text.replace(".", "").replace(",", "."))
    return float(text)


def parse_interval(start: str, end: str, origin: str) -> tuple[float, float]:
    """Return the offset and duration of the segment from `start` to `end`. Both are required."""
    offset = parse_seconds(start, "start", origin) or 0.0
    return offset, compute_duration(offset, parse_seconds(end, "end", origin) or 0.0, origin)


def compute_duration(start: float, end: float, origin: str) -> float:
    if end <= start:
        raise UsageError(f"{origin}: end ({end:g} s) must be greater than start ({start:g} s).")
    return round(end - start, 6)


def parse_channel(value: Any) -> int | None:
    """Parse `value` as a zero-based channel index. Return None for a label such as `phone`."""
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 4 else None


def parse_flag(value: Any) -> bool | str:
    """Parse `value` as a boolean. Return an unrecognized value as a string."""
    text = str(value).strip()
    return False if text.lower() in _FALSE_VALUES else text.lower() in _TRUE_VALUES or text


def parse_reason(value: Any, *, default: str) -> str | None:
    """Parse a cell that is a reason or a boolean flag. Return `default` for a true flag."""
    reason = False if value is None else parse_flag(value)
    return default if reason is True else reason or None


def sanitize_json(value: Any, origin: str, depth: int = 0) -> Any:
    """Return `value` with None for NaN and infinity, which JSON lacks. `depth` is limited."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if not isinstance(value, dict | list):
        return value
    if depth >= MAX_NESTING_DEPTH:
        raise create_nesting_error(origin)
    if isinstance(value, list):
        return [sanitize_json(item, origin, depth + 1) for item in value]
    return {key: sanitize_json(item, origin, depth + 1) for key, item in value.items()}


def create_nesting_error(origin: str) -> UsageError:
    return UsageError(f"{origin}: a row may be nested at most {MAX_NESTING_DEPTH} levels deep.")
