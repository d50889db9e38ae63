"""Records the files that a model had read for a transcript, for later runs and shards to compare.

A worker's reads only accumulate, so they are stored as a linked list: a node has the digests of
the new reads and the id of its parent, and a cache entry has the id of the latest node.
"""

import os
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from pytest_migo.support.file_states import get_file_state
from pytest_migo.support.hashing import hash_value
from pytest_migo.transcription.dependencies.snapshot import get_relative_path, hash_dependency
from pytest_migo.transcription.worker.files import find_site_directory
from pytest_migo.transcription.worker.protocol import FileRead

ROOT_NODE_ID = ""

_Digests = dict[str, str | None]


class InputDigests(Mapping[str, str | None]):
    """An immutable view of the first entries of an append-only table.

    The nodes of a chain share a table, so memory stays linear if every task reads a new file.
    """

    def __init__(self, names: list[str], entries: dict[str, tuple[int, str | None]]) -> None:
        self._names = names
        self._entries = entries  # the index in `names` and the digest
        self._length = len(names)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return islice(self._names, self._length)

    def __getitem__(self, name: str) -> str | None:
        index, digest = self._entries[name]
        if index >= self._length:
            raise KeyError(name)
        return digest

    def iterate_changes(self, previous: Mapping[str, str | None]) -> Iterator[str]:
        """Yield the names whose digests can differ from `previous`, in time linear in them."""
        is_extension = isinstance(previous, InputDigests) and previous._entries is self._entries
        return iter(self._names[len(previous) if is_extension else 0 : self._length])

    def add_digests(self, digests: _Digests) -> "InputDigests":
        """Return a mapping that also has `digests`."""
        changes = {name: d for name, d in digests.items() if (name, d) not in self.items()}
        if not changes:
            return self
        names, entries = self._names, self._entries
        if len(names) > self._length or any(name in self for name in changes):
            names, entries = list(self), {name: entries[name] for name in self}
        for name, digest in changes.items():
            if name in entries:
                entries[name] = entries[name][0], _combine_digests(self[name], digest)
            else:
                entries[name] = len(names), digest
                names.append(name)
        return InputDigests(names, entries)


class InputChain:
    """A node has `project` digests, which shards compare too, and `host` digests."""

    def __init__(
        self,
        plan_directory: Path,
        cache_directory: Path,
        read_node: Callable[[str], Any],
        write_node: Callable[[str, object], None],
    ) -> None:
        self._plan_directory = plan_directory
        self._cache_directory = cache_directory
        self._read_node = read_node
        self._write_node = write_node
        self._validity = {ROOT_NODE_ID: True}
        self._mappings = {ROOT_NODE_ID: InputDigests([], {})}
        self._lock = threading.Lock()

    def append_reads(self, parent_id: str, reads: Iterable[FileRead], *, is_reusable: bool) -> str:
        """Return the id of the node that covers `parent_id` and `reads`.

        Installed files and the model's own outputs are hashed only for a reusable model.
        """
        project: _Digests = {}
        host: _Digests = {}
        for read in reads:
            if find_site_directory(read.path):
                # The worker can be on another machine, which has its own copy of the file.
                if is_reusable:
                    host[str(read.path)] = self._hash_input(read.path)
            elif is_reusable or not read.is_output:
                digests = host if read.is_output else project
                name, digest = self._get_name(read.path), self._hash_read(read)
                digests[name] = _combine_digests(digests.get(name, digest), digest)
        if not (project or host):
            return parent_id
        node = {"parent": parent_id, "project": project, "host": host}
        self._write_node(node_id := hash_value(node), node)
        with self._lock:
            if node_id not in self._mappings:
                self._mappings[node_id] = self._mappings[parent_id].add_digests(project)
        return node_id

    def get_digests(self, node_id: str) -> InputDigests | None:
        """Return the project digests up to `node_id`, or None if a node is missing or corrupt."""
        with self._lock:
            for child_id, node in self._read_ancestors(node_id, self._mappings):
                parent = self._mappings[node["parent"]]
                self._mappings[child_id] = parent.add_digests(node["project"])
            return self._mappings.get(node_id)

    def is_valid(self, node_id: str) -> bool:
        """Return whether all files up to `node_id` still have their recorded digests."""
        for child_id, node in self._read_ancestors(node_id, self._validity):
            self._validity[child_id] = self._validity[node["parent"]] and all(
                self._hash_input(self._plan_directory / name) == digest
                for name, digest in (*node["project"].items(), *node["host"].items())
            )
        return self._validity.get(node_id, False)

    def _read_ancestors(self, node_id: str, loaded_ids: Container[str]) -> list[tuple[str, Any]]:
        """Return the unloaded nodes up to `node_id`, oldest first, or [] if any is unreadable."""
        nodes = []
        while node_id not in loaded_ids:
            if (node := self._read_node(node_id)) is None:
                return []
            nodes.append((node_id, node))
            node_id = node["parent"]
        return nodes[::-1]

    def _get_name(self, path: Path) -> str:
        # `relpath` would collapse `link/..`, which the file system resolves differently.
        if path.is_relative_to(self._plan_directory):
            path = path.relative_to(self._plan_directory)
        elif ".." not in path.parts:
            path = Path(get_relative_path(path, self._plan_directory))
        return path.as_posix()

    def _hash_read(self, read: FileRead) -> str | None:
        if read.state is None:
            return None
        digest = self._hash_input(read.path)
        # If the file has changed since the read, use a digest that matches no content.
        return digest if get_file_state(read.path) == read.state else hash_value(read.state)

    def _hash_input(self, path: Path) -> str | None:
        try:
            names = os.listdir(path)
        except OSError:
            return hash_dependency(path, self._cache_directory)
        return hash_value(sorted(name for name in names if not name.startswith((".", "__pycache"))))


def _combine_digests(earlier: str | None, later: str | None) -> str | None:
    """If a model has read two versions of a file, return a digest that matches neither."""
    return later if earlier == later else hash_value([earlier, later])
