"""The options and the output that several commands share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from pytest_migo.cli.ini_settings import SHARED_OPTIONS, get_default

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from click.decorators import FC

    from pytest_migo.results.schema import Results

FILE_TYPE = click.Path(dir_okay=False, path_type=Path)
DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)


def create_plugin_option(name: str, *aliases: str, **settings: Any) -> "Callable[[FC], FC]":
    """Create an option that the plugin also has. It accepts `--NAME` and `--migo-NAME`."""
    if name in SHARED_OPTIONS and "default" in settings:
        default = settings["default"]
        settings["default"] = partial(get_default, name, default)
        settings["show_default"] = f"pytest's setting, or {default}"
    return click.option(f"--{name}", f"--migo-{name}", *aliases, **settings)


def _parse_column_map(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("expected FIELD=COLUMN, such as text=sentence.")
    return dict(pair.split("=", 1) for pair in pairs)


cache_option = create_plugin_option(
    "cache",
    type=DIRECTORY_TYPE,
    default=".migo/cache",
    help="The cache of transcripts and downloads.",
)
history_option = create_plugin_option(
    "history", type=FILE_TYPE, default=".migo/history.sqlite", help="The database of past runs."
)
device_option = create_plugin_option(
    "device", default="auto", help="auto, cpu, cuda, cuda:N or mps."
)
offline_option = create_plugin_option(
    "offline", is_flag=True, default=False, help="Use only local and cached files."
)
language_option = click.option(
    "--language", default="en", show_default=True, help="The language of cases that specify none."
)
column_option = click.option(
    "--column",
    "columns",
    metavar="FIELD=COLUMN",
    multiple=True,
    callback=_parse_column_map,
    help="Map a case field to a manifest column, such as text=sentence. Repeatable.",
)
encoding_option = click.option(
    "--encoding",
    default="utf-8",
    show_default=True,
    help="The encoding of the manifest and the references.",
)
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Show all metrics.")


def exit_with_summary(
    results: "Results", *, verbose: bool, lines: "Iterable[str]" = ()
) -> NoReturn:
    """Print the summary of `results`, and exit with the gate's exit code."""
    from pytest_migo.reports.formatting import sanitize_line
    from pytest_migo.reports.github import render_annotations
    from pytest_migo.reports.messages import format_headline
    from pytest_migo.reports.terminal import render_summary_lines

    for line in (
        *render_summary_lines(results, detailed=verbose),
        *lines,
        *render_annotations(results),
    ):
        click.echo(line)
    click.secho(
        sanitize_line(format_headline(results)), fg="green" if results.passed else "red", bold=True
    )
    raise click.exceptions.Exit(0 if results.passed else 1)
