"""`migo history`."""

import math
from pathlib import Path

import click

from pytest_migo.cli.shared import history_option


@click.command("history")
@click.argument("category", required=False, metavar="[CATEGORY|prune]")
@history_option
@click.option("--category", "category_option", metavar="NAME", help="The same as CATEGORY.")
@click.option("--plan", help="Filter by plan name.")
@click.option("--model", help="Filter by model name.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=50,
    show_default=True,
    help="The maximum number of runs per plan.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with rates as fractions.")
@click.option(
    "--keep",
    "keep_count",
    type=click.IntRange(min=0),
    metavar="N",
    help="For prune: keep each plan's latest N runs.",
)
@click.option(
    "--older-than",
    "keep_days",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="For prune: keep the runs of the last DAYS.",
)
def run_history_command(
    category: str | None,
    history: Path,
    category_option: str | None,
    plan: str | None,
    model: str | None,
    limit: int,
    as_json: bool,
    keep_count: int | None,
    keep_days: float | None,
) -> None:
    """Show the WER of a plan, or one CATEGORY, across past runs.

    `prune` deletes the runs that neither --keep nor --older-than keeps.
    """
    from pytest_migo.reports.formatting import format_count
    from pytest_migo.reports.history_table import render_history_json, render_history_table
    from pytest_migo.results.history_pruning import prune_history
    from pytest_migo.results.history_rows import read_history_rows

    has_prune_option = keep_count is not None or keep_days is not None
    if category == "prune":
        if not has_prune_option or plan or model or category_option or as_json:
            raise click.UsageError(
                "prune requires --keep or --older-than, and accepts no filter and no --json. "
                "To show a category named 'prune', pass --category prune."
            )
        if keep_days is not None and math.isnan(keep_days):
            raise click.UsageError("--older-than must be a number of days, not nan.")
        summary = prune_history(history, keep_count=keep_count or 0, keep_days=keep_days or 0)
        click.echo(
            f"Deleted {format_count(summary.deleted_count, 'run')} from {history}, "
            f"and kept {summary.remaining_count:,}."
        )
        return
    if has_prune_option:
        raise click.UsageError("--keep and --older-than apply only to `migo history prune`.")
    category = category or category_option
    rows = read_history_rows(history, plan=plan, model=model, category=category, limit=limit)
    click.echo(render_history_json(rows) if as_json else render_history_table(rows))
