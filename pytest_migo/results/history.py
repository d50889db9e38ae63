"""Records every run, and reads past results and trends.

A run is stored as its outline (the results without cases) and one blob for each field of its
cases. Blobs are deduplicated, so unchanged references and transcripts are stored once.
"""

import dataclasses
import os
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from pytest_migo.core.errors import UsageError
from pytest_migo.metrics.measurements import safe_divide
from pytest_migo.results.files import dump_results, parse_results, read_results
from pytest_migo.results.history_database import (
    DamagedHistoryError,
    find_by_digest,
    insert_metric_values,
    insert_row,
    open_for_reading,
    open_for_writing,
    read_blob,
    store_blob,
)
from pytest_migo.results.schema import CaseRecord, Results, RunRecord
from pytest_migo.support.hashing import hash_bytes

_CASE_FIELDS = tuple(field.name for field in dataclasses.fields(CaseRecord))
_CASES_TABLE_COLUMNS = (
    *("category", "condition", "id", "status"),
    *("words", "substitutions", "deletions", "insertions"),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrendPoint:
    """One model in one past run. A WER is None if the references had no words."""

    run: int
    time: str  # ISO 8601, UTC
    commit: str | None
    model: str
    role: str  # candidate or baseline
    identity: Mapping[str, Any]
    wer: float | None
    categories: Mapping[str, float | None]
    passed: bool | None  # of the entire run
    partial: bool  # some cases failed or did not run, so its WERs are not comparable
    plan_digest: str  # changes with the plan's cases and rules


def record_run(path: Path, results: Results) -> int:
    """Add a run, and return its number."""
    runs = tuple(dataclasses.replace(run, cases=()) for run in results.runs)
    outline = dump_results(dataclasses.replace(results, runs=runs))
    with open_for_writing(path) as database:
        run_number = insert_row(
            database,
            "runs",
            id=results.provenance.run_id,
            time=results.provenance.time,
            git_commit=results.provenance.commit,
            passed=results.passed,
            outline=store_blob(database, outline),
        )
        for run in results.runs:
            _record_model(database, run_number, run, results)
    return run_number


def find_results(name: str, history: Path) -> Results:
    """`name` is a results file, a report directory, or a past run's number, id or `last`."""
    path = Path(name)
    if os.path.isdir(path):
        return read_results(path / "results.json")
    if os.path.exists(path) or path.suffix:
        return read_results(path)
    return read_past_results(history, name)


def read_past_results(path: Path, run: str) -> Results:
    """`run` is a run's number, its id or `last`."""
    with open_for_reading(path) as database:
        if database is None:
            raise create_empty_history_error(path)
        run_number, outline_number = _find_run(database, path, run)
        document = from_json(read_blob(database, outline_number))
        models = database.execute(
            "SELECT case_fields FROM models WHERE run = ? ORDER BY number", (run_number,)
        ).fetchall()
        if len(models) != len(document["runs"]):
            raise DamagedHistoryError(f"a model of run {run_number} is missing")
        for run_document, (blob_numbers,) in zip(document["runs"], models, strict=True):
            columns = {
                name: from_json(read_blob(database, number))
                for name, number in _parse_json_object(blob_numbers).items()
            }
            rows = zip(*columns.values(), strict=True)
            run_document["cases"] = [dict(zip(columns, row, strict=True)) for row in rows]
    return parse_results(to_json(document), f"Run {run_number} of {path}")


def read_trend(path: Path, plan: str) -> tuple[TrendPoint, ...]:
    """Every model of every run of `plan`, oldest first. Empty if there is no history yet."""
    with open_for_reading(path) as database:
        if database is None:
            return ()
        database.row_factory = sqlite3.Row
        categories: dict[int, dict[str, float | None]] = defaultdict(dict)
        for model, category, error_count, word_count in database.execute(
            "SELECT c.model, c.category, c.errors, c.words FROM categories c"
            " JOIN models m ON m.number = c.model WHERE m.plan = ? ORDER BY c.model, c.position",
            (plan,),
        ):
            categories[model][category] = safe_divide(error_count, word_count)
        return tuple(
            TrendPoint(
                run=row["run"],
                time=row["time"],
                commit=row["git_commit"],
                model=row["model"],
                role=row["role"],
                identity=_parse_json_object(row["identity"]),
                wer=safe_divide(row["errors"], row["words"]),
                categories=categories[row["number"]],
                passed=None if row["passed"] is None else bool(row["passed"]),
                partial=bool(row["partial"]),
                plan_digest=row["plan_digest"],
            )
            for row in database.execute(
                "SELECT m.*, r.time, r.git_commit, r.passed FROM models m"
                " JOIN runs r ON r.number = m.run WHERE m.plan = ? ORDER BY m.number",
                (plan,),
            )
        )


def list_recorded_plans(path: Path) -> list[str]:
    with open_for_reading(path) as database:
        if database is None:
            return []
        return [plan for (plan,) in database.execute("SELECT DISTINCT plan FROM models ORDER BY 1")]


def create_empty_history_error(path: Path) -> UsageError:
    return UsageError(f"{path} contains no runs yet. Each `pytest --migo-plan` adds one.")


def _record_model(
    database: sqlite3.Connection, run_number: int, run: RunRecord, results: Results
) -> None:
    plan = next((plan for plan in results.plans if plan.name == run.plan), None)
    blob_numbers = {
        name: store_blob(database, _dump_json(list(map(attrgetter(name), run.cases))))
        for name in _CASE_FIELDS
    }
    model_number = insert_row(
        database,
        "models",
        run=run_number,
        plan=run.plan,
        plan_digest=plan.digest if plan else "",
        model=run.model,
        role=run.role,
        identity=_dump_json(run.identity).decode(),
        partial=_is_partial(run, results, plan.case_count if plan else 0),
        errors=run.overall.errors,
        words=run.overall.words,
        case_set=_store_case_set(database, run, blob_numbers),
        case_fields=_dump_json(blob_numbers).decode(),
    )
    database.executemany(
        "INSERT INTO categories VALUES (?, ?, ?, ?, ?)",
        (
            (model_number, index, category, aggregate.errors, aggregate.words)
            for index, (category, aggregate) in enumerate(run.categories.items())
        ),
    )
    insert_metric_values(database, model_number, run)


def _is_partial(run: RunRecord, results: Results, expected_case_count: int) -> bool:
    return (
        len(run.cases) < expected_case_count
        or any(case.status == "error" for case in run.cases)
        or any(gate.status == "not_run" and gate.plan == run.plan for gate in results.gates)
    )


def _store_case_set(
    database: sqlite3.Connection, run: RunRecord, blob_numbers: Mapping[str, int]
) -> int:
    """Store each case's counts as rows for users' SQL. Runs with equal counts share the rows."""
    content = _dump_json([blob_numbers[name] for name in _CASES_TABLE_COLUMNS])
    digest = bytes.fromhex(hash_bytes(content))
    if (number := find_by_digest(database, "case_sets", digest)) is None:
        number = insert_row(database, "case_sets", digest=digest)
        database.executemany(
            f"INSERT INTO cases VALUES (?, ?{', ?' * len(_CASES_TABLE_COLUMNS)})",
            (
                (number, index, *values)
                for index, values in enumerate(map(attrgetter(*_CASES_TABLE_COLUMNS), run.cases))
            ),
        )
    return number


def _find_run(database: sqlite3.Connection, path: Path, run: str) -> tuple[int, int]:
    """The run's number, and the blob number of its outline."""
    row: tuple[int, int] | None = database.execute(
        "SELECT number, outline FROM runs WHERE :run IN ('last', id) OR number = :run"
        " ORDER BY number = :run DESC, number DESC LIMIT 1",
        {"run": run},
    ).fetchone()
    if row is None:
        raise UsageError(
            f"{path} has no run '{run}'. Pass `last`, or a number that `migo history` shows."
        )
    return row


def _dump_json(value: object) -> bytes:
    # The fallback is for mappings that are not dicts.
    return to_json(value, inf_nan_mode="null", fallback=dict)


def _parse_json_object(text: str) -> dict[str, Any]:
    try:
        return dict(from_json(text))
    except (TypeError, ValueError) as error:
        raise DamagedHistoryError(str(error)) from error
