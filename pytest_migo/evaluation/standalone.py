"""Runs plans without pytest, for the `migo` commands."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_migo.evaluation.evaluator import Evaluator
from pytest_migo.evaluation.execution_plan import build_execution_plan
from pytest_migo.evaluation.model_pool import ModelPool
from pytest_migo.evaluation.progress import ProgressDisplay
from pytest_migo.evaluation.run_specs import NO_BASELINE, parse_model_entry
from pytest_migo.plan.plan import Plan
from pytest_migo.results.schema import Results
from pytest_migo.transcription.caching.transcript_cache import clean_up_run
from pytest_migo.transcription.settings import Settings


def run_plans(
    plans: Sequence[Plan],
    models: Sequence[str],
    *,
    device: str = "auto",
    offline: bool = False,
    cache: Path = Path(".migo/cache"),
) -> Results:
    """Score `[NAME=]SPEC` models, or else each plan's `models`, without a baseline."""
    directory = Path.cwd()
    settings = Settings(cache=directory / cache, device=device, offline=offline)
    execution_plan = build_execution_plan(
        plans,
        models=[parse_model_entry(spec, directory=directory, origin="--model") for spec in models],
        baseline=parse_model_entry(NO_BASELINE, directory=directory, origin=""),
    )
    pool = ModelPool(settings, ProgressDisplay(sys.stderr, is_interactive=sys.stderr.isatty()))
    try:
        return Evaluator(execution_plan, pool).evaluate_all_gates()
    finally:
        pool.close()
        clean_up_run(settings)
