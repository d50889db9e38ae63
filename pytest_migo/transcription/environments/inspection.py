"""Reads the packages of an environment. Its interpreter is started only the first time."""

import json
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path

from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.support.file_states import get_file_state
from pytest_migo.support.hashing import hash_value
from pytest_migo.transcription.caching.digests import get_memo_path, read_memo, write_memo
from pytest_migo.transcription.dependencies.modules import find_editable_project
from pytest_migo.transcription.dependencies.snapshot import hash_dependency
from pytest_migo.transcription.environments.environment import (
    Environment,
    find_executable,
    normalize_package_name,
)

MIN_PYTHON_VERSION = (3, 10)
_PROBE_TIMEOUT_SECONDS = 120
_PROBE_CODE = "import json, sys; print('\\nprobe:' + json.dumps([sys.version_info[:2], sys.path]))"
# Scripts and metadata contain the paths of the environment, which differ between machines.
_PORTABLE_RECORD_LINE = re.compile(r"^(?!\.\.|__editable__|.*\.(dist-info/|pth,|pyc,)).+", re.M)


def inspect_environment(directory: Path, cache_directory: Path) -> Environment:
    if (executable := find_executable(directory)) is None:
        raise UsageError(
            f"`environment`: {directory} is not a virtual environment, or its Python was removed. "
            "Specify the directory that contains bin/python."
        )
    version, search_path = _get_interpreter_facts(directory, executable, cache_directory)
    if tuple(version) < MIN_PYTHON_VERSION:
        raise UsageError(
            f"`environment` has Python {_format_version(version)}, but a model requires "
            f"Python {_format_version(MIN_PYTHON_VERSION)} or later."
        )
    packages, editable_projects = _read_packages(search_path)
    return Environment(
        directory=directory,
        executable=executable,
        python_version=_format_version(version),
        search_path=tuple(search_path),
        packages=packages,
        editable_projects=editable_projects,
    )


def verify_packages(
    environment: Environment, previous_states: Mapping[str, object]
) -> Mapping[str, object]:
    """Raise `ModelError` if the packages have changed. Return the states for the next call."""
    states = {name: get_file_state(Path(name)) for name in environment.search_path}
    if states != previous_states and _read_packages(states)[0] != environment.packages:
        raise ModelError(
            f"The packages in {environment.directory} changed during the run. Run again."
        )
    return states


def _format_version(version: Sequence[int]) -> str:
    return ".".join(map(str, version))


def _get_interpreter_facts(
    directory: Path, executable: Path, cache_directory: Path
) -> tuple[list[int], list[str]]:
    """Return the version and `sys.path`, from a memo if the files that set them are unchanged."""

    def hash_configuration(search_path: list[str]) -> str:
        listings = {name: _list_directory(name) for name in search_path}
        files = [directory / "pyvenv.cfg"] + [
            Path(parent, name)
            for parent, names in listings.items()
            for name in names
            if name.endswith(".pth") or name == "sitecustomize.py"
        ]
        digests = [hash_dependency(file, cache_directory) for file in files]
        # A `.pth` file adds a directory only if it exists.
        pth_entries = [
            os.path.exists(file.parent / line)
            for file in files
            if file.suffix == ".pth" and os.access(file, os.R_OK)
            for line in file.read_text("utf-8", errors="replace").splitlines()
        ]
        is_populated = [*map(bool, listings.values())]
        return hash_value([os.path.realpath(executable), is_populated, pth_entries, digests])

    memo_path = get_memo_path(cache_directory, ["interpreter", str(executable)])
    match read_memo(memo_path):
        case [list(version), list(search_path), digest] if digest == hash_configuration(
            search_path
        ):
            return version, search_path
    version, search_path = _probe_interpreter(executable)
    write_memo(memo_path, [version, search_path, hash_configuration(search_path)])
    return version, search_path


def _probe_interpreter(executable: Path) -> tuple[list[int], list[str]]:
    try:
        process = subprocess.run(
            [executable, "-I", "-c", _PROBE_CODE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = getattr(error, "strerror", None) or f"no exit after {_PROBE_TIMEOUT_SECONDS} s"
    else:
        if match := re.search(rb"^probe:(.*)", process.stdout, re.MULTILINE):
            version, search_path = json.loads(match[1])
            return version, search_path
        reason = " ".join(process.stderr.decode(errors="replace").split())[-300:]
    raise UsageError(f"`environment`: cannot run {executable} ({reason}). Create it again.")


def _list_directory(directory: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(directory))
    return []


def _read_egg_version(path: Path) -> str:
    """Return "" if `path`, a metadata directory or file, has no version."""
    with suppress(OSError):
        text = (path / "PKG-INFO" if path.is_dir() else path).read_text("utf-8", errors="replace")
        if match := re.search(r"^Version: *(\S+)", text, re.MULTILINE):
            return match[1]
    return ""


def _read_packages(search_path: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the versions, and the directories of the editable projects."""
    packages: dict[str, str] = {}
    editable_projects = {}
    for directory in search_path:
        versions: dict[str, list[str]] = {}
        for entry in _list_directory(directory):
            stem, suffix = os.path.splitext(entry)
            if suffix not in (".dist-info", ".egg-info"):
                continue
            name, _, version = stem.partition("-")
            name, path = normalize_package_name(name), f"{directory}/{entry}"
            if name in packages:  # An earlier directory shadows it.
                continue
            if suffix == ".egg-info":
                if not (version := _read_egg_version(Path(path))):
                    continue  # An uninstallation can leave an empty directory.
            elif os.path.exists(f"{path}/direct_url.json"):
                # Such a package can change without a new version.
                lines = _PORTABLE_RECORD_LINE.finditer(
                    Distribution.at(path).read_text("RECORD") or ""
                )
                version += f" ({hash_value(sorted(line[0] for line in lines))[:12]})"
                if project := find_editable_project(Path(path)):
                    editable_projects[name] = project
            # An interrupted upgrade leaves the metadata of two versions.
            versions.setdefault(name, []).append(version)
        packages |= {name: ", ".join(values) for name, values in versions.items()}
    return dict(sorted(packages.items())), editable_projects
