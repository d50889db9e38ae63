"""Thresholds are inclusive, and an unmeasurable metric fails its gate."""

import csv
from xml.etree import ElementTree

import pytest

from tests.support.project import CANDIDATE_OPTION, SENTENCE, add_errors


def test_each_threshold_passes_at_its_limit_and_fails_past_it(project):
    texts = {"a": add_errors(1), "b": add_errors(2), "c": add_errors(6)}
    limits = {
        "wer": ("30%", "29.999%"),
        "median_wer": (0.2, 0.199),
        "case_wer": ("60%", "59%"),
        "cer": ("40%", "5%"),
    }
    categories, hypotheses = {}, {}
    for metric, pair in limits.items():
        for side, limit in zip(("at", "past"), pair, strict=True):
            name = f"{side}-{metric}"
            cases = [{"id": f"{name}-{id_}", "text": SENTENCE} for id_ in texts]
            hypotheses |= {f"{name}-{id_}": text for id_, text in texts.items()}
            categories[name] = {"thresholds": {metric: limit}, "cases": cases}
    project.write_plan(categories=categories)
    run = project.run_gate(
        f"--migo-model={project.write_saved_output('m', hypotheses)}", "--junitxml=junit.xml"
    )
    for metric in limits:
        assert project.read_gate_statuses(metric) == {
            f"at-{metric}": "passed",
            f"past-{metric}": "failed",
        }
    assert "5 failed" in run.output  # four gates, and the case that breaks case_wer
    assert "30.000%, over the limit of 29.999%" in run.output
    gate = project.read_junit_cases()["gate[m/past-wer]"]
    assert "past-wer" in gate.find("failure").get("message")
    assert "HYP: wrong wrong" in gate.find("failure").text
    assert {p.get("name"): p.get("value") for p in gate.iter("property")}["wer"] == "0.3"


def test_unmeasurable_metric_fails_gate(project):
    silent = {"id": "silent", "text": ""}
    project.write_plan(
        keywords=["Acme"],
        thresholds={"wer": "50%"},
        categories={
            "no-words": {"cases": [silent]},
            "switched-off": {"thresholds": {"wer": None}, "cases": [{**silent, "id": "quiet"}]},
            "all-skipped": {"cases": [{"id": "s", "text": "hi", "skip": "bad take"}]},
            "untimed": {
                "thresholds": {"wer": None, "rtf": 5, "keyword_recall": "50%"},
                "cases": [{"id": "u", "text": "hi"}],
            },
        },
    )
    model = project.write_saved_output("m", {"silent": "", "quiet": "", "u": "hi"})
    run = project.run_gate(f"--migo-model={model}")
    assert project.read_gate_statuses("wer") == {"no-words": "failed", "all-skipped": "failed"}
    assert (
        project.read_gate_statuses("rtf")
        == project.read_gate_statuses("keyword_recall")
        == {"untimed": "failed"}
    )
    assert "no threshold for these categories: switched-off" in run.output


def test_case_error_fails_only_its_item_and_gates(project):
    broken = [
        project.create_case("missing"),
        project.create_case("corrupt"),
        project.create_case("x", candidate="RAISE"),
    ]
    (project.directory / "missing.wav").unlink()
    (project.directory / "corrupt.wav").write_bytes(b"RIFF not audio")
    project.write_plan(
        thresholds={"wer": "50%"},
        categories={
            "broken": {"cases": [*broken, project.create_case("valid")]},
            "fine": {"cases": [project.create_case("fine")]},
        },
    )
    run = project.run_gate(CANDIDATE_OPTION)
    assert "5 failed, 3 passed" in run.output
    assert "the decoder gave up" in run.output
    assert project.read_gate_statuses("wer") == {"broken": "failed", "fine": "passed"}
    statuses = [case["status"] for case in project.read_results()["runs"][0]["cases"]]
    assert statuses == ["error"] * 3 + ["scored"] * 2


def test_plan_without_thresholds_prints_notice(project):
    project.write_plan(cases=[{"id": "a", "text": "hi"}])
    run = project.run_gate(f"--migo-model={project.write_saved_output('m', {'a': 'ho'})}")
    assert run.code == 0
    assert "has no threshold" in run.output
    assert (project.directory / ".migo/.gitignore").read_text() == "*\n"


