"""A plan in the ini file is one part of the user's test suite."""

import pytest

STALE_RESULTS = '{"passed": true}'
TESTS = """
def test_billing(): pass
def test_model(migo_model): migo_model.transcribe("a.wav")
def test_load(migo_load_model): migo_load_model("python:fake:baseline").transcribe("a.wav")
def test_results(migo_results): pass
"""


@pytest.fixture
def results_path(project):
    project.write_plan(models={"m": "python:fake:candidate"}, cases=[project.create_case("a")])
    project.write_file("pytest.ini", "[pytest]\nmigo_plan = plan.yaml")
    project.write_file("test_user.py", TESTS)
    return project.write_file(".migo/report/results.json", STALE_RESULTS)


@pytest.mark.parametrize(
    "arguments",
    [
        ["test_user.py::test_billing"],
        ["-k", "billing"],
        ["-m", "not migo"],
        ["test_user.py::test_billing", "-n1"],
    ],
    ids=" ".join,
)
def test_unrelated_selection_loads_no_model_and_preserves_reports(project, results_path, arguments):
    run = project.run_pytest(*arguments)
    assert (run.code, "1 passed" in run.output, "No gate ran" in run.output) == (0, True, True)
    assert (results_path.read_text(), project.read_log("loads")) == (STALE_RESULTS, [])


def test_fixture_test_selected_by_id_uses_model_of_plan(project, results_path):
    assert "1 passed" in project.run_pytest("test_user.py::test_model").output
    assert (results_path.read_text(), len(project.read_log("calls"))) == (STALE_RESULTS, 1)


@pytest.mark.parametrize(
    "arguments",
    [["test_user.py", "-k", "plan"], ["test_user.py::test_billing", "--migo-plan=plan.yaml"]],
    ids=" ".join,
)
def test_path_argument_or_explicit_option_runs_plan(project, results_path, arguments):
    assert project.run_pytest(*arguments).code == 0
    assert project.read_results()["gates"][0]["status"] == "passed"


@pytest.mark.parametrize(
    ("arguments", "conftest"),
    [
        (["plan.yaml::gate[m/misspelled]"], ""),
        (["-k", "billing"], "def pytest_generate_tests(): raise ValueError"),
        ([], "import pytest\ndef pytest_collectstart(): pytest.exit('stop', returncode=0)"),
    ],
    ids=["unknown id", "collection error", "exit"],
)
def test_collection_failure_replaces_stale_results(project, results_path, arguments, conftest):
    project.write_file("conftest.py", conftest)
    assert project.run_pytest(*arguments).code != 0
    assert project.read_results()["passed"] is False


def test_unused_model_option_is_rejected_with_node_id(project, results_path):
    project.write_file("test_user.py", "def test_billing(): pass")
    assert project.run_pytest("test_user.py::test_billing", "--migo-model=m").code == 4


def test_mistyped_python_node_id_preserves_reports(project, results_path):
    assert project.run_pytest("test_user.py::test_typo").code == 4
    assert results_path.read_text() == STALE_RESULTS
