"""Losses cannot accumulate when every green run becomes the next baseline."""

import pytest

from tests.support.project import SENTENCE, add_errors
from tests.support.saved_runs import get_comparison, run_gate

REFERENCE = " ".join([SENTENCE] * 25)  # 250 words, so one error in each case is 0.4 points
CASE_COUNT = 24  # half of them must be enough for significance at the drift test's level


def write_plan(project, categories="a", reference=REFERENCE, **keys):
    cases = [
        {"id": str(index), "text": reference, "category": categories[index % len(categories)]}
        for index in range(CASE_COUNT)
    ]
    project.write_plan(cases=cases, **{"thresholds": {"regression": "0.5%"}} | keys)


def create_hypotheses(*error_counts):
    """The cases take `error_counts` in rotation."""
    return {
        str(index): add_errors(error_counts[index % len(error_counts)], REFERENCE)
        for index in range(CASE_COUNT)
    }


def save_first_baseline(project, *error_counts, **keys):
    write_plan(project, **keys)
    assert run_gate(project, create_hypotheses(*error_counts), baseline="none", name="v1").passed


def test_losses_within_the_tolerance_fail_once_their_sum_exceeds_it(project):
    save_first_baseline(project, 25)
    for _ in range(2):
        assert run_gate(project, create_hypotheses(26)).passed
    results = run_gate(project, create_hypotheses(27))
    comparison = get_comparison(results)
    assert (results.passed, comparison.rule) == (False, "drift")
    assert comparison.reference_point.baseline == "v1"
    assert (comparison.delta, results.gates[-1].value) == pytest.approx((0.004, 0.008))

    assert run_gate(project, create_hypotheses(27), baseline="none").passed
    assert run_gate(project, create_hypotheses(28)).passed


def test_successive_losses_in_too_few_cases_to_test_fail(project):
    save_first_baseline(project, 25)
    assert run_gate(project, create_hypotheses(35, 35, *[25] * 18)).passed
    results = run_gate(project, create_hypotheses(*[35] * 4, *[25] * 16))
    assert (results.passed, get_comparison(results).rule) == (False, "drift")


def test_tolerated_losses_fail_on_their_sum_although_some_cases_improve(project):
    save_first_baseline(project, 25)
    assert run_gate(project, create_hypotheses(31, 21)).passed
    results = run_gate(project, create_hypotheses(37, 17))
    assert (results.passed, get_comparison(results).rule) == (False, "drift")


def test_large_loss_in_two_cases_fails_immediately(project):
    save_first_baseline(project, 25)
    assert not run_gate(project, create_hypotheses(250, 250, *[25] * 18)).passed


def test_models_that_vary_around_the_reference_point_pass(project):
    save_first_baseline(project, 25)
    for error_counts in ((26,), (25,), (24,), (25,), (27, 24), (26,)):
        assert run_gate(project, create_hypotheses(*error_counts)).passed


def test_better_model_moves_the_reference_point(project):
    save_first_baseline(project, 25)
    assert run_gate(project, create_hypotheses(15), name="v2").passed
    assert run_gate(project, create_hypotheses(16)).passed
    comparison = get_comparison(run_gate(project, create_hypotheses(17)))
    assert (comparison.rule, comparison.reference_point.baseline) == ("drift", "v2")


def test_gain_in_one_category_does_not_reset_the_loss_of_another(project):
    save_first_baseline(project, 40, categories="ab")
    for _ in range(2):
        assert run_gate(project, create_hypotheses(20, 41)).passed
    assert run_gate(project, create_hypotheses(10, 41)).passed
    assert run_gate(project, create_hypotheses(5, 41)).passed
    results = run_gate(project, create_hypotheses(0, 42))
    assert (results.passed, get_comparison(results, "b").rule) == (False, "drift")


def test_reference_point_is_scored_against_corrected_references(project):
    save_first_baseline(project, 25)
    assert run_gate(project, create_hypotheses(26)).passed
    write_plan(project, reference=f"{REFERENCE} and three more")
    results = run_gate(project, create_hypotheses(25, 26))
    assert results.passed
    assert get_comparison(results).reference_point.delta == pytest.approx(0.5 / 253)


def test_xdist_and_shards_store_and_use_the_reference_point(project):
    save_first_baseline(project, 25)
    model = f"--migo-model={project.write_saved_output('v2', create_hypotheses(26))}"
    options = ["--migo-baseline=prod.json", "--migo-save-baseline=prod.json"]
    assert project.run_gate(model, *options, "-n1").code == 0
    model = f"--migo-model={project.write_saved_output('v3', create_hypotheses(27))}"
    for index in (1, 2):
        project.run_gate(model, options[0], f"--migo-shard={index}/2", "--migo-report=s")
    run = project.run_migo("merge", "s/results-1-of-2.json", "s/results-2-of-2.json")
    assert run.code == 1
    assert "v3 is worse than v1 (the baseline's reference point)" in run.output
    assert "--migo-baseline none" in run.output
