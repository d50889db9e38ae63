"""Lists the files on which a model depends."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from pytest_migo.support.file_states import FileState, get_file_state

MAX_DIRECTORY_FILES = 100_000
VIRTUAL_DIRECTORIES = ("/proc/", "/sys/", "/dev/")


def iterate_files(
    directory: Path,
    is_excluded: Callable[[Path], bool] | None = None,
    ancestors: frozenset[str] = frozenset(),
) -> Iterator[Path]:
    """Yield the files below `directory` under all of their paths: `latest/a` and also `v2/a`."""
    if (real_path := os.path.realpath(directory)) in ancestors:
        return
    for parent, directory_names, file_names in islice(os.walk(directory), 1):
        yield from (path for name in file_names if os.path.isfile(path := Path(parent, name)))
        for path in (Path(parent, name) for name in directory_names):
            # Hidden directories hold the state of git, the Hub client and this plugin.
            if not (path.name.startswith(".") or (is_excluded and is_excluded(path))):
                yield from iterate_files(path, is_excluded, ancestors | {real_path})


def list_files(root: Path, cache_directory: Path) -> list[Path] | None:
    """Return the files at or below `root`, or None for a temporary or oversized directory."""
    real_path = os.path.realpath(root)
    if f"{real_path}/".startswith(VIRTUAL_DIRECTORIES) and not real_path.startswith("/dev/shm/"):
        return []
    if not os.path.isdir(root):
        return [root] if os.path.isfile(root) else []
    shared_directories = (tempfile.gettempdir(), "/tmp", "/var/tmp")
    if any(Path(os.path.realpath(path)).is_relative_to(real_path) for path in shared_directories):
        return None

    def is_excluded(directory: Path) -> bool:
        is_environment = os.path.exists(directory / "pyvenv.cfg")
        return directory.name == "__pycache__" or directory == cache_directory or is_environment

    files: Iterator[Path] = iterate_files(root, is_excluded)
    sorted_files = sorted(islice(files, MAX_DIRECTORY_FILES + 1))
    return sorted_files if len(sorted_files) <= MAX_DIRECTORY_FILES else None


def stat_files(roots: Iterable[Path], cache_directory: Path) -> dict[Path, FileState | None]:
    files = (list_files(root, cache_directory) or () for root in roots)
    return {path: get_file_state(path) for paths in files for path in paths}


def find_site_directory(path: Path) -> Path | None:
    """Return the site-packages directory that contains `path`."""
    return next((p for p in path.parents if p.name in ("site-packages", "dist-packages")), None)
