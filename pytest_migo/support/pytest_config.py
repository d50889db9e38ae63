"""Finds and reads pytest's configuration file, for which pytest has no public API."""

import shlex
import tomllib
from configparser import ConfigParser
from configparser import Error as IniError
from pathlib import Path
from typing import Any, NamedTuple

from pytest_migo.core.errors import UsageError

# In pytest's order of precedence. These are selected even if they have no section.
_DEDICATED_FILE_NAMES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED_FILE_NAMES = ("pyproject.toml", "tox.ini", "setup.cfg")


class ConfigFile(NamedTuple):
    path: Path
    settings: dict[str, Any]

    def list_added_options(self) -> list[str]:
        addopts = self.settings.get("addopts", "")
        if isinstance(addopts, list):
            return list(map(str, addopts))
        return split_options(str(addopts), f"{self.path}: `addopts`")


def split_options(text: str, origin: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError(f"{origin} is not a valid command line: {error}.") from error


def find_config_file(directory: Path) -> ConfigFile | None:
    """Return the file that pytest uses when it runs in `directory` without arguments."""
    for parent in (directory, *directory.parents):
        for name in (*_DEDICATED_FILE_NAMES, *_SHARED_FILE_NAMES):
            try:
                settings = _read_settings(parent / name)
            except OSError:
                continue
            except (ValueError, TypeError, AttributeError, IniError) as error:
                raise UsageError(f"{parent / name}: cannot parse this file: {error}") from error
            if settings is not None or name in _DEDICATED_FILE_NAMES:
                return ConfigFile(parent / name, settings or {})
    return None


def _read_settings(path: Path) -> dict[str, Any] | None:
    """Return None if the file has no section for pytest."""
    text = path.read_text(encoding="utf-8-sig")
    if path.name == "pyproject.toml":
        table = tomllib.loads(text).get("tool", {}).get("pytest")
        return dict(table.get("ini_options", table)) if table else None
    if path.suffix == ".toml":
        return dict(tomllib.loads(text).get("pytest", {}))
    parser = ConfigParser(interpolation=None, strict=False, default_section="")
    parser.read_string(text)
    section = "tool:pytest" if path.name == "setup.cfg" else "pytest"
    return dict(parser[section]) if section in parser else None
