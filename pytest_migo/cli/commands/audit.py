"""`migo audit`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from pytest_migo.cli.shared import cache_option, create_plugin_option, device_option, offline_option


@click.command("audit")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@create_plugin_option(
    "model",
    "models",
    multiple=True,
    metavar="[NAME=]SPEC",
    help="A model to run on a plan; repeatable. Default: the plan's models.",
)
@click.option(
    "--lexicon", help="Taboo words for transcripts: severe (default), children or a file."
)
@device_option
@offline_option
@cache_option
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def run_audit_command(
    files: tuple[Path, ...],
    models: tuple[str, ...],
    lexicon: str | None,
    device: str,
    offline: bool,
    cache: Path,
    as_json: bool,
) -> None:
    """Find bad references in a plan or its results.json.

    For saved transcripts, list their taboo words and the agreement between the systems.
    """
    from pytest_migo.core.errors import MigoError
    from pytest_migo.evaluation.audit import audit_files
    from pytest_migo.reports.formatting import join_names, sanitize_line

    audit = audit_files(
        files, models=models, lexicon=lexicon, device=device, offline=offline, cache=cache
    )
    click.echo(json.dumps(asdict(audit), indent=2) if as_json else "\n".join(audit.format_lines()))
    if audit.problems:
        raise MigoError(f"The audit is not complete. {sanitize_line(join_names(audit.problems))}")
