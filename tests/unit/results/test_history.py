import random
import sqlite3
from contextlib import closing

import pytest

from pytest_migo.core.errors import MigoError
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.results.history import read_past_results, read_trend, record_run
from pytest_migo.results.schema import GateRecord, PlanRecord
from tests.support.paired_cases import align_case
from tests.support.past_runs import create_results, create_run_record


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a b#?%" / ".migo" / "history.sqlite"


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_run_round_trip_by_number_id_or_last(path):
    first = create_results("please lock my card", run_id="first", model="x'); DROP TABLE runs; --")
    second = create_results(run_id="second", passed=False, problems=("error",), runs=())
    assert [record_run(path, first), record_run(path, second)] == [1, 2]
    assert read_past_results(path, "1") == read_past_results(path, "first") == first
    assert read_past_results(path, "last") == second
    assert (path.parent / ".gitignore").exists()


def test_each_case_has_its_counts_in_a_table(path):
    record_run(path, create_results("please lock my card"))
    query = (
        "SELECT model, category, substitutions, deletions FROM models JOIN cases USING (case_set)"
    )
    assert execute_sql(path, query) == [("candidate", "phone", 1, 1), ("candidate", "studio", 0, 0)]


def test_the_trend_has_each_category_of_one_plan(path):
    record_run(path, create_results(model="v1"))
    record_run(path, create_results(plan="other"))
    record_run(path, create_results("please block my card", model="v2", passed=False))
    old, new = read_trend(path, "calls")
    assert (old.model, old.wer, old.passed, old.partial) == ("v1", 0, True, False)
    assert (new.run, new.wer, new.categories) == (3, 0.1, {"phone": 0.2, "studio": 0})
    assert new.identity == {"weights": "v2-digest"}


NOT_RUN = GateRecord(
    plan="calls",
    model="candidate",
    category=None,
    metric="wer",
    value=None,
    limit=1,
    status="not_run",
)
FAILED_CASE = CaseResult(id="failed", category="phone", status="error")


@pytest.mark.parametrize(
    "fields",
    [
        {"gates": (NOT_RUN,)},
        {"plans": (PlanRecord(name="calls", sizes={"phone": 3}),)},
        {"runs": (create_run_record([FAILED_CASE, FAILED_CASE]),)},
    ],
)
def test_partial_runs_are_marked(path, fields):
    record_run(path, create_results(**fields))
    assert read_trend(path, "calls")[0].partial


def test_unchanged_transcripts_are_stored_once(path):
    rng = random.Random(0)
    texts = [" ".join(rng.randbytes(4).hex() for _ in range(20)) for _ in range(300)]
    cases = [align_case(reference=text, hypothesis=text[9:], id=text[:8]) for text in texts]
    record_run(path, create_results(runs=(create_run_record(cases),)))
    size = path.stat().st_size
    for index in range(5):
        record_run(path, create_results(run_id=f"again{index}", runs=(create_run_record(cases),)))
    assert path.stat().st_size < 1.2 * size


def test_reading_a_missing_history_creates_nothing(path):
    assert read_trend(path, "calls") == ()
    with pytest.raises(MigoError, match="no runs yet"):
        read_past_results(path, "last")
    assert not path.parent.exists()


@pytest.mark.parametrize("run", ["2", "", "9" * 30, "%"])
def test_unknown_run_is_rejected(path, run):
    record_run(path, create_results())
    with pytest.raises(MigoError, match="has no run"):
        read_past_results(path, run)


@pytest.mark.parametrize(
    ("corrupt_file", "message"),
    [
        (lambda path: execute_sql(path, "PRAGMA user_version = 99"), "Upgrade pytest-migo"),
        (lambda path: execute_sql(path, "PRAGMA application_id = 0"), "another program"),
        (lambda path: execute_sql(path, "DROP TABLE blobs"), "damaged"),
        (lambda path: path.write_text("not a database, but notes\n" * 50), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "damaged"),
    ],
)
def test_invalid_file_is_rejected_and_not_modified(path, corrupt_file, message):
    record_run(path, create_results())
    corrupt_file(path)
    content = path.read_bytes()
    with pytest.raises(MigoError, match=message):
        record_run(path, create_results())
    with pytest.raises(MigoError, match=message):
        read_past_results(path, "last")
    assert path.read_bytes() == content


def test_corrupt_blob_is_detected(path):
    record_run(path, create_results())
    execute_sql(path, "UPDATE blobs SET content = substr(content, 1, 5)")
    with pytest.raises(MigoError, match="damaged"):
        read_past_results(path, "1")


def test_directory_is_rejected_as_history(tmp_path):
    with pytest.raises(MigoError, match="Cannot write the history"):
        record_run(tmp_path, create_results())
