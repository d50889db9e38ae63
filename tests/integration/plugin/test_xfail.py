"""`xfail` exempts a case from per-case thresholds only."""

from tests.support.project import SENTENCE, add_errors


def test_xfail_case_is_exempt_from_case_wer_but_counts_in_wer(project):
    categories = {"a": "mixed", "b": "mixed", "c": "exempt", "d": "exempt"}
    project.write_plan(
        thresholds={"case_wer": "20%", "wer": "30%"},
        cases=[
            {"id": id_, "text": SENTENCE, "category": category}
            | ({} if id_ == "a" else {"xfail": "drug names"})
            for id_, category in categories.items()
        ],
    )
    hypotheses = {"a": SENTENCE, "b": add_errors(9), "c": add_errors(5), "d": SENTENCE}
    model = f"--migo-model={project.write_saved_output('m', hypotheses)}"
    run = project.run_gate(model, "-rx")
    assert ("2 xfailed" in run.output, "drug names" in run.output) == (True, True)
    assert project.read_gate_statuses("case_wer") == {"mixed": "passed", "exempt": "passed"}
    assert project.read_gate_statuses("wer") == {"mixed": "failed", "exempt": "passed"}

    expected_gates = project.read_results()["gates"]
    assert project.run_gate(model, "--migo-shard=1/1", "--migo-report=s").code == 0
    assert project.run_migo("merge", "s/results-1-of-1.json").code == 1
    assert project.read_results()["gates"] == expected_gates


def test_xfail_case_without_transcript_fails(project):
    cases = [{"id": id_, "text": SENTENCE, "xfail": "accent"} for id_ in "ab"]
    project.write_plan(thresholds={"case_wer": "20%"}, cases=cases)
    run = project.run_gate(f"--migo-model={project.write_saved_output('m', {'a': SENTENCE})}")
    assert (run.code, "xfailed" in run.output) == (1, False)
    assert project.read_gate_statuses("case_wer") == {"default": "failed"}
