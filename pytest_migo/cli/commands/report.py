"""`migo report`."""

from contextlib import suppress
from pathlib import Path

import click

from pytest_migo.cli.shared import DIRECTORY_TYPE, create_plugin_option, history_option


@click.command("report")
@click.argument("source", default="last", metavar="[RESULTS]")
@create_plugin_option(
    "report", type=DIRECTORY_TYPE, default=".migo/report", help="The report directory."
)
@create_plugin_option(
    "embed-audio",
    type=click.FloatRange(min=0),
    default=0,
    metavar="MB",
    help="Embed the worst clips in report.html, up to this size.",
)
@history_option
def run_report_command(source: str, report: Path, embed_audio: float, history: Path) -> None:
    """Regenerate the reports of a run.

    RESULTS is a results.json, or a past run's number or id. Default: the last run.
    """
    from pytest_migo.core.errors import UsageError
    from pytest_migo.reports.directory import RESULTS_FILENAME, archive_reports, write_reports
    from pytest_migo.reports.formatting import sanitize_line
    from pytest_migo.reports.messages import format_headline
    from pytest_migo.results.files import read_results
    from pytest_migo.results.history import find_results

    results = find_results(source, history)
    if results.shard:
        raise UsageError(
            f"{source} is one shard of a run. Merge all shards with `migo merge` first."
        )
    is_same_run = False
    with suppress(UsageError):  # the directory has no valid results
        is_same_run = read_results(report / RESULTS_FILENAME) == results
    archive_reports(report, keep_junit=is_same_run)
    write_reports(results, report, history=history, embed_audio_mb=embed_audio)
    click.echo(f"Reports are in {report}\n{sanitize_line(format_headline(results))}")
