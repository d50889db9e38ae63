"""Files that a release stored keep opening. The files in this directory are never regenerated."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.results.files import dump_results, parse_results, read_results
from pytest_migo.results.history import read_past_results
from pytest_migo.results.history_database import SCHEMA_VERSION
from pytest_migo.results.schema import FORMAT_VERSION

DIRECTORY = Path(__file__).parent


def is_superset(current, stored):
    """Later formats may add fields, but remove none."""
    if isinstance(stored, dict):
        return all(key in current and is_superset(current[key], stored[key]) for key in stored)
    if isinstance(stored, list):
        return len(current) == len(stored) and all(map(is_superset, current, stored))
    return current == stored


def test_format_1_of_plan_results_and_history_is_migrated_without_loss(project):
    shutil.copytree(DIRECTORY, project.directory, dirs_exist_ok=True)
    history = project.directory / "history.sqlite"
    with closing(sqlite3.connect(history)) as database:
        database.executescript((DIRECTORY / "history-1.sql").read_text())
    content = history.read_bytes()
    stored = json.loads((DIRECTORY / "results-1.json").read_text()) | {"format": FORMAT_VERSION}
    migrated = read_results(DIRECTORY / "results-1.json")
    assert is_superset(json.loads(dump_results(migrated)), stored)
    assert read_past_results(history, "1") == migrated
    assert history.read_bytes() == content

    options = ["--migo-model=new", "--migo-baseline=results-1.json", f"--migo-history={history}"]
    assert project.run_pytest("--migo-plan=plan-1.yaml", *options).code == 0
    assert {record["verdict"] for record in project.read_results()["comparisons"]} == {"same"}
    assert project.run_migo("compare", "1", "2", f"--history={history}").code == 0

    # The migration derives the same measurements as scoring the same transcripts.
    current = read_past_results(history, "2")
    assert current.plans[0].digest == migrated.plans[0].digest
    old_run, new_run = migrated.runs[0], current.runs[0]
    assert [case.metrics for case in old_run.cases] == [case.metrics for case in new_run.cases]
    assert old_run.overall.metrics | {"unavailable": 0} == new_run.overall.metrics
    assert migrated.comparisons[0].metrics["wer"].interval == migrated.comparisons[0].interval

    with closing(sqlite3.connect(history)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)
        recalls = database.execute(
            "SELECT run, value FROM models JOIN metric_values ON metric_values.model = number"
            " WHERE role = 'candidate' AND metric = 'keyword_recall' AND category IS NULL"
        )
        assert sorted(recalls) == [(1, 1.0), (2, 1.0)]
    assert read_past_results(history, "1") == migrated


def test_later_format_is_rejected():
    with pytest.raises(UsageError, match=f"format {FORMAT_VERSION + 1}"):
        parse_results(b'{"format": %d, "runs": []}' % (FORMAT_VERSION + 1), "results.json")
