"""Selects the rows of `migo history`."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.results.history import (
    TrendPoint,
    create_empty_history_error,
    list_recorded_plans,
    read_trend,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class HistoryRow:
    plan: str
    category: str | None
    point: TrendPoint
    wer: float | None
    change: float | None  # from this model's last complete run, or else from the last candidate's
    has_plan_changed: bool


def read_history_rows(
    path: Path, *, plan: str | None, model: str | None, category: str | None, limit: int
) -> list[HistoryRow]:
    """The rows of each plan's last `limit` runs, oldest first."""
    plans = list_recorded_plans(path)
    if not plans:
        raise create_empty_history_error(path)
    _check_filter("plan", plan, plans, path)
    trends = {name: read_trend(path, name) for name in plans if plan in (None, name)}
    points = [point for trend in trends.values() for point in trend]
    _check_filter("model", model, {point.model for point in points}, path)
    categories = {
        name for point in points if model in (None, point.model) for name in point.categories
    }
    _check_filter("category", category, categories, path)

    rows: list[HistoryRow] = []
    for name, trend in trends.items():
        selected = [
            point
            for point in trend
            if model in (None, point.model) and (category is None or category in point.categories)
        ]
        latest_runs = set(sorted({point.run for point in selected})[-limit:])
        rows += (
            row for row in _create_rows(name, category, selected) if row.point.run in latest_runs
        )
    return rows


def _create_rows(plan: str, category: str | None, points: list[TrendPoint]) -> list[HistoryRow]:
    rows: list[HistoryRow] = []
    latest_wers: dict[str | None, float] = {}  # by model; None is the latest of any model
    previous_wers = {}
    for point in points:
        wer = point.wer if category is None else point.categories[category]
        has_plan_changed = bool(rows) and point.plan_digest != rows[-1].point.plan_digest
        if has_plan_changed:
            latest_wers.clear()
        if not rows or point.run != rows[-1].point.run:
            previous_wers = dict(latest_wers)
        change = None
        if point.role == "candidate" and not point.partial and wer is not None:
            if previous_wers:
                change = wer - previous_wers.get(point.model, previous_wers[None])
            latest_wers[point.model] = latest_wers[None] = wer
        rows.append(
            HistoryRow(
                plan=plan,
                category=category,
                point=point,
                wer=wer,
                change=change,
                has_plan_changed=has_plan_changed,
            )
        )
    return rows


def _check_filter(kind: str, name: str | None, valid_names: Collection[str], path: Path) -> None:
    if name is not None and name not in valid_names:
        raise UsageError(f"{path} has no {kind} '{name}'. {format_suggestion(name, valid_names)}")
