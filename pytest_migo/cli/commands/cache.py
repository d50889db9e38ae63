"""`migo cache`."""

from pathlib import Path

import click

from pytest_migo.cli.shared import cache_option


@click.command("cache")
@click.argument("action", type=click.Choice(["show", "prune"]), default="show")
@cache_option
@click.option(
    "--older-than",
    "days",
    metavar="DAYS",
    type=click.FloatRange(min=0),
    default=30,
    show_default=True,
    help="Prune what has not been used for this long.",
)
@click.option("--all", "should_prune_all", is_flag=True, help="Prune regardless of the last use.")
def run_cache_command(action: str, cache: Path, days: float, should_prune_all: bool) -> None:
    """List or prune the cached transcripts, weights and environments. Downloaded cases are kept."""
    from pytest_migo.transcription.caching.maintenance import (
        get_directory_size,
        list_cache_entries,
        prune_cache,
    )

    is_pruning = action == "prune"
    entries = (
        prune_cache(cache, unused_days=0 if should_prune_all else days)
        if is_pruning
        else list_cache_entries(cache)
    )
    for entry in entries:
        click.echo(
            f"{_format_megabytes(entry.size):>12}  unused for {int(entry.unused_days):>3} d  "
            f"{entry.description}"
        )
    entry_bytes = sum(entry.size for entry in entries)
    if is_pruning:
        click.echo(f"Removed {_format_megabytes(entry_bytes)} from {cache}.")
        return
    total_bytes = get_directory_size(cache)
    click.echo(
        f"{cache} holds {_format_megabytes(total_bytes)}, of which "
        f"{_format_megabytes(max(0, total_bytes - entry_bytes))} is downloaded cases, logs and "
        "metadata."
    )


def _format_megabytes(byte_count: int) -> str:
    return f"{byte_count / 1e6:,.1f} MB"
