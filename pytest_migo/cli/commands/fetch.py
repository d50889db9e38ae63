"""`migo fetch`."""

from pathlib import Path

import click

from pytest_migo.cli.shared import cache_option


@click.command("fetch")
@click.argument(
    "plans", metavar="PLAN...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@cache_option
@click.option("--update", is_flag=True, help="Download everything again, and update the lock file.")
def run_fetch_command(plans: tuple[Path, ...], cache: Path, update: bool) -> None:
    """Download a plan's remote cases, and write its lock file.

    The gate can then run with --migo-offline.
    """
    from pytest_migo.core.errors import MigoError
    from pytest_migo.download.prefetch import prefetch_plan
    from pytest_migo.plan.loader import load_plan

    failure_count = 0
    for plan in [load_plan(path) for path in plans]:
        summary = prefetch_plan(plan, cache=cache, update=update, log=click.echo)
        click.echo(
            f"{plan.name}: {len(summary.fetched_sources)} in {cache}, "
            f"{len(summary.unavailable_sources)} unavailable, {len(summary.failed_sources)} failed."
        )
        failure_count += len(summary.failed_sources)
    if failure_count:
        raise MigoError(
            f"The cache is not complete: {failure_count} download(s) failed. "
            "The other downloads are cached."
        )
