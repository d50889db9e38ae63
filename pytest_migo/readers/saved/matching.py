"""Matches cases to entries of saved output: by id, then by path, then by unique stem."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from pytest_migo.core.case import DEFAULT_CATEGORY, Case
from pytest_migo.core.errors import CaseError
from pytest_migo.core.transcript import Transcript
from pytest_migo.readers.directories import is_audio, remove_suffix
from pytest_migo.readers.saved.entries import Entry, has_same_text
from pytest_migo.readers.tables.cells import fold_name

# Keyed by `Case.key`.
Matches = dict[tuple[str, str], Transcript | CaseError]

_MAX_OFFSET_DIFFERENCE_SECONDS = 0.002

# The quality of a match: the index of the lookup that found it, and the path rank. Lower is better.
_Rank = tuple[int, int]
_RANK_SAME_FILE, _RANK_SAME_NAME, _RANK_UNCONFIRMED = range(3)

_KeyKind = Literal["absolute_path", "path", "path_without_suffix", "stem"]


class EntryIndex:
    def __init__(self, entries: Sequence[Entry], path: Path, *, ignore_case: bool = False) -> None:
        self._entries = entries
        self._path = path
        self._directory = str(path.absolute() if path.is_dir() else path.absolute().parent)
        self._fold_key = str.casefold if ignore_case else str
        self._path_indexes: dict[_KeyKind, dict[tuple[str, float], list[Entry]]] = {}
        self._entries_by_id: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.id:
                self._entries_by_id[self._fold_key(entry.id)].append(entry)

    def iterate_texts(self) -> Iterator[tuple[str, str | None]]:
        for entry in self._entries:
            name = entry.id or remove_suffix(entry.audio_name or entry.origin)
            yield name, entry.transcript.text if entry.transcript else None

    def match_cases(self, cases: Sequence[Case]) -> Matches:
        matches: Matches = {}
        cases_by_entry: dict[Entry, list[tuple[_Rank, Case]]] = defaultdict(list)
        for case in cases:
            try:
                rank, entry = self._find_entry(case)
            except CaseError as error:
                matches[case.key] = error.with_traceback(None)
            else:
                cases_by_entry[entry].append((rank, case))
        for entry, ranked_cases in cases_by_entry.items():
            matches.update(_assign_entry(entry, ranked_cases))
        return matches

    def _find_entry(self, case: Case) -> tuple[_Rank, Entry]:
        incompatible_entry = None
        for lookup_index, candidates in enumerate(self._iterate_candidates(case)):
            entries = [entry for entry in candidates if _is_compatible(entry, case)]
            if not entries:
                incompatible_entry = incompatible_entry or next(iter(candidates), None)
                continue
            ranks = [self._rank_path(entry, case) for entry in entries]
            best_rank = min(ranks)
            best_entries = [
                entry for entry, rank in zip(entries, ranks, strict=True) if rank == best_rank
            ]
            if len(best_entries) > 1:
                best_entries = [
                    entry for entry in best_entries if entry.category == case.category
                ] or best_entries
            if len(best_entries) == 1:
                best_entries += [
                    entry for entry in entries if self._is_conflicting(entry, best_entries[0], case)
                ]
            if len(best_entries) > 1:
                raise CaseError(
                    f"Both {best_entries[0].origin} and {best_entries[1].origin} "
                    "could be the transcript of "
                    f"'{case.id}'. Remove one, or distinguish them by `id` or `category`."
                )
            return (lookup_index, best_rank), best_entries[0]
        message = f"{self._path} has no transcript for '{case.id}'"
        if case.condition:
            message += f" with the condition '{case.condition}'"
        if incompatible_entry:
            message += f". {incompatible_entry.origin} is for another category, condition or audio"
        raise CaseError(f"{message}.")

    def _is_conflicting(self, other_entry: Entry, selected_entry: Entry, case: Case) -> bool:
        """Whether `other_entry` has a different text, and no value that selects another case."""
        if other_entry is selected_entry or has_same_text(other_entry, selected_entry):
            return False
        if (
            other_entry.category
            and selected_entry.category
            and fold_name(other_entry.category) != fold_name(selected_entry.category)
        ):
            return False
        is_other_audio = self._rank_path(other_entry, case) > self._rank_path(selected_entry, case)
        return not (other_entry.audio_name and is_other_audio)

    def _iterate_candidates(self, case: Case) -> Iterator[Sequence[Entry]]:
        """Yield the result of each lookup for `case`, from the most to the least specific key."""
        yield self._entries_by_id.get(self._fold_key(case.id), ())
        # pandas writes the id 17 as `17.0` if the column has a missing value.
        if (number := case.id.removesuffix(".0")).isdecimal():
            yield self._entries_by_id.get(f"{number}.0" if number == case.id else number, ())
        if case.audio:
            yield self._get_entries("absolute_path", os.path.normpath(case.audio), case)
        else:
            yield ()  # Keeps the later lookup indices comparable between cases.
        path = posixpath.normpath(case.audio_name or case.id)
        yield self._get_entries("path", path, case)
        path = remove_suffix(path) if case.audio or is_audio(path) else path
        yield self._get_entries("path_without_suffix", path, case)
        yield self._get_entries("stem", posixpath.basename(path), case)

    def _get_entries(self, key_kind: _KeyKind, key: str, case: Case) -> Sequence[Entry]:
        # Indexes are built lazily, because one of them usually matches all cases.
        if key_kind not in self._path_indexes:
            index = self._path_indexes[key_kind] = defaultdict(list)
            for entry in self._entries:
                entry_key = self._fold_key(self._get_key(entry, key_kind))
                index[entry_key, round(entry.offset or 0.0, 3)].append(entry)
        return self._path_indexes[key_kind].get((self._fold_key(key), round(case.offset, 3)), ())

    def _get_key(self, entry: Entry, key_kind: _KeyKind) -> str:
        path = entry.audio_name or (entry.id or "").replace("\\", "/")
        if not entry.audio_name and not is_audio(path):
            # An id keeps its directories: `ann/001` must not match the stem of `bob/001.wav`.
            return path
        if key_kind == "absolute_path":
            return self._resolve_path(path)
        path = posixpath.normpath(path)
        if key_kind == "path":
            return path
        return remove_suffix(posixpath.basename(path) if key_kind == "stem" else path)

    def _resolve_path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._directory, name))

    def _rank_path(self, entry: Entry, case: Case) -> int:
        if not entry.audio_name or not case.audio_name:
            return _RANK_UNCONFIRMED
        if case.audio and self._resolve_path(entry.audio_name) == os.path.normpath(case.audio):
            return _RANK_SAME_FILE
        return _RANK_SAME_NAME if entry.audio_name == case.audio_name else _RANK_UNCONFIRMED


def get_audio_key(case: Case) -> Hashable:
    """Return a key for `case` that equals another case's key only if their audio is identical."""
    source = os.path.normpath(case.audio) if case.audio else case.remote
    return source or (case.origin, case.reference_text), case.offset, case.duration, case.channel


