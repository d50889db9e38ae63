"""The inputs and outputs of gate evaluation."""

from dataclasses import dataclass
from enum import Enum, auto

from pytest_migo.metrics.registry import REGRESSION, UNSCORED
from pytest_migo.plan.plan import Rules


@dataclass(frozen=True, slots=True)
class GateSpec:
    """One test item: the thresholds or the regression of a category, or of the plan (None)."""

    plan: str
    model: str
    category: str | None
    is_regression: bool = False

    @property
    def item_name(self) -> tuple[str, str]:
        """The function name and parameter id of its test item. `-k gate` selects all gates."""
        function_name = "gate_regression" if self.is_regression else "gate"
        if self.category is None:
            return f"{function_name}_overall", self.model
        return function_name, f"{self.model}/{self.category}"

    def get_limits(self, rules: Rules) -> dict[str, float]:
        """The limit of each metric that it evaluates."""
        thresholds = rules.get_thresholds(self.category)
        if self.is_regression:
            tolerance = thresholds.get(REGRESSION, 0.0)
            return {} if tolerance is None else {REGRESSION: tolerance}
        return {UNSCORED: 0} | {
            name: limit
            for name, limit in thresholds.items()
            if limit is not None and name != REGRESSION
        }


class ThresholdFailure(Enum):
    UNSCORED_CASES = auto()
    LIMIT_EXCEEDED = auto()
    LOWER_BOUND_EXCEEDED = auto()  # before all cases are scored
    INCOMPLETE_DATA = auto()
    NO_SCORED_CASES = auto()
    NOT_MEASURABLE = auto()


@dataclass(frozen=True, slots=True)
class ThresholdResult:
    metric: str
    value: float | None
    limit: float
    failure: ThresholdFailure | None = None
    case_count: int = 0
    unscored_count: int = 0
