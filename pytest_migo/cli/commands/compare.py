"""`migo compare`."""

from os.path import realpath
from pathlib import Path

import click

from pytest_migo.cli.shared import (
    DIRECTORY_TYPE,
    create_plugin_option,
    exit_with_summary,
    history_option,
    verbose_option,
)


@click.command("compare")
@click.argument("baseline")
@click.argument("candidates", nargs=-1, required=True)
@click.option(
    "--tolerance", metavar="POINTS", help="Such as 0.5%. Default: the plan's `regression`."
)
@click.option("--normalizer", help="Default: the first candidate's.")
@click.option("--on-inconclusive", type=click.Choice(["pass", "fail"]), help="Default: the plan's.")
@create_plugin_option("report", type=DIRECTORY_TYPE, help="The report directory.")
@history_option
@verbose_option
def run_compare_command(
    baseline: str,
    candidates: tuple[str, ...],
    tolerance: str | None,
    report: Path | None,
    history: Path,
    verbose: bool,
    **rule_overrides: str | None,
) -> None:
    """Test whether CANDIDATES are worse than BASELINE.

    Each is a results.json, or a past run's number, id or `last`. Add #MODEL to choose a model.
    The exit codes are the gate's.
    """
    from pytest_migo.core.errors import UsageError
    from pytest_migo.core.rates import parse_rate
    from pytest_migo.evaluation.comparing import compare_saved_runs
    from pytest_migo.evaluation.run_specs import split_run_name
    from pytest_migo.reports.directory import (
        archive_junit,
        archive_reports,
        list_report_paths,
        write_reports,
    )

    if report:
        archive_junit(report)
        report_paths = set(map(realpath, (report, *list_report_paths(report))))
        for name in (baseline, *candidates):
            if realpath(split_run_name(name)[0]) in report_paths:
                raise UsageError(
                    f"--report would overwrite the input {name}. Specify another directory."
                )
        archive_reports(report)
    try:
        tolerance_rate = None if tolerance is None else parse_rate(tolerance, is_difference=True)
    except ValueError as error:
        raise UsageError(f"--tolerance: {error}.") from error
    results = compare_saved_runs(
        baseline,
        candidates,
        history=history,
        tolerance=tolerance_rate,
        rule_overrides={name: value for name, value in rule_overrides.items() if value},
    )
    if report:
        write_reports(results, report, history=history)
    exit_with_summary(results, verbose=verbose)
