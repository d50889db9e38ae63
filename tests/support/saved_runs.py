"""Runs a plan on saved output in this process, which is much faster than starting pytest."""

from pytest_migo.evaluation.comparing import compare_saved_runs
from pytest_migo.evaluation.evaluator import Evaluator
from pytest_migo.evaluation.execution_plan import build_execution_plan
from pytest_migo.evaluation.model_pool import ModelPool
from pytest_migo.evaluation.progress import ProgressDisplay
from pytest_migo.evaluation.run_specs import parse_model_entry
from pytest_migo.plan.loader import load_plan
from pytest_migo.results.files import write_results
from pytest_migo.transcription.settings import Settings

BASELINE = "prod.json"


def run_gate(project, hypotheses, *, baseline=BASELINE, name="model"):
    """The results of `hypotheses`, which become the baseline if they pass.

    Also asserts that `migo compare` produces the same gates.
    """
    directory = project.directory
    execution_plan = build_execution_plan(
        [load_plan(directory / "plan.yaml")],
        models=[
            parse_model_entry(
                project.write_saved_output(name, hypotheses), directory=directory, origin=""
            )
        ],
        baseline=parse_model_entry(baseline, directory=directory, origin=""),
    )
    pool = ModelPool(Settings(cache=directory / "cache"), ProgressDisplay())
    results = Evaluator(execution_plan, pool).evaluate_all_gates()
    if baseline != "none":
        write_results(results, directory / "candidate.json")
        compared = compare_saved_runs(
            str(directory / baseline),
            [str(directory / "candidate.json")],
            history=directory / "history.sqlite",
            rule_overrides={},
        )
        assert compared.gates == tuple(g for g in results.gates if g.metric == "regression")
    if results.passed:
        write_results(results, directory / BASELINE)
    return results


def get_comparison(results, category=None):
    return next(record for record in results.comparisons if record.category == category)
