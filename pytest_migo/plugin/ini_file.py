"""Rejects a run in which pytest would silently ignore migo settings of the ini file."""

import os
from itertools import pairwise
from pathlib import Path

import pytest

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.plugin import SETTING_NAMES, list_unknown_settings
from pytest_migo.support.pytest_config import find_config_file


def list_command_line_arguments(config: pytest.Config) -> list[str]:
    """Return the arguments, with each `@FILE` replaced by its lines."""
    arguments = []
    for argument in map(str, config.invocation_params.args):
        if argument.startswith("@") and os.path.isfile(argument[1:]):
            arguments += os.fsdecode(Path(argument[1:]).read_bytes()).splitlines()
        else:
            arguments.append(argument)
    return arguments


def check_ini_file(config: pytest.Config) -> None:
    if names := list_unknown_settings(config):
        raise UsageError(
            f"{config.inipath or '-o'}: unknown setting '{names[0]}'. "
            f"{format_suggestion(names[0], SETTING_NAMES)}"
        )
    # pytest locates the ini file before it loads plugins, and parses option values as test paths.
    directory = config.invocation_params.dir
    arguments = [
        *os.environ.get("PYTEST_ADDOPTS", "").split(),
        *list_command_line_arguments(config),
    ]
    for option, value in pairwise(arguments):
        setting = option.removeprefix("--").replace("-", "_")
        has_value = setting in SETTING_NAMES and config.getoption(setting) is not True
        if has_value and os.path.exists(directory / value) and (path := _find_ignored_file(config)):
            raise UsageError(
                f"pytest parsed the value of {option} as a test path, and ignored the migo "
                f"settings of {path}. Write each path with an equals sign: {option}=PATH."
            )


def _find_ignored_file(config: pytest.Config) -> Path | None:
    """Return the working directory's ini file, if pytest ignored migo settings in it."""
    if config.getoption("inifilename"):
        return None
    file = find_config_file(config.invocation_params.dir)
    if file is None or (config.inipath and file.path.samefile(config.inipath)):
        return None
    has_ignored_setting = any(
        name.startswith("migo_") and config.getoption(name, None) is None for name in file.settings
    )
    has_ignored_option = any(option.startswith("--migo-") for option in file.list_added_options())
    return file.path if has_ignored_setting or has_ignored_option else None
