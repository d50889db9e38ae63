"""The columns of every report: the terminal, Markdown, CSV and HTML."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from pytest_migo.metrics.base import Metric, Unit
from pytest_migo.metrics.registry import METRICS
from pytest_migo.reports.formatting import format_number, format_percent, format_value
from pytest_migo.results.schema import AggregateRecord, CaseRecord


@dataclass(frozen=True, slots=True)
class Column:
    key: str  # the header in cases.csv, and the name in the HTML payload
    label: str = ""
    # A column of cases.csv. With a `label`, also one of the HTML report's case table.
    get_case_value: Callable[[CaseRecord], str | float | None] | None = None
    unit: Unit | None = None  # of the case value; None for text
    # A row of the totals table or, if `is_detail`, a column of the table of each category.
    format_aggregate: Callable[[AggregateRecord], str] | None = None
    is_detail: bool = False


def _create_field_column(name: str) -> Column:
    return Column(name, get_case_value=attrgetter(name))


def _create_detail_column(attribute: str, label: str) -> Column:
    """`attribute` is the name of a rate of the aggregate, or `case_wer.STATISTIC`."""

    def format_rate(aggregate: AggregateRecord) -> str:
        is_missing = attribute.startswith("case_wer.") and aggregate.case_wer is None
        return format_percent(None if is_missing else attrgetter(attribute)(aggregate))

    return Column(attribute, label, format_aggregate=format_rate, is_detail=True)


def _get_metric_value(name: str, case: CaseRecord) -> float | None:
    return case.metrics[name].value if name in case.metrics else None


def _create_metric_column(metric: Metric) -> Column:
    return Column(
        metric.name,
        metric.column_label or metric.label,
        partial(_get_metric_value, metric.name),
        metric.unit,
        lambda aggregate: format_value(aggregate.metrics.get(metric.name), metric.unit),
    )


# Append new case columns: users' programs may read cases.csv by position.
COLUMNS = (
    *map(_create_field_column, ("category", "condition", "id", "status", "speaker", "language")),
    *map(_create_field_column, ("wer", "errors", "words")),
    *map(_create_field_column, ("substitutions", "deletions", "insertions")),
    *map(_create_field_column, ("audio_seconds", "inference_seconds")),
    *map(_create_field_column, ("problem", "reference", "hypothesis")),
    Column(
        "findings", get_case_value=lambda case: " ".join(finding.kind for finding in case.findings)
    ),
    Column(
        "error_counts",
        "errors / words",
        format_aggregate=lambda total: f"{total.errors:,} / {total.words:,}",
    ),
    Column(
        "edit_counts",
        "S / D / I",
        format_aggregate=lambda total: (
            f"{total.substitutions:,} / {total.deletions:,} / {total.insertions:,}"
        ),
    ),
    *(_create_metric_column(metric) for metric in METRICS.values() if metric.has_column),
    Column(
        "rtfx", "speed (RTFx)", format_aggregate=lambda total: format_number(total.rtfx, ",.1f")
    ),
    _create_detail_column("wer", "WER"),
    _create_detail_column("mer", "MER"),
    _create_detail_column("wil", "WIL"),
    _create_detail_column("wip", "WIP"),
    _create_detail_column("word_accuracy", "accuracy"),
    _create_detail_column("sentence_error_rate", "SER"),
    *(
        _create_detail_column(f"case_wer.{statistic}", statistic)
        for statistic in ("min", "median", "mean", "deviation", "max")
    ),
)

CASE_COLUMNS = [(column, column.get_case_value) for column in COLUMNS if column.get_case_value]


def list_aggregate_columns(*, is_detail: bool) -> dict[str, Callable[[AggregateRecord], str]]:
    """The formatter of each column, by label."""
    return {
        column.label: column.format_aggregate
        for column in COLUMNS
        if column.format_aggregate and column.is_detail == is_detail
    }
