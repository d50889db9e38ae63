"""Ensures that the `--junitxml` file of a failed run contains a failure."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pytest

from pytest_migo.core.errors import MigoError
from pytest_migo.reports.junit import create_run_failure, render_junit
from pytest_migo.support.filesystem import write_atomically


def remove_stale_junit(config: pytest.Config) -> None:
    """pytest overwrites the file only at the end of a session that started."""
    if path := _get_junit_path(config):
        with suppress(OSError):  # pytest itself reports a path that it cannot write
            path.unlink(missing_ok=True)


def report_run_failure(config: pytest.Config, problems: Sequence[str]) -> None:
    """Add a failed test case to the file, after pytest has written it."""

    def append_failure(path: Path) -> None:
        with suppress(MigoError, OSError, ParseError):  # the exit code is already nonzero
            existing_xml = path.read_bytes() if path.exists() else None
            write_atomically(path, render_junit([create_run_failure(problems)], existing_xml))

    if path := _get_junit_path(config):
        config.add_cleanup(lambda: append_failure(path))


def _get_junit_path(config: pytest.Config) -> Path | None:
    """The path as pytest resolves it, unless it is a link or a device such as /dev/stdout."""
    if not (option := config.getoption("xmlpath", None)):
        return None
    path = config.invocation_params.dir / os.path.expanduser(os.path.expandvars(option))
    is_special = os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path))
    return None if is_special else path
