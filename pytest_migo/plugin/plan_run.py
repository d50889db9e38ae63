"""The hooks that load, run and publish the plans of a pytest session."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

import pytest
from pydantic import TypeAdapter

from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.evaluation.evaluator import Evaluator
from pytest_migo.evaluation.execution_plan import build_execution_plan
from pytest_migo.evaluation.items import Task, TaskRunner
from pytest_migo.evaluation.model_pool import ModelPool
from pytest_migo.evaluation.publishing import (
    check_alert_dependencies,
    create_startup_failure,
    merge_plan_alerts,
    publish_results,
    send_notifications,
)
from pytest_migo.evaluation.run_specs import OverwrittenBaselineError
from pytest_migo.gates.gate import GateSpec
from pytest_migo.plan.loader import load_plan
from pytest_migo.plan.plan import Alert
from pytest_migo.plugin.collection import PlanCollection, get_task
from pytest_migo.plugin.ini_file import check_ini_file
from pytest_migo.plugin.junit_file import remove_stale_junit, report_run_failure
from pytest_migo.plugin.options import PluginOptions
from pytest_migo.reports.directory import archive_junit, archive_reports, list_report_paths
from pytest_migo.reports.formatting import sanitize_line
from pytest_migo.reports.github import render_annotations
from pytest_migo.reports.messages import format_headline
from pytest_migo.reports.terminal import render_summary_lines
from pytest_migo.results.schema import Results
from pytest_migo.results.store import ResultUpdate
from pytest_migo.support.gc_control import disable_gc

_GATE_NOT_EVALUATED = (
    "A mark, fixture or plugin prevented the evaluation of a selected gate. To run without "
    "gates, deselect them with -m 'not migo'."
)
_ITEM_ERROR = "A fixture failed, or an xdist worker died, in an item of a plan."
_PLANS_DESELECTED = (
    "migo: no item of a plan is selected. No gate ran, and the reports are unchanged."
)
_ARE_REPORTS_HANDLED = pytest.StashKey[bool]()


def archive_stale_reports(config: pytest.Config) -> None:
    """Handle a run that ended before or during collection, as after a `conftest.py` error."""
    if _ARE_REPORTS_HANDLED not in config.stash:
        vars(config.option).update(vars(config.known_args_namespace))
        options = PluginOptions(config)
        if options.runs_tests and not hasattr(config, "workerinput"):
            remove_stale_junit(config)
            with suppress(MigoError):
                archive_reports(options.get_report_directory(), options.get_shard())


@contextmanager
def translate_usage_errors() -> Iterator[None]:
    try:
        yield
    except MigoError as error:
        raise pytest.UsageError(str(error)) from None


@cache
def _get_update_adapter() -> TypeAdapter[ResultUpdate]:
    return TypeAdapter(ResultUpdate)


class PlanRun:
    """Under xdist, workers attach results to their test reports, and the controller publishes."""

    def __init__(self, options: PluginOptions, get_pool: Callable[[], ModelPool]) -> None:
        self._config = config = options.config
        self._is_worker = hasattr(config, "workerinput")
        self._runs_tests = options.runs_tests
        self._publishes = self._runs_tests and not self._is_worker
        self._selects_only_python_tests = options.selects_only_node_ids and all(
            ".py::" in argument for argument in config.args
        )
        self._shard: tuple[int, int] | None = None
        self._report_directory = options.get_report_directory()
        self._alerts: list[Alert] = []
        self._pending_tasks: list[Task] = []
        self._selected_gates: dict[str, GateSpec] = {}
        self._has_item_failed = self._is_cancelled = self._is_interrupted = False
        self._is_collected = self._has_collection_error = False
        self._results: Results | None = None
        self._summary_lines: list[str] = []
        with self._handle_startup_errors():
            self._shard = options.get_shard()
            check_ini_file(config)
            self._output_options = options.get_output_options()
            if self._publishes:
                self._output_options.check_paths(options.get_plan_paths())
            if (
                self._shard
                and self._output_options.baseline
                and options.is_on_command_line("save-baseline")
            ):
                raise UsageError(
                    "--migo-save-baseline cannot be used with --migo-shard, which evaluates no "
                    "gate. Use `migo merge --save-baseline`."
                )
            plans = [load_plan(path) for path in options.get_plan_paths()]
            if self._publishes:
                self._output_options.check_baseline_overwrite({plan.name for plan in plans})
            self._alerts = merge_plan_alerts([plan.alerts for plan in plans])
            self.execution_plan = build_execution_plan(
                plans,
                models=options.get_models(),
                baseline=options.get_baseline(),
                report_paths=list_report_paths(self._report_directory, self._shard),
            )
            self.evaluator = Evaluator(
                self.execution_plan, get_pool(), is_sharded=bool(self._shard)
            )
            if self._publishes:
                remove_stale_junit(config)
                if options.is_plan_requested:
                    self._archive_reports()
        self._task_runner = TaskRunner(self.evaluator)
        records_properties = not options.get_value("no-junit-properties")
        self._collection = PlanCollection(
            config, self._task_runner, self._shard, records_properties
        )
        if not options.selects_only_node_ids:
            self._collection.add_plan_arguments(replace_defaults=options.is_on_command_line("plan"))
        config.pluginmanager.register(self._collection)

    @contextmanager
    def _handle_startup_errors(self) -> Iterator[None]:
        """If the run cannot start, archive the previous reports and send the alerts."""
        try:
            with disable_gc():
                yield
        except MigoError as error:
            lines = [str(error)]
            if self._publishes:
                self._publishes = False
                remove_stale_junit(self._config)
                self._archive_reports(keep_results=isinstance(error, OverwrittenBaselineError))
                results = create_startup_failure(error)
                report_run_failure(self._config, results.problems)
                lines += send_notifications(results, self._alerts) + self._call_alert_hook(results)
            raise pytest.UsageError("\n".join(lines)) from None

    def _archive_reports(self, *, keep_results: bool = False) -> None:
        if _ARE_REPORTS_HANDLED in self._config.stash:
            return
        self._config.stash[_ARE_REPORTS_HANDLED] = True
        if keep_results:
            archive_junit(self._report_directory)
        else:
            archive_reports(self._report_directory, self._shard)

    def prepare_models(self) -> None:
        """Called only if a selected test needs a model, so `-m 'not migo'` downloads none."""
        if self._publishes:
            self._prefetch_pending_tasks()

    def _start_plans(self) -> None:
        """Called when an item of a plan is selected, before any inference."""
        if self._publishes:
            with self._handle_startup_errors():
                self._archive_reports()
                check_alert_dependencies(self._alerts)
        self.prepare_models()

    def _prefetch_pending_tasks(self) -> None:
        tasks, self._pending_tasks = self._pending_tasks, []
        with self._handle_startup_errors():
            self._task_runner.prefetch_tasks(tasks)

    # Runs before the terminal reporter prints the item count.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not self._runs_tests:
            return
        selected_items = [
            (item, task) for item in session.items if (task := get_task(item)) is not None
        ]
        self._pending_tasks = [task for _, task in selected_items]
        self._selected_gates = {
            item.nodeid: task for item, task in selected_items if isinstance(task, GateSpec)
        }
        if self._config.getoption("maxfail") == 1:
            self._task_runner.fail_fast_gates = set(self._selected_gates.values())
        # This hook also runs if the collection raises an exception.
        self._is_collected = sys.exception() is None
        if selected_items:
            self._start_plans()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_collection_error |= report.failed

    # Runs before any worker receives an item, so that a model is downloaded once.
    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._is_collected = True
        if any(map(self._collection.is_plan_item, ids)):
            self._start_plans()

    # A worker prefetches after the controller, and before any fixture changes the environment.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        if self._pending_tasks:
            self._prefetch_pending_tasks()

    # A rerun plugin has already changed the outcome of each attempt that it will retry.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        store = self.evaluator.store
        if report.failed and self._collection.is_plan_item(report.nodeid):
            self._has_item_failed = True
            if report.when != "call":
                store.add_problem(_ITEM_ERROR)
        is_final = report.skipped or (report.when == "call" and (report.passed or report.failed))
        if is_final and (spec := self._selected_gates.get(report.nodeid)):
            gates = self.evaluator.gate_evaluator.list_stored_gates([spec])
            if any(gate.status == "not_run" for gate in gates):
                store.add_problem(_GATE_NOT_EVALUATED)
        if message := vars(report).pop("migo_update", None):
            store.apply_update(_get_update_adapter().validate_json(message))
        if (update := store.pop_update()) and self._is_worker:
            vars(report)["migo_update"] = _get_update_adapter().dump_json(update)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist raise subclasses to stop after a failure.
        self._is_cancelled = excinfo.type is KeyboardInterrupt
        self._is_interrupted = True

    @disable_gc()
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.evaluator.pool.close()
        if not self._publishes:
            return
        status = session.exitstatus
        if self._are_plans_deselected(status):
            self._config.stash[_ARE_REPORTS_HANDLED] = True
            self._summary_lines = [_PLANS_DESELECTED]
            return
        if self._is_cancelled:
            return
        try:
            self._archive_reports()
        except MigoError as error:  # The directory contains a user's file, or is not writable.
            self._summary_lines = [str(error)]
            session.exitstatus = status or pytest.ExitCode.TESTS_FAILED
            return
        gates = self.evaluator.gate_evaluator.list_stored_gates(self.execution_plan.gates)
        has_passed = status == pytest.ExitCode.OK
        if (
            status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
            or (status == pytest.ExitCode.INTERRUPTED and not self._has_item_failed)
            # `pytest.exit(returncode=0)` does not count as a deselection.
            or (
                has_passed
                and self._is_interrupted
                and any(gate.status == "not_run" for gate in gates)
            )
        ):
            self.evaluator.store.add_problem(f"pytest stopped early, with exit code {int(status)}.")
        results = self.evaluator.build_results(
            gates, has_failed=self._has_item_failed, shard=self._shard
        )
        results, self._summary_lines = publish_results(
            results, self._output_options, alerts=self._alerts, has_session_passed=has_passed
        )
        self._results = results
        if results.passed is False:
            self._summary_lines += self._call_alert_hook(results)
            if not self._has_item_failed:
                report_run_failure(self._config, results.problems)
            if has_passed:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _are_plans_deselected(self, status: int) -> bool:
        """Whether only the selection, and no error, excluded every item of the plans."""
        if _ARE_REPORTS_HANDLED in self._config.stash or self.evaluator.store.problems:
            return False
        # A mistyped node id or an import error in its file is no failure of a plan.
        return self._selects_only_python_tests or (
            self._is_collected
            and not self._has_collection_error
            and status not in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR)
        )

    def _call_alert_hook(self, results: Results) -> list[str]:
        try:
            self._config.hook.pytest_migo_alert(config=self._config, results=results)
        except Exception as error:
            # The message is omitted, because it can contain a secret URL.
            return [f"The hook pytest_migo_alert failed with {type(error).__name__}."]
        return []

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if (results := self._results) is None:
            for line in self._summary_lines:
                terminalreporter.line(line, yellow=True)
            return
        terminalreporter.section("migo")
        is_detailed = self._config.get_verbosity() > 0
        for line in (
            *render_summary_lines(results, detailed=is_detailed),
            *self._summary_lines,
            *render_annotations(results),
        ):
            terminalreporter.line(line)
        color = {True: "green", False: "red", None: "yellow"}[results.passed]
        terminalreporter.line(sanitize_line(format_headline(results)), bold=True, **{color: True})

    def pytest_unconfigure(self) -> None:
        # pytest and the interpreter run several full garbage collections after this hook.
        self._results = None
        self.evaluator.reset_results()
