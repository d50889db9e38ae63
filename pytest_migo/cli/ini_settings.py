"""Takes the defaults of `migo` options from the settings that pytest would use."""

import os
from pathlib import Path

_PATH_OPTIONS = ("cache", "history", "report")
# The other settings select what to run, which the commands take from their arguments.
SHARED_OPTIONS = (*_PATH_OPTIONS, "device", "offline", "embed-audio")


def get_default(name: str, fallback: object) -> object:
    """Return the default of option `name` from `PYTEST_ADDOPTS`, `addopts` or the ini setting, in
    pytest's order of precedence.
    """
    from pytest_migo.support.pytest_config import find_config_file, split_options

    file = find_config_file(Path.cwd())
    arguments = file.list_added_options() if file else []
    arguments += split_options(os.environ.get("PYTEST_ADDOPTS", ""), "PYTEST_ADDOPTS")
    value, directory = _find_option_value(name, arguments), Path()
    if value is None and file:
        value, directory = file.settings.get(f"migo_{name.replace('-', '_')}"), file.path.parent
    if not value:
        return fallback
    return directory / os.path.expanduser(str(value)) if name in _PATH_OPTIONS else str(value)


def _find_option_value(name: str, arguments: list[str]) -> object:
    """Return the value of the last `--migo-NAME` option in `arguments`, or None."""
    for index, argument in reversed(list(enumerate(arguments))):
        option, separator, value = argument.partition("=")
        if option == f"--migo-{name}":
            if name == "offline":
                return True
            return value if separator else "".join(arguments[index + 1 : index + 2])
    return None
