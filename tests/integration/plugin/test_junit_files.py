"""JUnit XML shows inconclusive gates, and always has a failure after a failed run."""

import pytest
from click.testing import CliRunner

from pytest_migo.cli import main
from pytest_migo.reports.junit import JunitCase, render_junit
from tests.support.project import SENTENCE, add_errors

PASSING_XML = render_junit([JunitCase("plan", "gate[new/default]")]).decode()
MODEL = "--migo-model=new=transcripts:new.jsonl"


@pytest.fixture(autouse=True)
def write_inputs(project, monkeypatch):
    monkeypatch.chdir(project.directory)
    project.write_plan(cases=[{"id": id_, "text": SENTENCE} for id_ in "ab"])
    project.write_saved_output("old", {"a": SENTENCE, "b": SENTENCE})
    project.write_saved_output("new", {"a": add_errors(1), "b": SENTENCE})


def run_migo(*arguments):
    return CliRunner().invoke(main, arguments).exit_code


def get_messages(project, name, tag):
    return {
        test_name: element.get("message")
        for test_name, test in project.read_junit_cases(name).items()
        for element in test.iter(tag)
    }


def test_inconclusive_gate_is_skipped_in_pytest_and_in_merge(project):
    options = [MODEL, "--migo-baseline=transcripts:old.jsonl"]
    run = project.run_gate(
        *options, "--junitxml=junit.xml", "--migo-save-baseline=next.json", "-n1"
    )
    assert (run.code, project.read_results("next.json")["passed"]) == (0, True)
    messages = get_messages(project, "junit.xml", "skipped")
    assert set(messages) == {"gate_regression[new/default]", "gate_regression_overall[new]"}
    assert all(message.startswith("Inconclusive") for message in messages.values())

    project.run_gate(*options, "--migo-shard=1/1", "--migo-report=s")
    assert run_migo("merge", "s/results-1-of-1.json", "--report=out") == 0
    assert get_messages(project, "out/junit.xml", "skipped") == messages
    assert run_migo("report", "out/results.json", "--report=out") == 0
    assert (project.directory / "out/junit.xml").exists()
    assert run_migo("report", "next.json", "--report=out") == 0
    assert not (project.directory / "out/junit.xml").exists()


@pytest.mark.parametrize("arguments", [[], ["absent.json"], ["."], ["a.json", "--misspelled"]])
def test_rejected_merge_removes_stale_junit(project, arguments):
    path = project.write_file("out/junit.xml", PASSING_XML)
    assert run_migo("merge", *arguments, "--report", "out") == 4
    assert not path.exists()


def test_merge_write_error_is_a_junit_failure(project):
    project.run_gate(MODEL, "--migo-shard=1/1", "--migo-report=s")
    (project.directory / "out/summary.md").mkdir(parents=True)
    assert run_migo("merge", "s/results-1-of-1.json", "--report=out") == 1
    assert "summary.md" in get_messages(project, "out/junit.xml", "failure")["run"]


def test_usage_error_replaces_stale_junit(project):
    merged_path = project.write_file("out/junit.xml", PASSING_XML)
    project.write_file("junit.xml", PASSING_XML)
    run = project.run_gate(
        MODEL, "--migo-baseline=absent.json", "--migo-report=out", "--junitxml=junit.xml"
    )
    assert (run.code, merged_path.exists(), list(project.read_junit_cases())) == (4, False, ["run"])
    assert "absent.json" in get_messages(project, "junit.xml", "failure")["run"]


def test_run_error_is_added_to_junit_and_unrelated_file_is_preserved(project):
    other_path = project.write_file(
        "out/junit.xml", '<testsuite><testcase name="test_a"/></testsuite>'
    )
    (project.directory / "out/summary.md").mkdir()
    assert project.run_gate(MODEL, "--migo-report=out", "--junitxml=junit.xml").code == 1
    assert list(get_messages(project, "junit.xml", "failure")) == ["run"]
    assert "gate[new/default]" in project.read_junit_cases()
    assert other_path.exists()
