"""Writes audio that is embedded in a data set to files, which the decoder needs."""

import os
from pathlib import Path
from typing import Any

from pytest_migo.readers.directories import is_audio
from pytest_migo.support.filesystem import STATE_DIRECTORY, write_atomically
from pytest_migo.support.hashing import hash_bytes

_PATH_KEY = "extracted_path"


def extract_audio(name: str, content: bytes) -> dict[str, Any]:
    """Store `content` under its digest, and return an audio cell with the name `name`."""
    suffix = os.path.splitext(name)[1].lower() if is_audio(name) else ""
    path = Path(STATE_DIRECTORY, "extracted", hash_bytes(content) + suffix).absolute()
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    return {"path": name, _PATH_KEY: path}


def get_extracted_path(cell: Any) -> Path | None:
    path = cell.get(_PATH_KEY) if isinstance(cell, dict) else None
    return path if isinstance(path, Path) else None
