"""A run fails if a gate is not evaluated for any reason except deselection."""

import json
import sys

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.loader import load_plan
from tests.support.project import SENTENCE

MODEL = "--migo-model=m=transcripts:m.jsonl"


@pytest.fixture
def passing_project(project):
    project.write_plan(thresholds={"wer": "5%"}, cases=[{"id": "a", "text": SENTENCE}])
    project.write_saved_output("m", {"a": SENTENCE})
    project.write_file("test_user.py", "def test_user(): pass")
    return project


@pytest.mark.parametrize(
    "settings", ["migo_plan = plan.yaml", "addopts = -q\n  --migo-plan=plan.yaml"]
)
def test_external_option_path_that_hides_ini_file_is_rejected(passing_project, tmp_path, settings):
    passing_project.write_file("pytest.ini", f"[pytest]\n{settings}\n")
    (tmp_path / "out").mkdir()
    run = passing_project.run_pytest("--migo-report", tmp_path / "out")
    assert run.code == 4
    assert "--migo-report=PATH" in run.output


def test_ignored_ini_setting_is_accepted_if_overridden(passing_project, tmp_path):
    passing_project.write_file("pytest.ini", "[pytest]\nmigo_plan = plan.yaml\n")
    external_path = (passing_project.directory / "plan.yaml").rename(tmp_path / "plan.yaml")
    assert passing_project.run_pytest("--migo-plan", external_path, MODEL).code == 0


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ("migo-plan = plan.yaml", "migo_plan"),
        ("migo_plan = plan.yaml\nmigo_basline = x", "migo_baseline"),
    ],
)
def test_misspelled_ini_setting_is_rejected(passing_project, settings, hint):
    passing_project.write_file("pytest.ini", f"[pytest]\n{settings}\n")
    run = passing_project.run_pytest()
    assert run.code == 4
    assert f"Did you mean '{hint}'" in run.output


@pytest.mark.parametrize(
    ("action", "options", "message"),
    [
        ("pytest.skip('no database')", [], "prevented the evaluation"),
        ("pytest.skip('no database')", ["-n1"], "prevented the evaluation"),
        ("request.node.runtest = lambda: None", [], "prevented the evaluation"),
        ("raise ConnectionError", [], "fixture failed"),
        ("pytest.exit('enough', returncode=0)", [], "stopped early"),
        ("os._exit(0)", ["-n1", "--max-worker-restart=0"], "worker died"),
    ],
)
def test_unevaluated_selected_gate_fails_run(passing_project, action, options, message):
    passing_project.write_file(
        "conftest.py",
        f"""
import os, pytest
@pytest.fixture(autouse=True)
def interrupt_gate(request):
    if request.node.name.startswith("gate"):
        {action}
""",
    )
    assert passing_project.run_gate(MODEL, *options).code == 1
    assert passing_project.read_results()["passed"] is False
    assert message in passing_project.read_results()["problems"][0]


def test_model_option_is_rejected_if_fixture_is_parametrized(passing_project):
    passing_project.write_file(
        "test_user.py",
        "import pytest\n@pytest.mark.parametrize('migo_model', [1])\n"
        "def test_fixture(migo_model): pass",
    )
    assert passing_project.run_pytest(MODEL).code == 4


def test_baseline_write_error_fails_reports(passing_project):
    passing_project.write_file("test_user.py", "def test_user(): open('kept', 'w').close()")
    assert (
        passing_project.run_gate("test_user.py", MODEL, "--migo-save-baseline=kept/prod.json").code
        == 1
    )
    assert passing_project.read_results()["passed"] is False
    assert "FAILED" in (passing_project.directory / ".migo/report/summary.md").read_text()


@pytest.mark.parametrize(
    "option",
    [
        "--migo-embed-audio=lots",
        "--migo-basline=none",
        "--migo-plan=",
        "--migo-history=m.jsonl",
        "--migo-save-baseline=m.jsonl/prod.json",
        "--migo-save-baseline=plan.yaml",
        "--migo-save-baseline=.migo/history.sqlite",
        "--migo-baseline=" + "x" * 300,
    ],
    ids=lambda option: option[:40],
)
def test_invalid_option_archives_stale_results(passing_project, option):
    stale_path = passing_project.write_file(".migo/report/results.json", '{"passed": true}')
    assert passing_project.run_gate(MODEL, option).code == 4
    assert not stale_path.exists()


@pytest.mark.parametrize(
    "code", ["import absent", "def pytest_configure(): raise KeyboardInterrupt"]
)
def test_conftest_error_archives_stale_results(passing_project, code):
    stale_path = passing_project.write_file(".migo/report/results.json", '{"passed": true}')
    passing_project.write_file("conftest.py", code)
    assert passing_project.run_gate(MODEL).code in (2, 4)
    assert not stale_path.exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("baseline:", "'baseline' has no value"),
        ("on_inconclusive:", "'on_inconclusive' has no value"),
        (f"thresholds: {{taboo: {10**400}}}", "taboo"),
        ('keywords: "a\\0.txt"', "null character"),
        ("categories: {c: {cases: [{id: b, text: b, skip: 0}]}}", "skip takes a reason"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_plan_value_is_rejected(project, line, message):
    with pytest.raises(UsageError, match=f"plan.yaml:1: .*{message}"):
        load_plan(project.write_file("plan.yaml", f"{line}\ncases: [{{id: a, text: a}}]"))


def test_row_category_overrides_manifest_entry(project):
    project.write_rows(
        "r.jsonl", [{"id": "a", "text": "a", "category": "own"}, {"id": "b", "text": "b"}]
    )
    plan = load_plan(project.write_plan(cases=[{"manifest": "r.jsonl", "category": "rest"}]))
    assert [case.category for case in plan.cases] == ["own", "rest"]


def test_json_plan_supports_non_bmp_characters(project):
    text = "𠮷 😀 \\ud83d\\ude00"
    plan = load_plan(
        project.write_file("p.json", json.dumps({"cases": [{"id": "a", "text": text}]}))
    )
    assert plan.cases[0].reference_text == text


def test_plan_is_collected_if_collect_imported_tests_is_false(passing_project):
    assert passing_project.run_gate(MODEL, "-o", "collect_imported_tests=false").code == 0
    assert passing_project.read_results()["passed"] is True


def test_model_option_in_argument_file_requires_plan(passing_project):
    passing_project.write_file("arguments", MODEL)
    assert passing_project.run_pytest("@arguments").code == 4


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes")
def test_non_utf8_file_name_is_rejected(project):
    project.create_case("caf\udce9")
    project.write_file("caf\udce9.txt", SENTENCE)
    with pytest.raises(UsageError, match="not valid UTF-8"):
        load_plan(project.write_plan(cases=[{"manifest": "."}]))


def test_shard_without_runs_is_rejected(project):
    project.write_file(
        "s.json", json.dumps({"format": 1, "passed": None, "shard": [1, 1], "runs": []})
    )
    run = project.run_migo("merge", "s.json")
    assert run.code == 4
    assert "damaged" in run.output


def test_fixture_distinguishes_same_model_name_in_two_plans(project):
    for name in ("candidate", "baseline"):
        project.write_plan(
            f"{name}.yaml", models={"m": f"python:fake:{name}"}, cases=[project.create_case("a")]
        )
    project.write_file("test_user.py", "def test_fixture(migo_model): pass")
    run = project.run_pytest(
        "--migo-plan=candidate.yaml", "--migo-plan=baseline.yaml", ".", "--co", "-q"
    )
    assert "test_fixture[m]" in run.output
    assert "test_fixture[baseline/m]" in run.output
