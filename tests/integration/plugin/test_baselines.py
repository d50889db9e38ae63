"""The upgrade gate, from a live or saved baseline to `migo compare`."""

import json

import pytest

from pytest_migo.evaluation.publishing import merge_plan_alerts
from pytest_migo.plan.plan import Alert
from tests.support.project import CANDIDATE_OPTION, SENTENCE, add_errors


def write_saved_models(project, **keys):
    ids = [f"c{n}" for n in range(30)]
    project.write_plan(**keys, cases=[{"id": id_, "text": SENTENCE} for id_ in ids])
    return [
        project.write_saved_output(name, dict.fromkeys(ids, add_errors(errors)))
        for name, errors in (("good", 1), ("bad", 3))
    ]


def read_verdict(project):
    return next(c for c in project.read_results()["comparisons"] if c["category"] is None)[
        "verdict"
    ]


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_worse_model_fails_and_calls_alert_hook_once(project, workers):
    good, bad = write_saved_models(project)
    project.write_file(
        "conftest.py",
        "def pytest_migo_alert(results): print(results.passed, file=open('alerts.log', 'a'))",
    )
    assert project.run_gate(f"--migo-model={good}", f"--migo-baseline={bad}", workers).code == 0
    assert (read_verdict(project), project.read_log("alerts")) == ("better", [])
    assert project.run_gate(f"--migo-model={bad}", f"--migo-baseline={good}", workers).code == 1
    assert (read_verdict(project), project.read_log("alerts")) == ("worse", ["False"])
    assert [run["role"] for run in project.read_results()["runs"]] == ["candidate", "baseline"]


def test_failed_run_is_not_saved_as_baseline(project):
    good, bad = write_saved_models(project, baseline="prod.json")
    save = "--migo-save-baseline=prod.json"
    assert project.run_gate(f"--migo-model={good}", "--migo-baseline=none", save).code == 0
    content = (project.directory / "prod.json").read_bytes()
    for _retry in range(2):
        assert project.run_gate(f"--migo-model={bad}", save).code == 1
    project.write_file("test_user.py", "def test_user(): assert False")
    assert project.run_gate("test_user.py", f"--migo-model={good}", save).code == 1
    assert (project.directory / "prod.json").read_bytes() == content
    run = project.run_gate(f"--migo-model={bad}", "--migo-baseline=.migo/report/results.json")
    assert run.code == 4
    assert (project.directory / ".migo/report/results.json").exists()


def test_saved_baseline_is_rescored_and_requires_same_audio(project):
    def write_plan(**keys):
        categories = {name: {"cases": cases} for name, cases in groups.items()}
        project.write_plan(**keys, categories=categories)

    groups = {
        name: [project.create_case(name, candidate="Hello, World", text="hello world")]
        for name in "abc"
    }
    write_plan()
    assert project.run_gate(CANDIDATE_OPTION, "--migo-save-baseline=prod.json").code == 0
    groups["a"][0]["text"] = "hello big world"
    groups["b"] = [project.create_case("b", candidate="Hello, World", text="hello world")]
    groups["c"].append(project.create_case("new"))
    write_plan(normalizer="none")
    run = project.run_gate(CANDIDATE_OPTION, "--migo-baseline=prod.json")
    statuses = project.read_gate_statuses("regression")
    assert statuses == {"a": "passed", "b": "failed", "c": "failed", None: "failed"}
    assert project.read_results()["runs"][1]["categories"]["a"]["errors"] == 3
    for phrase in ("its audio differs", "the baseline has no score for it", "--migo-save-baseline"):
        assert phrase in run.output


def test_inconclusive_regression_fails_only_if_configured(project):
    cases = [project.create_case("a", candidate=add_errors(1)), project.create_case("b")]
    for setting, code in (("pass", 0), ("fail", 1)):
        project.write_plan(on_inconclusive=setting, cases=cases)
        run = project.run_gate(CANDIDATE_OPTION, "--migo-baseline=python:fake:baseline")
        assert (run.code, read_verdict(project)) == (code, "inconclusive")
        assert "Inconclusive" in run.output


