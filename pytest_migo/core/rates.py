"""Parses rates in the forms `15%` and `0.15`."""

import re
from decimal import Decimal

_RATE = re.compile(r"\s*(\d{1,9}\.?\d*|\.\d+)(e-\d{1,2})?\s*(%?)\s*", re.ASCII | re.IGNORECASE)


def parse_rate(text: object, *, is_difference: bool = False) -> float:
    """Parse `text` to a fraction. `is_difference` requires a percent sign, as 0.5 is ambiguous."""
    match = _RATE.fullmatch(str(text))
    if not match:
        raise ValueError(f"'{text}' is not a rate. Use a percentage or a fraction: 15% or 0.15")
    number = Decimal(match[1] + (match[2] or ""))
    if match[3]:
        return float(number / 100)
    if is_difference and number:
        raise ValueError(f"{text} is ambiguous. Write WER points with a percent sign: {text}%")
    if number >= 1:
        raise ValueError(
            f"{text} is ambiguous. Write {text}% for a percentage, or a fraction below 1"
        )
    return float(number)
