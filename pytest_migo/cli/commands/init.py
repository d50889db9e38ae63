"""`migo init`."""

from pathlib import Path
from typing import Any

import click

from pytest_migo.cli import shared


@click.command("init", context_settings={"show_default": True})
@click.argument("source", required=False, type=click.Path(path_type=Path))
@shared.create_plugin_option(
    "model", "-m", metavar="[NAME=]SPEC", help="Run this model, and propose thresholds."
)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), default="plan.yaml", help="The plan's path."
)
@click.option("--force", is_flag=True, help="Replace the plan if it exists.")
@shared.language_option
@shared.column_option
@shared.encoding_option
@shared.device_option
@shared.offline_option
@shared.cache_option
def run_init_command(**options: Any) -> None:
    """Write a plan for a directory of recordings, or a manifest.

    In a directory, each recording needs a text or subtitles of the same name, and each subdirectory
    becomes a category. SOURCE defaults to the current directory.
    """
    from pytest_migo.evaluation.plan_init import write_new_plan
    from pytest_migo.evaluation.plan_template import InitOptions

    click.echo(write_new_plan(InitOptions(**options)))
