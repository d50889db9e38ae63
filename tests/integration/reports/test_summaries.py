"""Content that the terminal summary, `summary.md` and `report.html` have in common."""

import re

from tests.support.project import CANDIDATE_OPTION, SENTENCE, add_errors


def read_reports(project, run):
    directory = project.directory / ".migo/report"
    names = ("summary.md", "report.html")
    return [run.output, *((directory / name).read_text(encoding="utf-8") for name in names)]


def test_repetition_loop_is_reported_without_changing_gate_result(project):
    ids = [f"clip{index}" for index in range(100)]
    project.write_plan(
        thresholds={"wer": "20%"}, cases=[{"id": id_, "text": SENTENCE} for id_ in ids]
    )
    hypotheses = dict.fromkeys(ids, add_errors(1)) | {"clip7": SENTENCE + " again" * 201}
    run = project.run_gate("--migo-model", project.write_saved_output("tiny", hypotheses))
    assert run.code == 1
    for report in read_reports(project, run):
        [notice] = re.findall(r"Outliers for tiny[^<\n]*", report)
        for value in ("1 of 100 cases", "67%", "default/clip7", "30.00% with", "10.00% without"):
            assert value in notice
        assert "again" not in notice


def test_device_is_shown_only_for_models_that_have_one(project):
    project.write_plan(cases=[project.create_case("clip")])
    baseline = project.write_saved_output("saved", {"clip": SENTENCE})
    run = project.run_gate(CANDIDATE_OPTION, "--migo-baseline", baseline, "--migo-device=cpu")
    output, summary, _ = read_reports(project, run)
    assert re.search(r"^\| device +cpu +-$", output, re.MULTILINE)
    assert "| device | cpu | - |" in summary
    assert "| engine" not in summary
