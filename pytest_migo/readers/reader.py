"""The interface of a file format: a `Reader` converts a `Source` into records."""

import os
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pytest_migo.core.case import Case
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.readers.directories import list_files
from pytest_migo.readers.text_files import read_record_file


class Row(NamedTuple):
    """A record with named columns, which `tables.columns` interprets."""

    origin: str  # "file:line", for error messages
    cells: Mapping[str, Any]
    delimiter: str | None = None  # None if the values are typed, as in JSON


class Utterance(NamedTuple):
    """A transcript with an id."""

    origin: str
    id: str
    transcript: Transcript
    # NIST's conventions: ids are case-insensitive, and references may contain `{ a / b }`.
    has_nist_syntax: bool = False


class TimedWord(NamedTuple):
    """A hypothesis word, which is assigned to a case by its time."""

    recording: str
    channel: int | None
    segment: Segment | None  # None states that the model ran and recognized no word


# `Row` and `Utterance` serve as references and as hypotheses. A `Case` is always a reference,
# and a `TimedWord` always a hypothesis. All records of one source have the same type.
Record = Row | Utterance | Case | TimedWord


@dataclass(frozen=True)
class Source:
    """A file or directory to read. Its content is loaded on first access."""

    path: Path
    role: Literal["manifest", "transcript file"]
    header_names: Set[str]  # normalized column names that identify a header row
    encoding: str = "utf-8"

    @property
    def is_manifest(self) -> bool:
        return self.role == "manifest"

    @property
    def suffix(self) -> str:
        """The lowercase suffix, ignoring a final `.gz`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def is_directory(self) -> bool:
        return os.path.isdir(self.path)

    @cached_property
    def text(self) -> str:
        return read_record_file(self.path, file_kind=self.role, encoding=self.encoding)

    @cached_property
    def file_names(self) -> list[str]:
        return list_files(self.path)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reader:
    """The detector and parser of a file format. Register an instance in `registry.READERS`."""

    name: str  # the value of `format` in a plan
    suffixes: tuple[str, ...] = ()
    detect: Callable[[Source], bool]  # whether the content has this format
    read: Callable[[Source], Iterable[Record]]
    is_directory_reader: bool = False
    is_binary: bool = False  # `read` opens `Source.path` and does not use `Source.text`
    # Prose can resemble a format. This stricter test confirms that a `.txt` file lists records.
    has_ids: Callable[[Source], bool] | None = None
