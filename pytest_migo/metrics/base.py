"""The base class of all metrics."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Measurement, Ratio, sum_measurements

if TYPE_CHECKING:
    from pytest_migo.alignment.aligner import Alignment
    from pytest_migo.plan.plan import Rules

# A `rate` can exceed 100% and a `proportion` cannot. `points` is a difference of rates.
Unit = Literal["rate", "proportion", "points", "count", "factor"]

# Far below one error in a billion words, and far above the rounding error of a median.
EPSILON = 1e-12


class Metric:
    """A subclass sets `name` and `label`, and implements `measure_case`."""

    name: ClassVar[str]  # the threshold's key in plans, and the key in results.json
    label: ClassVar[str]  # in sentences
    unit: ClassVar[Unit] = "rate"
    higher_is_better: ClassVar[bool] = False
    # Completes "The metric cannot be measured: ...".
    unmeasurable_reason: ClassVar[str] = "no case has the data that it requires"

    has_threshold: ClassVar[bool] = True
    # Its threshold also fails the test item of each case that exceeds it.
    is_limit_per_case: ClassVar[bool] = False
    # False if it describes the data, so that its threshold does not gate the model.
    measures_model: ClassVar[bool] = True
    # Its measurement is word errors over reference words. This enables fail-fast, and the
    # regression rules whose constants are numbers of words.
    counts_word_errors: ClassVar[bool] = False

    has_column: ClassVar[bool] = True
    column_label: ClassVar[str | None] = None  # default: `label`
    # A failure message lists the findings of these kinds, and the worst cases in this order.
    finding_kinds: ClassVar[frozenset[str]] = frozenset()
    worst_case_order: ClassVar[Literal["error_count", "error_rate"] | None] = None

    def is_enabled(self, rules: "Rules") -> bool:
        """Whether to call `measure_case`. An expensive metric is enabled only on request."""
        return True

    def measure_case(self, case: CaseResult, alignment: "Alignment") -> Measurement | None:
        """The measurement of a scored case, or None if the metric does not apply to it."""
        return None

    def aggregate_cases(self, cases: Sequence[CaseResult]) -> float | None:
        """The value over `cases`, which include unscored ones. None if it is not measurable."""
        name = self.name
        total = sum_measurements([case.metrics[name] for case in cases if name in case.metrics])
        return total.value if total else None

    def can_gate(self, cases: Sequence[CaseResult]) -> bool:
        """False if the value over `cases` can be reported, but must not pass a threshold."""
        return True

    def list_failed_terms(self, cases: Sequence[CaseResult]) -> list[str]:
        """The terms that a failure message lists as not recognized."""
        return []

    def is_within_limit(self, value: float, limit: float) -> bool:
        return value >= limit - EPSILON if self.higher_is_better else value <= limit + EPSILON

    def get_error_ratio(self, case: CaseResult) -> Ratio:
        """The measurement of a ratio metric, complemented if `higher_is_better`."""
        ratio = case.metrics.get(self.name) or Ratio(0, 0)
        if not isinstance(ratio, Ratio):
            raise TypeError(f"Metric '{self.name}' measures {type(ratio).__name__}, not Ratio.")
        if self.higher_is_better:
            return Ratio(ratio.denominator - ratio.numerator, ratio.denominator)
        return ratio
