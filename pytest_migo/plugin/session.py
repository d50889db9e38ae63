"""The state of the active plugin: its options and models, and the fixtures' implementation."""

import os
import sys
import uuid
from contextlib import suppress
from functools import cached_property
from typing import Any

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.evaluation.loaded_model import LoadedModel
from pytest_migo.evaluation.model_pool import ModelPool
from pytest_migo.evaluation.progress import ProgressDisplay
from pytest_migo.evaluation.run_specs import (
    parse_model_entry,
    parse_model_specs,
    resolve_plan_model,
)
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.plugin import OPTIONS_REQUIRING_PLAN
from pytest_migo.plugin.collection import get_task
from pytest_migo.plugin.ini_file import check_ini_file
from pytest_migo.plugin.options import PluginOptions
from pytest_migo.plugin.plan_run import PlanRun, translate_usage_errors
from pytest_migo.results.schema import Results
from pytest_migo.transcription.caching.transcript_cache import clean_up_run
from pytest_migo.transcription.specs import parse_model

_RUN_ID_KEY = "migo_run_id"


class MigoSession:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._options = options = PluginOptions(config)
        self._is_model_used = False
        with translate_usage_errors():
            self._plan_run = (
                PlanRun(options, lambda: self._pool) if options.get_value("plan") else None
            )
            if self._plan_run:
                config.pluginmanager.register(self._plan_run)
                self._models = _get_candidate_entries(self._plan_run)
                return
            check_ini_file(config)
            for name in OPTIONS_REQUIRING_PLAN:
                if options.is_on_command_line(name):
                    raise UsageError(f"--migo-{name} needs a plan. Pass --migo-plan.")
            self._models = {
                name: spec.entry for name, spec in parse_model_specs(options.get_models()).items()
            }

    @cached_property
    def _pool(self) -> ModelPool:
        config = self._config
        worker_input: dict[str, Any] = getattr(config, "workerinput", {})
        # If only a fixture activated the plugin, the controller has sent no run id.
        run_id = worker_input.get(_RUN_ID_KEY) or worker_input.get("testrunuid") or uuid.uuid4().hex
        settings = self._options.create_settings(run_id, worker_input.get("workercount", 1))
        pool = ModelPool(settings, self._create_progress_display(worker_input))
        if not worker_input:
            config.add_cleanup(lambda: clean_up_run(settings))
        config.add_cleanup(pool.close)
        return pool

    def _create_progress_display(self, worker_input: dict[str, Any]) -> ProgressDisplay:
        # Every xdist worker tracks all transcriptions, so only the first displays progress.
        if worker_input.get("workerid", "gw0") == "gw0":
            with suppress(OSError, ValueError):
                # pytest redirects the original descriptor while it runs an item.
                stream = open(os.dup(sys.stderr.fileno()), "w", errors="replace")  # noqa: SIM115
                self._config.add_cleanup(stream.close)
                is_plain = worker_input or os.environ.get("CI") or os.environ.get("TERM") == "dumb"
                return ProgressDisplay(stream, is_interactive=stream.isatty() and not is_plain)
        return ProgressDisplay()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        with translate_usage_errors():
            node.workerinput[_RUN_ID_KEY] = self._pool.settings.run_id

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        has_plans = self._plan_run and (
            not self._options.selects_only_node_ids or any(map(get_task, session.items))
        )
        if not (has_plans or self._is_model_used) and self._options.is_on_command_line("model"):
            raise pytest.UsageError(
                "--migo-model has nothing to gate. Pass --migo-plan, or use the migo_model fixture."
            )
        fixture_names = {
            name for item in session.items for name in getattr(item, "fixturenames", ())
        }
        if self._plan_run and fixture_names & {"migo_model", "migo_results"}:
            self._plan_run.prepare_models()
        elif self._options.runs_tests and self._is_model_used and "migo_model" in fixture_names:
            with translate_usage_errors():
                for entry in self._models.values():
                    self._pool.locate_model(entry, parse_model(entry))

    def parametrize_models(self, metafunc: pytest.Metafunc) -> None:
        """Run a test once for each model, unless it parametrizes `migo_model` itself."""
        for mark in metafunc.definition.iter_markers("parametrize"):
            names = mark.args[0] if mark.args else mark.kwargs["argnames"]
            if "migo_model" in (
                names.replace(",", " ").split() if isinstance(names, str) else names
            ):
                return
        self._is_model_used = True
        if self._models:
            metafunc.parametrize(
                "migo_model",
                list(self._models.values()),
                ids=list(self._models),
                indirect=True,
                scope="session",
            )

    def load_model(self, spec: ModelEntry | str | None) -> LoadedModel:
        if spec is None:
            pytest.fail("The migo_model fixture needs a model. Pass --migo-model.", pytrace=False)
        if isinstance(spec, str):
            directory = self._config.invocation_params.dir
            spec = parse_model_entry(spec, directory=directory, origin="migo_load_model")
            plans = self._plan_run.execution_plan.plans.values() if self._plan_run else ()
            spec = next(
                (resolve_plan_model(spec, plan) for plan in plans if spec.spec in plan.models), spec
            )
        model_spec = parse_model(spec)
        return LoadedModel(model_spec.name, self._pool.locate_model(spec, model_spec), self._pool)

    def evaluate_all_gates(self) -> Results:
        if self._plan_run is None:
            pytest.fail("The migo_results fixture needs a plan. Pass --migo-plan.", pytrace=False)
        return self._plan_run.evaluator.evaluate_all_gates()


def _get_candidate_entries(run: PlanRun) -> dict[str, ModelEntry]:
    entries: dict[str, ModelEntry] = {}
    for key in run.execution_plan.candidates:
        entry = run.execution_plan.run_specs[key].entry
        # Two plans may give one name to different models.
        if entries.setdefault(key.model, entry) != entry:
            entries[f"{key.plan}/{key.model}"] = entry
    return entries
