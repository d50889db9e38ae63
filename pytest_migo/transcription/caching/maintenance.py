"""Lists the contents of the cache, and prunes them by the time of their last use."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_migo.core.errors import MigoError
from pytest_migo.transcription.caching.transcript_cache import METADATA_FILE_NAME
from pytest_migo.transcription.environments.creation import MARKER_FILE_NAME

_DESCRIPTIONS_BY_SUBDIRECTORY = {
    "transcripts": "transcripts",
    "converted": "converted weights",
    "published": "downloaded weights",
    "environments": "an incomplete environment",
    "causes": "likely causes of bad cases",
    "shipped": "weights sent through Ray",
}
# No other name is ever deleted, because the cache directory can also contain the user's files.
_ENTRY_NAME = re.compile(r"([0-9a-f]{16}|[0-9a-f]{32})(\.partial)?")
_SECONDS_PER_DAY = 24 * 3600


@dataclass(frozen=True, slots=True)
class CacheEntry:
    """The transcripts of a model, a set of weights, or an environment."""

    directory: Path
    description: str
    size: int  # in bytes
    unused_days: float


def list_cache_entries(cache_directory: Path) -> list[CacheEntry]:
    return [
        _inspect_entry(directory, description)
        for subdirectory, description in _DESCRIPTIONS_BY_SUBDIRECTORY.items()
        for directory in sorted(cache_directory.glob(f"{subdirectory}/*/"))
        if _ENTRY_NAME.fullmatch(directory.name) and not directory.is_symlink()
    ]


def get_directory_size(directory: Path) -> int:
    return sum(status.st_size for status in _stat_files(directory))


def prune_cache(cache_directory: Path, *, unused_days: float) -> list[CacheEntry]:
    """Delete reproducible entries. Downloaded cases are kept: their URLs may no longer work."""
    entries = list_cache_entries(cache_directory)
    expired_entries = [entry for entry in entries if entry.unused_days >= unused_days]
    for entry in expired_entries:
        try:
            shutil.rmtree(entry.directory)
        except OSError as error:
            raise MigoError(f"Cannot delete {entry.directory}: {error.strerror}.") from error
    return expired_entries


def _inspect_entry(directory: Path, description: str) -> CacheEntry:
    statuses = list(_stat_files(directory))
    last_use = max((max(status.st_atime, status.st_mtime) for status in statuses), default=0.0)
    if directory.parent.name == "transcripts":
        model_name = "an unknown model"
        with suppress(OSError, ValueError, KeyError, TypeError):
            # This function reads the file, so its access time is not the time of the last use.
            last_use = (directory / METADATA_FILE_NAME).stat().st_mtime
            model_name = json.loads((directory / METADATA_FILE_NAME).read_bytes())["name"]
        count = sum(1 for _ in directory.glob("??/[0-9a-f]*"))
        description = f"{count:,} transcript{'s' * (count != 1)} of {model_name}"
    elif directory.parent.name == "environments":
        # Installed files are hard links with the timestamps of uv's cache.
        last_use = directory.stat().st_mtime
        with suppress(OSError, ValueError, KeyError, TypeError):
            last_use = (directory / MARKER_FILE_NAME).stat().st_mtime
            marker = json.loads((directory / MARKER_FILE_NAME).read_bytes())
            description = f"Python {marker['identity']['python']} environment of {marker['name']}"
    unused_days = max(0.0, time.time() - last_use) / _SECONDS_PER_DAY
    size = sum(status.st_size for status in statuses)
    return CacheEntry(directory, description, size, unused_days)


def _stat_files(directory: Path) -> Iterator[os.stat_result]:
    for path in directory.rglob("*"):
        with suppress(OSError):
            if path.is_file():
                yield path.lstat()
