"""Common plugins neither suppress nor cause a failure."""

import pytest

from tests.support.project import CANDIDATE_OPTION, add_errors

FLAKY = """
import pytest
attempted_items = set()
@pytest.fixture(autouse=True)
def database(request):
    if request.node not in attempted_items:
        attempted_items.add(request.node)
        raise ConnectionError
"""


@pytest.mark.parametrize(("errors", "workers"), [(0, "-n0"), (0, "-n1"), (5, "-n1")])
def test_only_last_rerun_attempt_determines_result(project, errors, workers):
    pytest.importorskip("pytest_rerunfailures")
    project.write_plan(
        thresholds={"wer": "5%"}, cases=[project.create_case("a", candidate=add_errors(errors))]
    )
    project.write_file("conftest.py", FLAKY)
    run = project.run_gate(CANDIDATE_OPTION, workers, "-p", "rerunfailures", "--reruns=2")
    assert (run.code, project.read_results()["passed"]) == ((1, False) if errors else (0, True))
    assert project.read_results()["runs"][0]["overall"]["errors"] == errors


def test_pytest_timeout_does_not_apply_to_plan_items(project):
    pytest.importorskip("pytest_timeout")
    project.write_plan(cases=[project.create_case("a")])
    project.write_file("test_user.py", "import time\ndef test_user(): time.sleep(60)")
    options = "-p", "timeout", "--timeout=0.01", "-o", "timeout_func_only=true"
    assert "1 failed, 3 passed" in project.run_gate(".", CANDIDATE_OPTION, *options).output
    assert project.read_results()["passed"] is True


def test_worker_locates_model_before_fixtures_run(project):
    project.write_plan(cases=[{"id": "a", "text": "hi"}])
    project.write_saved_output("m", {"a": "hi"})
    project.write_file(
        "conftest.py",
        "import pytest\n@pytest.fixture(autouse=True)\n"
        "def clear_environment(monkeypatch): monkeypatch.delenv('OUTPUT')",
    )
    model = "--migo-model=m=transcripts:${OUTPUT}"
    assert project.run_gate(model, "-n1", env={"OUTPUT": "m.jsonl"}).code == 0
