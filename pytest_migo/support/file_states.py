"""Detects changes to a file without reading it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class FileState(NamedTuple):
    """The `stat` fields that change when a file is modified or replaced."""

    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def from_stat(cls, stat_result: os.stat_result) -> "FileState":
        return cls(
            stat_result.st_ino,
            stat_result.st_size,
            stat_result.st_mtime_ns,
            stat_result.st_ctime_ns,
        )


def get_file_state(path: Path) -> FileState | None:
    with suppress(OSError, ValueError):
        return FileState.from_stat(os.stat(path))
    return None
