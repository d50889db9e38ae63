"""The `thresholds` and `overall` sections of a plan. Their keys come from the registry."""

from functools import partial
from typing import Annotated, Any, TypedDict

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    WithJsonSchema,
    with_config,
)

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.core.rates import parse_rate
from pytest_migo.metrics.base import Unit
from pytest_migo.metrics.registry import METRICS, REGRESSION
from pytest_migo.metrics.unavailable import UnavailableRate
from pytest_migo.plan.plan import Thresholds
from pytest_migo.plan.yaml_parser import MarkedMapping

_RATE_SCHEMA = WithJsonSchema(
    {
        "anyOf": [
            {"type": "string", "pattern": r"^\s*[\d.]+\s*%?\s*$"},
            {"type": "number", "minimum": 0, "exclusiveMaximum": 1},
        ]
    }
)
_Rate = Annotated[float, BeforeValidator(parse_rate), _RATE_SCHEMA]
_LIMIT_TYPES: dict[Unit, Any] = {
    "rate": _Rate,
    "proportion": Annotated[_Rate, Field(le=1)],
    "points": Annotated[
        float, BeforeValidator(partial(parse_rate, is_difference=True)), _RATE_SCHEMA
    ],
    "count": Annotated[int, Field(ge=0, le=2**53)],
    "factor": Annotated[float, Field(gt=0)],
}
_REGRESSION_KEY_INDEX = 4  # the order of the keys is part of the stored digest of a plan


def _create_limits_type() -> Any:
    """Return a TypedDict type with an optional key for each threshold."""
    units = [(name, metric.unit) for name, metric in METRICS.items() if metric.has_threshold]
    units.insert(_REGRESSION_KEY_INDEX, (REGRESSION, "points"))
    fields = {name: _LIMIT_TYPES[unit] | None for name, unit in units}
    create_typed_dict: Any = TypedDict
    limits_type = create_typed_dict("Limits", fields, total=False)
    return with_config(ConfigDict(extra="forbid", allow_inf_nan=False))(limits_type)


Limits = _create_limits_type()


def _check_keys(section: Any) -> Any:
    if isinstance(section, MarkedMapping):
        for key in section:
            if key not in Limits.__annotations__:
                hint = format_suggestion(key, Limits.__annotations__)
                raise UsageError(f"{section.origins[key]}: unknown key '{key}'. {hint}")
        # A forgotten value must not disable a gate.
        if section.blank_keys:
            key = min(section.blank_keys)
            raise UsageError(
                f"{section.origins[key]}: '{key}' has no value. "
                "Specify a limit, or null to disable it."
            )
    return section


# Holds only the keys that the file sets.
ThresholdsSection = Annotated[
    dict[str, float | None],
    GetPydanticSchema(lambda _, handler: handler(Limits)),
    BeforeValidator(_check_keys),
]


def get_default_thresholds(*, has_remote_cases: bool) -> Thresholds:
    """Return the thresholds that apply to a category unless the plan overrides them."""
    return {UnavailableRate.name: 0.0} if has_remote_cases else {}


def resolve_overall_thresholds(overall: Thresholds, plan_thresholds: Thresholds) -> Thresholds:
    """Return `overall`, with the regression tolerance inherited from `plan_thresholds`."""
    # A loss that every category tolerates must not fail their sum.
    if REGRESSION in plan_thresholds and REGRESSION not in overall:
        return {**overall, REGRESSION: plan_thresholds[REGRESSION]}
    return overall
