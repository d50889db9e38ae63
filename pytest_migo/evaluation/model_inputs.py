"""Records the files that `python:` models read, for `migo merge` to compare between shards."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from pytest_migo.results.store import RunKey
from pytest_migo.support.redaction import redact_paths

InputDigest = tuple[str, str | None]  # a path, and its digest or None if the file is missing


class InputTracker:
    def __init__(self) -> None:
        self._last_mappings: dict[RunKey, Mapping[str, str | None]] = {}
        self._seen_digests: defaultdict[RunKey, set[InputDigest]] = defaultdict(set)

    def iterate_new_digests(
        self, run: RunKey, digests: Mapping[str, str | None], directory: Path
    ) -> Iterator[InputDigest]:
        """Yield the entries that are new for `run`. Their paths are relative to `directory`."""
        # Transcriptions share one mapping object until the model reads another file.
        if digests is self._last_mappings.get(run):
            return
        self._last_mappings[run] = digests
        seen_digests = self._seen_digests[run]
        for entry in digests.items():
            if entry not in seen_digests:
                seen_digests.add(entry)
                yield _convert_to_stored_path(entry[0], directory), entry[1]


def _convert_to_stored_path(name: str, directory: Path) -> str:
    """Return `name` as valid UTF-8 that does not reveal the value of a `${VAR}`."""
    path = os.path.normpath(directory / name)
    redacted_path = redact_paths(path)
    return (
        (name if redacted_path == path else redacted_path)
        .encode(errors="backslashreplace")
        .decode()
    )