def test_baseline_with_several_models_requires_model_name(project):
    good, bad = write_saved_models(project)
    project.run_gate(f"--migo-model={good}", f"--migo-model={bad}", "--migo-save-baseline=two.json")
    assert (
        "two.json#MODEL"
        in project.run_gate(f"--migo-model={bad}", "--migo-baseline=two.json").output
    )
    assert project.run_gate(f"--migo-model={bad}", "--migo-baseline=two.json#good").code == 1


def test_compare_and_report_accept_files_and_run_numbers(project):
    good, bad = write_saved_models(project)
    project.run_gate(f"--migo-model={good}", "--migo-report=old")
    project.run_gate(f"--migo-model={bad}", "--migo-report=new")
    assert project.run_migo("compare", "old/results.json", "new/results.json").code == 1
    assert project.run_migo("compare", "last", "1").code == 0
    assert project.run_migo("compare", "1", "2", "--tolerance=25%").code == 0
    assert project.run_migo("compare", "1", "99").code == 4
    assert project.run_migo("report", "1", "--report=again").code == 0
    for name in ("results.json", "summary.md", "cases.csv"):
        assert (project.directory / "again" / name).read_text() == (
            project.directory / "old" / name
        ).read_text()


def test_compare_rejects_custom_normalizer_from_results_file(project):
    good, _ = write_saved_models(project)
    project.run_gate(f"--migo-model={good}")
    results = project.read_results()
    results["plans"][0]["rules"]["normalizer"] = "fake:candidate"
    project.write_file("foreign.json", json.dumps(results))
    assert project.run_migo("compare", "foreign.json", "foreign.json").code == 4
    assert not project.read_log("loads")


def test_earnings_21_has_the_published_counts_and_verdicts(project, data):
    calls = data / "earnings21"
    expected = {
        "rev-kaldi": (45385, False),
        "rev-espnet": (46508, True),
        "microsoft": (48082, True),
        "google": (52185, True),
        "amazon": (54863, True),
    }
    project.write_plan(
        normalizer="whisper",
        thresholds={"regression": "0.5%"},
        models={name: f"transcripts:{calls / name}.jsonl" for name in expected},
        cases=[{"manifest": str(calls / "references.jsonl")}],
    )
    project.run_gate(*(f"--migo-model={name}" for name in expected), "--migo-baseline=rev-kaldi")
    results = project.read_results()
    blocked = {gate["model"] for gate in results["gates"] if gate["status"] == "failed"}
    assert {run["overall"]["words"] for run in results["runs"]} == {360461}
    assert {
        run["model"]: (run["overall"]["errors"], run["model"] in blocked) for run in results["runs"]
    } == expected


def test_additional_insertions_on_empty_reference_fail(project):
    project.write_plan(cases=[{"id": "hum", "text": ""}])
    quiet, noisy = (
        project.write_saved_output("quiet", {"hum": ""}),
        project.write_saved_output("noisy", {"hum": "you"}),
    )
    assert project.run_gate(f"--migo-model={quiet}", f"--migo-baseline={noisy}").code == 0
    assert project.run_gate(f"--migo-model={noisy}", f"--migo-baseline={quiet}").code == 1


def test_alert_includes_transcripts_only_if_all_plans_allow_it():
    alert = Alert(kind="webhook", address="${HOOK}", transcripts=True)
    assert merge_plan_alerts([[alert], [alert]]) == [alert, alert]
    assert [alert.transcripts for alert in merge_plan_alerts([[alert], []])] == [False]


def test_baseline_directory_name_can_contain_hash_sign(project):
    good, bad = write_saved_models(project)
    assert project.run_gate(f"--migo-model={good}", "--migo-save-baseline=build#7/a.json").code == 0
    for baseline in ("build#7/a.json", "build#7/a.json#good"):
        assert project.run_gate(f"--migo-model={bad}", f"--migo-baseline={baseline}").code == 1
        assert project.run_migo("compare", baseline, ".migo/report").code == 1
        assert read_verdict(project) == "worse"


@pytest.mark.parametrize("file", ["out.json", "out.jsonl"])
def test_saved_model_name_can_end_in_json(project, file):
    project.write_plan(cases=[{"id": "a", "text": "hello there"}])
    project.write_rows(file, [{"id": "a", "pred_text": "hello there"}])
    assert project.run_gate(f"--migo-model=transcripts:{file}").code == 0
    for source in ("1", ".migo/report", ".migo/report/results.json"):
        assert project.run_migo("compare", f"{source}#transcripts:{file}", "last").code == 0
