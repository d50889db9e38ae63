"""`python -m pytest_migo` is the `migo` command."""

from pytest_migo.cli import main

main(prog_name="migo")
