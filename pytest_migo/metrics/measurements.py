"""Per-case measurements. They are stored and summed, and rates are computed last."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


def safe_divide(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


@dataclass(frozen=True, slots=True)
class Ratio:
    """Both terms are integers, which the exact permutation test requires."""

    numerator: int
    denominator: int

    @property
    def value(self) -> float | None:
        return safe_divide(self.numerator, self.denominator)

    @classmethod
    def from_sum(cls, ratios: Sequence["Ratio"]) -> "Ratio":
        return cls(
            sum(ratio.numerator for ratio in ratios), sum(ratio.denominator for ratio in ratios)
        )


@dataclass(frozen=True, slots=True)
class Count:
    count: int

    @property
    def value(self) -> int:
        return self.count

    @classmethod
    def from_sum(cls, counts: Sequence["Count"]) -> "Count":
        return cls(sum(measurement.count for measurement in counts))


# Another type, such as a distribution, needs `value`, `from_sum` and field names of its own,
# which identify it in results.json.
Measurement = Ratio | Count


def sum_measurements(measurements: Sequence[Any]) -> Measurement | None:
    """The sum of measurements of one type, or None if there are none."""
    return type(measurements[0]).from_sum(measurements) if measurements else None
