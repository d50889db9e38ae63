"""The lock file, which stores the content digests of a plan's remote cases."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from pytest_migo.core.case import Remote
from pytest_migo.core.errors import UsageError
from pytest_migo.plan.plan import Plan
from pytest_migo.readers.text_files import read_text
from pytest_migo.support.filesystem import write_atomically
from pytest_migo.support.hashing import hash_bytes
from pytest_migo.support.urls import get_public_url


@dataclass(frozen=True, slots=True, kw_only=True)
class LockEntry:
    audio_sha256: str
    audio_format: str | None = None
    subtitles_sha256: Mapping[str, str] = field(default_factory=dict)  # by requested language


@dataclass(frozen=True, slots=True, kw_only=True)
class _LockFile:
    format: Literal[1]
    sources: dict[str, LockEntry]


def get_lock_file_path(plan: Plan) -> Path:
    return plan.path.with_suffix(".lock")


def read_lock_file(plan: Plan) -> dict[Remote, LockEntry]:
    """Return the lock entries of the remote cases of `plan`; empty if there is no lock file."""
    path, names = get_lock_file_path(plan), _get_source_names(plan)
    if not names or not path.exists():
        return {}
    try:
        text = read_text(path, file_kind="lock file", max_size_mb=100)
        entries = TypeAdapter(_LockFile).validate_json(text).sources
    except ValidationError as error:
        raise UsageError(
            f"{path}: this lock file is corrupt: {error.errors()[0]['msg']}. "
            "Restore it, or delete it and run `migo fetch`."
        ) from None
    return {remote: entries[name] for remote, name in names.items() if name in entries}


def write_lock_file(plan: Plan, entries: Mapping[Remote, LockEntry]) -> None:
    names = _get_source_names(plan)
    content = _LockFile(
        format=1, sources={names[remote]: lock_entry for remote, lock_entry in entries.items()}
    )
    write_atomically(
        get_lock_file_path(plan), json.dumps(asdict(content), indent=2, sort_keys=True) + "\n"
    )


def _get_source_names(plan: Plan) -> dict[Remote, str]:
    """Return the public URLs of `plan`, with a digest appended if two differ only in secrets."""
    names = {case.remote: get_public_url(case.remote) for case in plan.cases if case.remote}
    name_counts = Counter(names.values())
    return {
        remote: name
        if name_counts[name] == 1
        else f"{name} {hash_bytes(remote.address.encode())[:8]}"
        for remote, name in names.items()
    }