def _is_compatible(entry: Entry, case: Case) -> bool:
    """Whether the entry's condition, category, channel and offset are consistent with `case`."""
    if entry.condition != case.condition and (case.condition or not _is_metadata(entry, case)):
        return False
    has_category = case.category not in (DEFAULT_CATEGORY, "")
    if entry.category and has_category and fold_name(entry.category) != fold_name(case.category):
        return False
    if entry.channel is not None and case.channel not in (entry.channel, None):
        return False
    if entry.offset is None or not (case.audio_name or case.remote):
        return True
    return abs(entry.offset - case.offset) < _MAX_OFFSET_DIFFERENCE_SECONDS


def _is_metadata(entry: Entry, case: Case) -> bool:
    """Whether the `condition` of `entry` is a copy of the same manifest column of `case`."""
    return str(case.metadata.get("condition")) == entry.condition


def _assign_entry(entry: Entry, ranked_cases: Sequence[tuple[_Rank, Case]]) -> Matches:
    """Assign `entry` to the best-ranked audio if that is unique. Other cases get an error."""
    result: Transcript | CaseError = entry.transcript or CaseError(
        f"{entry.origin}: this row has no `pred_text`. "
        "If the model recognized no speech, use an empty string."
    )
    if len(ranked_cases) == 1:
        return {ranked_cases[0][1].key: result}
    # A path that resolves to the case's file outranks an id that several files share.
    priorities = [((rank[1] != _RANK_SAME_FILE, *rank), case) for rank, case in ranked_cases]
    best_priority = min(priority for priority, _ in priorities)
    best_keys = {get_audio_key(case) for priority, case in priorities if priority == best_priority}
    distinct_cases = list({get_audio_key(case): case for _, case in ranked_cases}.values())
    error = CaseError(
        f"{entry.origin} could be the transcript of "
        + " or of ".join(f"'{case.id}' ({case.origin})" for case in distinct_cases[:2])
        + ", which have different audio. Add a separate row for each, with its `category`, "
        "its full path or a distinct `id`."
    )
    return {
        case.key: result if best_keys == {get_audio_key(case)} else error
        for _, case in ranked_cases
    }
