"""`migo history prune`: deletes old runs, and the data that no remaining run references."""

import sqlite3
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pytest_migo.results.history import create_empty_history_error
from pytest_migo.results.history_database import compact_database, open_for_writing

_DELETE_UNREFERENCED_ROWS = (
    "DELETE FROM models WHERE run NOT IN (SELECT number FROM runs)",
    "DELETE FROM categories WHERE model NOT IN (SELECT number FROM models)",
    "DELETE FROM metric_values WHERE model NOT IN (SELECT number FROM models)",
    "DELETE FROM case_sets WHERE number NOT IN (SELECT case_set FROM models)",
    "DELETE FROM cases WHERE case_set NOT IN (SELECT number FROM case_sets)",
    "DELETE FROM blobs WHERE number NOT IN"
    " (SELECT outline FROM runs UNION SELECT value FROM models, json_each(case_fields))",
)


class PruneSummary(NamedTuple):
    deleted_count: int
    remaining_count: int


def prune_history(path: Path, *, keep_count: int = 0, keep_days: float = 0) -> PruneSummary:
    """Keep the latest `keep_count` runs of each plan, and all runs of the last `keep_days`."""
    if not path.exists():
        raise create_empty_history_error(path)
    with open_for_writing(path) as database:
        latest_runs = _find_latest_runs(database, keep_count)
        runs = database.execute(
            "SELECT number, CAST(strftime('%s', time) AS INT) FROM runs"
        ).fetchall()
        cutoff = datetime.now(UTC).timestamp() - keep_days * timedelta(days=1).total_seconds()
        expired_runs = [
            (number,)
            for number, timestamp in runs
            if number not in latest_runs and (not keep_days or (timestamp or 0) < cutoff)
        ]
        database.executemany("DELETE FROM runs WHERE number = ?", expired_runs)
        for statement in _DELETE_UNREFERENCED_ROWS:
            database.execute(statement)
    compact_database(path)
    return PruneSummary(len(expired_runs), len(runs) - len(expired_runs))


def _find_latest_runs(database: sqlite3.Connection, count: int) -> set[int]:
    runs_by_plan = defaultdict(list)
    for plan, number in database.execute(
        "SELECT DISTINCT plan, runs.number FROM runs LEFT JOIN models ON run = runs.number"
        " ORDER BY runs.number DESC"
    ):
        runs_by_plan[plan].append(number)
    return {number for numbers in runs_by_plan.values() for number in numbers[:count]}
