"""The `migo` command."""

import atexit
import gc
import io
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from pytest_migo import __version__
from pytest_migo.cli import commands
from pytest_migo.core.errors import MigoError, UsageError

EXIT_FAILED = 1
EXIT_USAGE = 4

# The exit codes are pytest's, where 2 means "interrupted".
click.UsageError.exit_code = EXIT_USAGE


class LazyGroup(click.Group):
    """Imports each command on first use, and shows expected errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{commands.__name__}.{cmd_name}")
        command: click.Command = getattr(module, f"run_{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MigoError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="migo")
def main() -> None:
    """Regression testing for speech recognition. The gate itself is `pytest --migo-plan`."""
    atexit.register(gc.freeze)  # skips the garbage collections at interpreter exit
    # A pipe on Windows has a legacy encoding, which lacks most scripts.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
