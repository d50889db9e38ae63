"""Atomic file writes: a crash or a full disk leaves the previous content intact."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_migo.core.errors import MigoError

STATE_DIRECTORY = ".migo"


def ensure_directory(directory: Path) -> None:
    """Create `directory` and its parents, with a `.gitignore` in any that is named `.migo`."""
    directory.mkdir(parents=True, exist_ok=True)
    for parent in (directory, *directory.parents):
        if parent.name == STATE_DIRECTORY and not (parent / ".gitignore").exists():
            (parent / ".gitignore").write_text("*\n", encoding="utf-8")


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` if the block raises no exception."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        ensure_directory(path.parent)
        try:
            yield temporary_path
            os.replace(temporary_path, path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise MigoError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: Path, content: str | bytes) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
