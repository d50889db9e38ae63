"""`migo merge`."""

from pathlib import Path

import click

from pytest_migo.cli.shared import (
    DIRECTORY_TYPE,
    FILE_TYPE,
    create_plugin_option,
    exit_with_summary,
    history_option,
    verbose_option,
)

_DEFAULT_REPORT = ".migo/report"


class MergeCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse `args`. On a usage error, such as no shards, delete any stale `junit.xml`."""
        try:
            return super().parse_args(ctx, list(args))
        except click.UsageError:
            from pytest_migo.reports.directory import archive_junit

            partial_context = self.make_context(
                ctx.info_name, args, resilient_parsing=True, ignore_unknown_options=True
            )
            archive_junit(partial_context.params.get("report") or Path(_DEFAULT_REPORT))
            raise


@click.command("merge", cls=MergeCommand)
@click.argument("shards", nargs=-1, required=True, type=FILE_TYPE, metavar="RESULTS...")
@create_plugin_option(
    "report",
    type=DIRECTORY_TYPE,
    default=_DEFAULT_REPORT,
    help="The directory for the reports and junit.xml.",
)
@create_plugin_option("save-baseline", type=FILE_TYPE, help="Save the results if all gates pass.")
@create_plugin_option(
    "plan", "plans", type=FILE_TYPE, multiple=True, help="Send this plan's alerts."
)
@history_option
@verbose_option
def run_merge_command(
    shards: tuple[Path, ...],
    report: Path,
    save_baseline: Path | None,
    plans: tuple[Path, ...],
    history: Path,
    verbose: bool,
) -> None:
    """Evaluate the gates of a run that was split with --migo-shard."""
    from pytest_migo.core.errors import MigoError
    from pytest_migo.evaluation.merging import merge_shards, read_shards
    from pytest_migo.evaluation.publishing import (
        OutputOptions,
        check_alert_dependencies,
        create_startup_failure,
        merge_plan_alerts,
        publish_results,
        send_notifications,
    )
    from pytest_migo.evaluation.run_specs import OverwrittenBaselineError
    from pytest_migo.plan.loader import load_alerts
    from pytest_migo.reports.directory import (
        JUNIT_FILENAME,
        archive_junit,
        archive_reports,
        list_report_paths,
    )
    from pytest_migo.reports.junit import create_run_failure, render_junit
    from pytest_migo.results.schema import Results
    from pytest_migo.support.filesystem import write_atomically

    def write_junit(results: Results) -> None:
        is_unreported = results.passed is False and not any(case.failure for case in junit_cases)
        run_failures = [create_run_failure(results.problems)] if is_unreported else []
        write_atomically(report / JUNIT_FILENAME, render_junit([*junit_cases, *run_failures]))

    output_options = OutputOptions(report_directory=report, history=history, baseline=save_baseline)
    alerts = []
    try:
        archive_junit(report)
        alerts = merge_plan_alerts([load_alerts(plan) for plan in plans])
        output_options.check_paths(plans)
        shard_results = read_shards(shards, list_report_paths(report))
        output_options.check_baseline_overwrite({plan.name for plan in shard_results[0].plans})
        archive_reports(report)
        check_alert_dependencies(alerts)
        results, junit_cases = merge_shards(shard_results)
    except MigoError as error:
        if not isinstance(error, OverwrittenBaselineError):
            archive_reports(report)
        for line in send_notifications(create_startup_failure(error), alerts):
            click.echo(line, err=True)
        raise
    # Written before a baseline can be saved, and again if storing the results fails.
    write_junit(results)
    results, lines = publish_results(results, output_options, alerts=alerts)
    if results.problems:
        write_junit(results)
    exit_with_summary(results, verbose=verbose, lines=lines)
