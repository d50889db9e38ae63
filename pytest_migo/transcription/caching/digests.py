"""Hashes files and directories, and memoizes the digests of large files on disk."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.support.filesystem import write_atomically
from pytest_migo.support.hashing import hash_bytes, hash_file, hash_value
from pytest_migo.transcription.worker.files import iterate_files

# A second write within one tick of the file system's clock leaves the timestamps unchanged, so
# the digest of a more recently changed file is not memoized.
MIN_MEMO_AGE_SECONDS = 2
_MIN_MEMO_BYTES = 1 << 20
_SAMPLED_BLOCK_COUNT = 16
_SAMPLED_BLOCK_BYTES = 4096


def hash_path(
    path: Path,
    cache_directory: Path,
    *,
    patterns: Sequence[str] | None = None,
    min_memo_age_seconds: float = MIN_MEMO_AGE_SECONDS,
) -> str:
    """Return the SHA-256 of a file, or of the names and contents of a directory's files."""
    try:
        if not path.is_dir():
            return _hash_with_memo(path, cache_directory, min_memo_age_seconds)
        digests = {
            name: _hash_with_memo(path / name, cache_directory, min_memo_age_seconds)
            for name in list_file_names(path, patterns)
        }
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    return hash_value(digests)


def list_file_names(directory: Path, patterns: Sequence[str] | None) -> list[str]:
    """Return the sorted relative paths that match any of `patterns`, or all if it is None."""
    names = (path.relative_to(directory).as_posix() for path in iterate_files(directory))
    return sorted(
        name for name in names if patterns is None or any(fnmatchcase(name, p) for p in patterns)
    )


def get_memo_path(cache_directory: Path, key: object) -> Path:
    return cache_directory / "checkpoints" / f"{hash_value(key)}.json"


def read_memo(path: Path) -> object:
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    return None


def write_memo(path: Path, value: object) -> None:
    with suppress(MigoError):  # A memo is only an optimization.
        write_atomically(path, json.dumps(value))


def _hash_with_memo(path: Path, cache_directory: Path, min_age_seconds: float) -> str:
    status = path.stat()
    # No program can reset the change time, but Windows does not report it.
    can_memoize = os.name != "nt" and time.time() - status.st_ctime > min_age_seconds
    if status.st_size < _MIN_MEMO_BYTES or not can_memoize:
        return hash_file(path)
    memo_path = get_memo_path(cache_directory, os.path.realpath(path))
    state_digest = _hash_state(path)
    match read_memo(memo_path):
        case {"state": memo_state, "sha256": str(digest)} if memo_state == state_digest:
            return digest
    digest = hash_file(path)
    if _hash_state(path) == state_digest:  # The file may have been replaced in the meantime.
        write_memo(memo_path, {"state": state_digest, "sha256": digest})
    return digest


def _hash_state(path: Path) -> str:
    """Hash the file's status and sampled blocks, since some mounts report fake change times."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        header = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        blocks = [header.encode()]
        for offset in range(0, status.st_size, max(1, status.st_size // _SAMPLED_BLOCK_COUNT)):
            file.seek(offset)
            blocks.append(file.read(_SAMPLED_BLOCK_BYTES))
    return hash_bytes(b"".join(blocks))
