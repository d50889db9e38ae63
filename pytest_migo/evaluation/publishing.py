"""Writes the reports, the history and the next baseline of a run, and sends its alerts."""

import os
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from pytest_migo.core.errors import MigoError, UsageError, create_missing_extra_error
from pytest_migo.plan.plan import Alert
from pytest_migo.reports.directory import list_report_paths, write_reports
from pytest_migo.reports.github import add_step_summary
from pytest_migo.results.files import read_results, write_results
from pytest_migo.results.history import record_run
from pytest_migo.results.history_database import check_history
from pytest_migo.results.schema import Results
from pytest_migo.support.variables import UnsetVariableError, expand_variables


@dataclass(frozen=True, slots=True, kw_only=True)
class OutputOptions:
    report_directory: Path
    history: Path | None = None
    baseline: Path | None = None
    embed_audio_mb: float = 0

    def check_paths(self, input_paths: Sequence[Path] = ()) -> None:
        """Raise the errors that would otherwise occur only after inference."""
        for label, path in (("baseline to save", self.baseline), ("history", self.history)):
            if path:
                if os.path.isdir(path):
                    raise UsageError(f"The {label} must be a file, but {path} is a directory.")
                _check_writable(path.parent, label)
        _check_writable(self.report_directory, "report")
        if self.history:
            check_history(self.history)
        if not self.baseline:
            return
        baseline_path = os.path.realpath(self.baseline)
        if baseline_path in map(os.path.realpath, input_paths):
            raise UsageError(
                f"The baseline would replace the input {self.baseline}. Save it to another path."
            )
        output_paths = filter(None, (*list_report_paths(self.report_directory), self.history))
        if baseline_path in map(os.path.realpath, output_paths):
            raise UsageError(
                f"Every run writes {self.baseline}, even a failed one, so it cannot hold a "
                "baseline. Save the baseline to another path."
            )

    def check_baseline_overwrite(self, plan_names: Set[str]) -> None:
        """Reject a baseline destination whose content this run would not replace in full."""
        path = self.baseline
        if not (path and os.path.isfile(path) and os.path.getsize(path)):
            return
        try:
            other_plans = {run.plan for run in read_results(path).runs} - plan_names
        except UsageError as error:
            raise UsageError(
                f"The baseline would overwrite {path}, which cannot be read as a baseline. "
                "Save the baseline to another path, or delete that file."
            ) from error
        if other_plans:
            raise UsageError(
                f"Saving to {path} would erase the baseline of the plan '{min(other_plans)}'. "
                "Run that plan too, save the baseline to another path, or delete that file."
            )


def _check_writable(directory: Path, label: str) -> None:
    ancestor = next(path for path in (directory, *directory.parents) if os.path.exists(path))
    if not os.path.isdir(ancestor):
        raise UsageError(f"The {label} requires a directory, but {ancestor} is a file.")
    if not os.access(ancestor, os.W_OK):
        raise UsageError(f"The {label} cannot be written, since {ancestor} is read-only.")


def publish_results(
    results: Results,
    options: OutputOptions,
    *,
    alerts: Sequence[Alert] = (),
    has_session_passed: bool = True,
) -> tuple[Results, list[str]]:
    """The results, marked as failed if they could not be stored, and the lines to print.

    `has_session_passed` is False if something outside the plans failed, such as a user's test.
    """
    lines: list[str] = []
    directory, history = options.report_directory, options.history
    try:
        if history and (results.passed is False or any(run.cases for run in results.runs)):
            record_run(history, results)
    except MigoError as error:
        results = _add_run_error(results, error)
    try:
        write_reports(results, directory, history=history, embed_audio_mb=options.embed_audio_mb)
        lines.append(f"Reports are in {directory}")
        if options.baseline and results.passed and has_session_passed:
            write_results(results, options.baseline)
            lines.append(f"The baseline is saved as {options.baseline}")
        elif options.baseline:
            lines.append("No baseline was saved: that requires a complete run that passed.")
    except MigoError as error:
        results = _add_run_error(results, error)
        # The files written so far show the verdict from before this error.
        with suppress(MigoError, OSError):
            for path in list_report_paths(directory, results.shard):
                if path.parent == directory:
                    path.unlink(missing_ok=True)
            write_reports(results, directory, history=history)
    return results, lines + send_notifications(results, alerts)


def merge_plan_alerts(alerts_by_plan: Sequence[Sequence[Alert]]) -> list[Alert]:
    """An alert covers the entire run, so it includes transcripts only if every plan allows it."""
    allowed_addresses = [
        {alert.address for alert in alerts if alert.transcripts} for alerts in alerts_by_plan
    ]
    return [
        replace(
            alert,
            transcripts=alert.transcripts
            and all(alert.address in addresses for addresses in allowed_addresses),
        )
        for alerts in alerts_by_plan
        for alert in alerts
    ]


def check_alert_dependencies(alerts: Sequence[Alert]) -> None:
    """Raise if an alert could not be sent. One with an unset variable is skipped in any event."""
    for alert in alerts:
        if alert.kind != "webhook" and not find_spec("apprise"):
            with suppress(UnsetVariableError):
                expand_variables(alert.address)
                feature = f"{alert.origin}: the `{alert.kind}` alert"
                raise create_missing_extra_error(feature, "alerts")


def create_startup_failure(error: MigoError) -> Results:
    return Results(passed=False, problems=(str(error),), runs=())


def _add_run_error(results: Results, error: MigoError) -> Results:
    return replace(results, passed=False, problems=(*results.problems, str(error)))


def send_notifications(results: Results, alerts: Sequence[Alert]) -> list[str]:
    """Write the CI step summary, and send `alerts` if the run failed. Returns lines to print."""
    lines = add_step_summary(results)
    if results.passed is False and alerts:
        from pytest_migo.reports.alerts import send_alerts

        lines += send_alerts(alerts, results)
    return lines
