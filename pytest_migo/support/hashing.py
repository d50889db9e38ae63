"""SHA-256 digests, as hexadecimal strings."""

import hashlib
import json
from collections.abc import Buffer
from pathlib import Path


def hash_bytes(*chunks: Buffer) -> str:
    """Return the digest of the concatenation of `chunks`, without copying them."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def hash_value(value: object) -> str:
    """Return the digest of a JSON value, independent of the order of its mappings' keys."""
    return hash_bytes(json.dumps(value, sort_keys=True).encode())


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
