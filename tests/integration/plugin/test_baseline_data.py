"""A saved baseline is compared only on the data that it was saved on."""

import pytest

from tests.support.project import SENTENCE, add_errors
from tests.support.saved_runs import get_comparison, run_gate

OTHER_SENTENCE = "please send my parcel to a different address next week"
IDS = "abcdefgh"


def write_plan(project, references, **keys):
    cases = [{"id": id_, "text": text} for id_, text in references.items()]
    project.write_plan(cases=cases, **keys)


def save_baseline(project, references, hypotheses=None):
    write_plan(project, references)
    assert run_gate(project, hypotheses or references, baseline="none").passed


@pytest.mark.parametrize(
    ("old", "new", "changed_ids"),
    [
        (SENTENCE, OTHER_SENTENCE, IDS),
        (SENTENCE, OTHER_SENTENCE, "a"),
        ("yes", "stop", IDS),
        ("set a timer for lunch", "set a timer for dinner", IDS),
    ],
)
def test_different_references_under_same_ids_fail_regression_gate(project, old, new, changed_ids):
    save_baseline(project, dict.fromkeys(IDS, old))
    references = dict.fromkeys(IDS, old) | dict.fromkeys(changed_ids, new)
    write_plan(project, references)
    results = run_gate(project, references)
    assert (results.passed, get_comparison(results).verdict) == (False, "inconclusive")
    assert "other data" in results.gates[-1].reason


@pytest.mark.parametrize(
    ("old", "new", "hypothesis", "changed_ids"),
    [
        (add_errors(1), SENTENCE, add_errors(1), IDS),  # the references were the baseline's output
        (OTHER_SENTENCE, SENTENCE, add_errors(2), IDS),  # the references were wrong altogether
        ("the quick", SENTENCE, add_errors(1), IDS),
        ("yes", "yeah", "yes", "a"),
        (SENTENCE.upper(), SENTENCE, "unrelated words", IDS),
    ],
)
def test_corrected_references_still_compare(project, old, new, hypothesis, changed_ids):
    save_baseline(project, dict.fromkeys(IDS, old), dict.fromkeys(IDS, hypothesis))
    references = dict.fromkeys(IDS, old) | dict.fromkeys(changed_ids, new)
    write_plan(project, references)
    assert run_gate(project, references).passed


@pytest.mark.parametrize("overall", [{}, {"regression": None}])
@pytest.mark.parametrize("kept_ids", ["abcd", "aceg"], ids=["cases", "category"])
def test_removed_cases_fail_until_the_baseline_is_refreshed(project, kept_ids, overall):
    cases = [
        {"id": id_, "text": SENTENCE, "category": "xy"[index % 2]} for index, id_ in enumerate(IDS)
    ]
    project.write_plan(cases=cases)
    assert run_gate(project, dict.fromkeys(IDS, SENTENCE), baseline="none").passed
    project.write_plan(cases=[case for case in cases if case["id"] in kept_ids], overall=overall)
    hypotheses = dict.fromkeys(kept_ids, SENTENCE)
    results = run_gate(project, hypotheses)
    assert results.passed is False
    assert len(results.runs[1].removed_cases) == 4
    assert run_gate(project, hypotheses, baseline="none").passed
    assert run_gate(project, hypotheses).passed


def test_skipped_cases_count_as_removed(project):
    cases = [{"id": id_, "text": SENTENCE} for id_ in "ab"]
    project.write_plan(cases=cases)
    assert run_gate(project, dict.fromkeys("ab", SENTENCE), baseline="none").passed
    project.write_plan(cases=[cases[0], cases[1] | {"skip": "noisy"}])
    assert run_gate(project, {"a": SENTENCE}).runs[1].removed_cases == (("default", "b"),)
    assert run_gate(project, {"a": SENTENCE}, baseline="none").passed
    assert run_gate(project, {"a": SENTENCE}).passed


@pytest.mark.parametrize("destination", ["m.jsonl", "other.json"])
def test_saving_a_baseline_does_not_overwrite_other_data(project, destination):
    model = f"--migo-model={project.write_saved_output('m', {'a': SENTENCE})}"
    for name in ("plan.yaml", "other.yaml"):
        project.write_plan(name, thresholds={"wer": "5%"}, cases=[{"id": "a", "text": SENTENCE}])
    project.run_gate("--migo-plan=other.yaml", model, "--migo-save-baseline=other.json")
    content = (project.directory / destination).read_bytes()
    assert project.run_gate(model, f"--migo-save-baseline={destination}").code == 4
    assert (project.directory / destination).read_bytes() == content


def test_xdist_and_shards_report_removed_and_replaced_cases(project):
    save_baseline(project, dict.fromkeys("abc", SENTENCE))
    references = {"a": SENTENCE, "b": OTHER_SENTENCE}
    write_plan(project, references)
    options = [
        f"--migo-model={project.write_saved_output('new', references)}",
        "--migo-baseline=prod.json",
    ]
    run = project.run_gate(*options, "-n1")
    assert run.code == 1
    assert "- default/c: in the baseline, but not in the plan" in run.output
    assert "- b: its reference differs" in run.output
    expected = project.read_results()
    project.run_gate(*options, "--migo-shard=1/1", "--migo-report=s")
    assert project.run_migo("merge", "s/results-1-of-1.json").code == 1
    for field in ("gates", "comparisons"):
        assert project.read_results()[field] == expected[field]
