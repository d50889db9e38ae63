import random
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from pytest_migo.cli import main
from pytest_migo.results.history import read_past_results, read_trend, record_run
from pytest_migo.results.schema import Provenance
from tests.support.past_runs import create_results

RUNS = (("rare", 40), ("calls", 30), ("calls", 20), ("calls", 1))  # plan and age in days


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.sqlite"


@pytest.fixture
def past_results(path):
    results = {}
    for plan, days in RUNS:
        time = (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="seconds")
        problems = (random.Random(days).randbytes(20_000).hex(),)
        run = create_results(
            f"{days}", plan=plan, provenance=Provenance(time=time), problems=problems
        )
        results[record_run(path, run)] = run
    return results


def run_history(path, *arguments):
    return CliRunner().invoke(main, ["history", *arguments, f"--history={path}"]).exit_code


@pytest.mark.parametrize(
    ("options", "expected_runs"),
    [
        (["--keep=1"], [1, 4]),
        (["--older-than=25"], [3, 4]),
        (["--keep=1", "--older-than=25"], [1, 3, 4]),
        (["--keep=0"], []),
    ],
)
def test_prune_preserves_kept_runs_and_shrinks_file(path, past_results, options, expected_runs):
    size = path.stat().st_size
    assert run_history(path, "prune", *options) == 0
    runs = [point.run for plan in ("rare", "calls") for point in read_trend(path, plan)]
    assert runs == expected_runs
    assert all(read_past_results(path, str(run)) == past_results[run] for run in runs)
    assert path.stat().st_size < size
    assert record_run(path, past_results[2]) == 5
    assert read_past_results(path, "last") == past_results[2]


@pytest.mark.parametrize(
    "arguments",
    [["prune"], ["prune", "--keep=1", "--plan=calls"], ["prune", "--older-than=nan"], ["--keep=1"]],
)
def test_invalid_prune_arguments_delete_nothing(path, past_results, arguments):
    content = path.read_bytes()
    assert (run_history(path, *arguments), path.read_bytes()) == (4, content)


def test_prune_does_not_create_missing_history(path):
    assert (run_history(path, "prune", "--keep=1"), path.exists()) == (4, False)
