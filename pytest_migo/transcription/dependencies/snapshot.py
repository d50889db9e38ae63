"""Hashes a model's dependencies, without the changes that the model itself made to them.

A command's arguments do not distinguish its log from its weights. When a model writes a file, a
record in the cache maps the file's resulting state to its previous digest. Any other change gives
a new digest.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pytest_migo.core.errors import UsageError
from pytest_migo.support.file_states import FileState, get_file_state
from pytest_migo.support.hashing import hash_value
from pytest_migo.transcription.backend import Dependencies
from pytest_migo.transcription.caching.digests import hash_path, read_memo, write_memo
from pytest_migo.transcription.worker.files import list_files

_ANY_STATE = "any"


@dataclass(slots=True)
class Snapshot:
    digest: str = ""  # equal for equal files, on any machine and under any path
    host_digest: str = ""  # also covers interpreters and other programs of this machine
    roots: list[Path] = field(default_factory=list)
    file_digests: dict[Path, str | None] = field(default_factory=dict)
    untracked_directories: list[Path] = field(default_factory=list)


def take_snapshot(dependencies: Dependencies, cache_directory: Path) -> Snapshot:
    snapshot, outputs = Snapshot(), OutputRecords(cache_directory)
    entries = []
    for root in dict.fromkeys(dependencies.paths):
        if (files := list_files(root, cache_directory)) is None:
            snapshot.untracked_directories.append(root)
            continue
        snapshot.roots.append(root)
        for file in files:
            if file not in snapshot.file_digests:
                digest = snapshot.file_digests[file] = outputs.get_original_digest(file)
                if digest:
                    entries.append((file.relative_to(root).as_posix(), digest))
    snapshot.digest = hash_value([entries, dependencies.values])
    host_digests = [
        hash_dependency(path, cache_directory) for path in dict.fromkeys(dependencies.host_paths)
    ]
    snapshot.host_digest = hash_value([snapshot.digest, host_digests, dependencies.host_values])
    return snapshot


def hash_dependency(path: Path, cache_directory: Path) -> str | None:
    """Return None if `path` is not a regular file."""
    if not os.path.isfile(path):
        return None
    try:
        return hash_path(path, cache_directory)
    except UsageError:  # A program can be executable and not readable.
        return hash_value(get_file_state(path))


def get_relative_path(path: Path, start: Path) -> str:
    """Return `path` relative to `start`, or unchanged if they are on different drives."""
    return os.path.relpath(path, start) if path.drive == start.drive else str(path)


class OutputRecords:
    """Persistent records of the files that models have written."""

    def __init__(self, cache_directory: Path) -> None:
        self._cache_directory = cache_directory

    def has_record(self, path: Path) -> bool:
        return self._get_record_path(path).exists()

    def get_original_digest(self, path: Path) -> str | None:
        """Return the digest of `path` before a model wrote to it, or None if a model created it."""
        match read_memo(self._get_record_path(path)):
            case {"state": state, "original": str() | None as original} if state in (
                _ANY_STATE,
                _get_size_and_mtime(get_file_state(path)),
            ):
                return original
        return hash_dependency(path, self._cache_directory)

    def record_write(
        self, path: Path, state: FileState | None, original_digest: str | None
    ) -> None:
        record = {"state": _get_size_and_mtime(state), "original": original_digest}
        write_memo(self._get_record_path(path), record)

    def record_log(self, path: Path) -> None:
        """Ignore the content of a file that a model opens in append-only mode."""
        write_memo(self._get_record_path(path), {"state": _ANY_STATE, "original": None})

    def _get_record_path(self, path: Path) -> Path:
        name = hash_value(get_relative_path(path, self._cache_directory))
        return self._cache_directory / "outputs" / f"{name}.json"


def _get_size_and_mtime(state: FileState | None) -> list[int] | None:
    return [state.size, state.mtime_ns] if state else None
