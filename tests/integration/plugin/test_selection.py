"""A gate evaluates its entire category, regardless of item selection and order."""

import pytest

from tests.support.project import CANDIDATE_OPTION, add_errors

SHUFFLE = """
import random
def pytest_collection_modifyitems(items):
    random.Random(3).shuffle(items)
"""
PASSING = "def test_user(): pass"


def write_two_category_plan(project, name="plan.yaml"):
    good = [project.create_case(f"good{n}") for n in range(3)]
    mixed = [project.create_case("fine"), project.create_case("bad", candidate=add_errors(8))]
    return project.write_plan(
        name,
        thresholds={"wer": "20%"},
        categories={"clean": {"cases": good}, "noisy": {"cases": mixed}},
    )


@pytest.mark.parametrize(
    "selection",
    [
        [],
        ["-k", "gate"],
        ["-k", "not bad"],
        ["--deselect=plan.yaml::case[candidate/noisy/bad]"],
        ["plan.yaml::gate[candidate/noisy]"],
        ["-n2"],
        ["-n2", "-k", "gate"],
        ["-p", "shuffle"],
    ],
    ids=" ".join,
)
def test_selection_preserves_gate_failure_without_duplicate_inference(project, selection):
    write_two_category_plan(project)
    project.write_file("shuffle.py", SHUFFLE)
    assert project.run_gate(CANDIDATE_OPTION, *selection).code == 1
    assert project.read_gate_statuses("wer")["noisy"] == "failed"
    assert project.read_results()["runs"][0]["categories"]["noisy"]["wer"] == 0.4
    assert len(project.read_log("calls")) == len(set(project.read_log("calls"))) >= 2


@pytest.mark.parametrize(
    "plan_path", ["plan.yaml", "build/plan.yaml", "../external_path/plan.yaml"]
)
def test_last_failed_evaluates_entire_category_for_any_plan_path(project, plan_path):
    plan = write_two_category_plan(project, plan_path).resolve()
    project.write_file("test_user.py", PASSING)
    project.write_file("build/test_ignored.py", "def test_ignored(): assert False")
    first = project.run_pytest(".", f"--migo-plan={plan}", CANDIDATE_OPTION)
    assert "1 failed, 8 passed" in first.output
    second = project.run_pytest(".", f"--migo-plan={plan}", CANDIDATE_OPTION, "--lf")
    assert second.code == 1
    assert "The WER is 40.00%" in second.output
    assert project.read_gate_statuses("wer") == {"clean": "not_run", "noisy": "failed"}


def test_plan_outside_the_project_runs_when_its_path_follows_a_space(project):
    plan = write_two_category_plan(project, "../out [1]/plan.yaml").resolve()
    assert "1 failed, 7 passed" in project.run_pytest("--migo-plan", plan, CANDIDATE_OPTION).output


def test_deselected_gates_are_reported_and_passed_is_null(project):
    write_two_category_plan(project)
    run = project.run_gate(CANDIDATE_OPTION, "-k", "clean", "--migo-save-baseline=base.json")
    assert run.code == 0
    assert "Gates that did not run: candidate in noisy, candidate overall." in run.output
    assert project.read_results()["passed"] is None
    assert not (project.directory / "base.json").exists()
    assert len(project.read_log("calls")) == 3


def test_plan_option_replaces_default_paths_and_ini_setting_extends_them(project):
    write_two_category_plan(project)
    project.write_file("test_user.py", PASSING)
    assert "test_user" not in project.run_gate(CANDIDATE_OPTION, "--collect-only", "-q").output
    project.write_file(
        "pytest.ini", "[pytest]\nmigo_plan = plan.yaml\nmigo_model = m=python:fake:candidate"
    )
    listing = project.run_pytest("--collect-only", "-q", "-o", "python_functions=test_u*").output
    assert "test_user.py::test_user" in listing
    assert "plan.yaml::gate[m/noisy]" in listing
    assert not (project.directory / ".migo").exists()


def test_failed_gate_that_is_marked_xfail_still_fails_the_run(project):
    write_two_category_plan(project)
    project.write_file(
        "conftest.py",
        "import pytest\ndef pytest_itemcollected(item): item.add_marker(pytest.mark.xfail)",
    )
    assert project.run_gate(CANDIDATE_OPTION).code == 1


def test_exitfirst_stops_once_a_gate_is_certain_to_fail(project):
    cases = [{"id": f"c{n}", "text": add_errors(0)} for n in range(10)]
    project.write_plan(thresholds={"wer": "10%"}, cases=cases)
    model = project.write_saved_output("m", {case["id"]: add_errors(5) for case in cases})
    run = project.run_gate(f"--migo-model={model}", "-x")
    assert "1 failed, 2 passed" in run.output
    assert "The WER is at least 15.00%" in run.output
    assert project.read_gate_statuses("wer") == {"default": "failed"}


def test_each_model_loads_once_in_any_order(project):
    write_two_category_plan(project)
    project.write_file("shuffle.py", SHUFFLE)
    project.run_gate(CANDIDATE_OPTION, "--migo-model=python:fake:baseline", "-p", "shuffle")
    order = [line.split()[0] for line in project.read_log("calls")]
    assert order in (["candidate"] * 5 + ["baseline"] * 5, ["baseline"] * 5 + ["candidate"] * 5)
    assert len(project.read_log("loads")) == 2


def test_node_ids_preserve_non_ascii_characters(project):
    cases = [{"id": "会议\u200b", "text": add_errors(0), "category": "réunion"}]
    project.write_plan(thresholds={"wer": "5%"}, cases=cases)
    model = project.write_saved_output("m", {"会议\u200b": add_errors(5)})
    assert (
        project.run_gate(f"--migo-model={model}", "-k", "réunion", "--junitxml=junit.xml").code == 1
    )
    assert list(project.read_junit_cases()) == ["case[m/réunion/会议\\u200b]", "gate[m/réunion]"]