def test_second_run_loads_no_model_and_rtf_needs_fresh_timings(project):
    models = {"candidate": {"spec": "python:fake:candidate", "version": "1"}}
    project.write_plan(models=models, thresholds={"rtf": 1000}, cases=[project.create_case("a")])
    assert project.run_gate().code == 0
    assert "--migo-refresh" in project.run_gate().output
    assert (project.read_gate_statuses("rtf"), len(project.read_log("loads"))) == (
        {"default": "failed"},
        1,
    )
    assert project.run_gate("--migo-refresh").code == 0


def test_model_load_error_is_reported_once(project):
    project.write_plan(cases=[project.create_case(f"c{n}") for n in range(4)])
    project.write_file(
        "fake.py", "raise RuntimeError('the weights are corrupt')\ndef candidate(audio): ..."
    )
    run = project.run_gate(CANDIDATE_OPTION)
    assert run.code == 1
    assert "3 failed, 3 skipped" in run.output
    assert len(project.read_results()["problems"]) == 1


def test_user_text_is_escaped_in_every_report(project):
    category = "<b>a|b</b> @team\x1b[31m"
    case = {"id": "=cmd()", "text": "hi \x00\x07 there", "category": category}
    project.write_rows("cases.jsonl", [case])
    project.write_plan(thresholds={"wer": "1%"}, cases=[{"manifest": "cases.jsonl"}])
    model = project.write_saved_output("m", {"=cmd()": "=SUM(A1) \x0b<script>"})
    summary = project.directory / "step.md"
    run = project.run_gate(
        f"--migo-model={model}",
        "--junitxml=junit.xml",
        "--migo-no-junit-properties",
        env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)},
    )
    assert "\x1b" not in run.output
    assert "\n::error title=m in <b>a|b</b>" in run.output
    assert not list(ElementTree.parse(project.directory / "junit.xml").iter("property"))
    markdown = (project.directory / ".migo/report/summary.md").read_text()
    assert markdown == summary.read_text()
    assert "&lt;b&gt;a\\|b" in markdown
    assert not any(text in markdown for text in ("<b>", "@team", "SUM"))
    with open(project.directory / ".migo/report/cases.csv", newline="") as table:
        [row] = csv.DictReader(table)
    assert (row["id"], row["hypothesis"][:5]) == ("'=cmd()", "'=SUM")


def test_custom_normalizer_is_imported_from_plan_directory(project):
    project.write_file(
        "suite/normalizers.py", "def remove_hyphens(text): return text.replace('-', '')"
    )
    project.write_plan(
        "suite/plan.yaml",
        normalizer="normalizers:remove_hyphens",
        cases=[{"id": "a", "text": "a-b"}],
    )
    model = project.write_saved_output("m", {"a": "ab"})
    assert project.run_pytest("--migo-plan=suite/plan.yaml", f"--migo-model={model}").code == 0
    assert project.read_results()["runs"][0]["overall"]["wer"] == 0


def test_likely_causes_are_cached(project):
    models = {"candidate": {"spec": "python:fake:candidate", "version": "1"}}
    project.write_plan(models=models, cases=[project.create_case("a", candidate=add_errors(9))])
    project.run_gate()
    causes = project.read_results()["runs"][0]["cases"][0]["causes"]
    assert "bandwidth_hz" in causes
    project.write_file("conftest.py", "import sys\nsys.modules['av'] = None")
    assert project.run_gate().code == 0
    assert project.read_results()["runs"][0]["cases"][0]["causes"] == causes


@pytest.mark.parametrize(("hypothesis", "expected"), [("", "passed"), ("thank you", "failed")])
def test_case_wer_counts_insertions_into_empty_reference(project, hypothesis, expected):
    cases = [{"id": "speech", "text": "hello"}, {"id": "silence", "text": ""}]
    project.write_plan(thresholds={"case_wer": "50%"}, cases=cases)
    model = project.write_saved_output("m", {"speech": "hello", "silence": hypothesis})
    assert project.run_gate(f"--migo-model={model}").code == (expected == "failed")
    assert project.read_gate_statuses("case_wer") == {"default": expected}
