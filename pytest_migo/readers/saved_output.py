"""Reads saved output: the hypotheses that a model produced in an earlier run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError, UsageError
from pytest_migo.core.transcript import Transcript
from pytest_migo.readers.directories import remove_suffix
from pytest_migo.readers.formats import whisper
from pytest_migo.readers.formats.text_directory import read_hypothesis_files
from pytest_migo.readers.reader import Row, Source, TimedWord, Utterance
from pytest_migo.readers.references import is_same_text
from pytest_migo.readers.registry import select_reader
from pytest_migo.readers.saved.entries import (
    HEADER_NAMES,
    Entry,
    build_row_entries,
    find_fallback_text_column,
)
from pytest_migo.readers.saved.matching import EntryIndex, Matches
from pytest_migo.readers.saved.timed_words import TimedWordIndex
from pytest_migo.support.hashing import hash_bytes, hash_file


@dataclass(frozen=True, slots=True)
class SavedOutput:
    path: Path
    digest: str  # SHA-256 of the content
    _index: EntryIndex | TimedWordIndex
    _text_columns: frozenset[str] = frozenset()
    _is_labelled: bool = True  # the format or a column name identifies the texts as hypotheses
    _unlabelled_files: frozenset[str] = frozenset()

    def iterate_texts(self) -> Iterator[tuple[str, str | None]]:
        """Yield the name and text of every transcript, without matching them to cases."""
        return self._index.iterate_texts()

    def match_cases(self, cases: Sequence[Case]) -> Matches:
        """Map each `Case.key` to its transcript, or to the error that explains its absence.

        Pass all cases of a plan, including skipped ones: a row is ambiguous only relative to other
        cases, and CTM words are distributed over all segments of a recording.
        """
        matches = self._index.match_cases(cases)
        is_labelled = self._is_labelled and self._text_columns.isdisjoint(
            case.reference_column for case in cases
        )
        if not is_labelled and _is_copy_of_references(cases, matches):
            error = CaseError(
                f"{self.path} contains the references or a copy of them: every text equals its "
                "reference exactly. If it is model output, save it as JSON Lines or CSV with the "
                "columns `id` and `pred_text`."
            )
            return dict.fromkeys(matches, error)
        get_file_id = cache(_get_file_id)
        if file_ids := set(map(get_file_id, self._unlabelled_files)) - {None}:
            for case in cases:
                if get_file_id(path := case.origin.rpartition(":")[0]) in file_ids:
                    matches[case.key] = CaseError(
                        f"{self.path} contains the references ({path}), not model output."
                    )
        return matches


def read_saved_output(path: Path, *, format: str | None = None) -> SavedOutput:
    if is_kaldi_directory := os.path.isfile(path / "text"):
        path = path / "text"
    source = Source(path, "transcript file", HEADER_NAMES)
    reader = select_reader(source, format)
    records: list[Any] = list(reader.read(source))
    match next(iter(records), None):
        case Row():
            output = _index_rows(records, source, is_binary=reader.is_binary)
        case Utterance():
            output = _index_utterances(records, source)
            if reader is whisper.READER:  # This format is never a reference.
                output = replace(output, _is_labelled=True, _unlabelled_files=frozenset())
        case TimedWord():
            output = SavedOutput(path, _hash_text(source.text), TimedWordIndex(records, path))
        case Case():
            raise UsageError(
                f"{path}: the '{reader.name}' format contains references, not hypotheses. "
                "Save model output as CTM, or as JSON Lines with `id` and `pred_text`."
            )
        case _:
            raise UsageError(f"{path}: this saved output contains no transcripts.")
    if is_kaldi_directory:
        _check_sibling_text_files(output)
    return output


def _index_rows(rows: Sequence[Row], source: Source, *, is_binary: bool) -> SavedOutput:
    fallback_column = find_fallback_text_column(rows)
    entries = build_row_entries(rows, fallback_column)
    return SavedOutput(
        source.path,
        hash_file(source.path) if is_binary else _hash_text(source.text),
        EntryIndex(entries, source.path),
        _text_columns=frozenset(entry.column for entry in entries if entry.column),
        _is_labelled=fallback_column is None,
    )


def _index_utterances(utterances: Sequence[Utterance], source: Source) -> SavedOutput:
    entries = [
        Entry(origin=utterance.origin, id=utterance.id, transcript=utterance.transcript)
        for utterance in utterances
    ]
    if source.is_directory:
        content, files = _serialize_utterances(utterances), [entry.origin for entry in entries]
    else:
        content, files = source.text, [str(source.path)]
    return SavedOutput(
        source.path,
        _hash_text(content),
        # sclite ignores the case of ids, and NIST's sample files depend on that.
        EntryIndex(entries, source.path, ignore_case=utterances[0].has_nist_syntax),
        _is_labelled=False,
        _unlabelled_files=frozenset(files),
    )


def _serialize_utterances(utterances: Sequence[Utterance]) -> str:
    """Serialize `utterances` for the digest. Results store it, so the format must not change."""
    items = []
    for _, utterance_id, transcript, _ in utterances:
        segments = [
            f"Segment(start={cue.start!r}, end={cue.end!r}, text={cue.text!r}, confidence=None)"
            for cue in transcript.segments
        ]
        segment_tuple = f"({', '.join(segments)}{',' if len(segments) == 1 else ''})"
        items.append(
            f"({utterance_id!r}, Transcript(text={transcript.text!r}, segments={segment_tuple}, "
            "language=None, confidence=None))"
        )
    return f"[{', '.join(items)}]"


def _hash_text(text: str) -> str:
    return hash_bytes(text.encode())


def _get_file_id(path: str) -> tuple[int, int] | None:
    """Return the device and inode of `path`, which all symbolic and hard links to it share."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return (status.st_dev, status.st_ino) if status.st_ino else None
    return None


def _check_sibling_text_files(output: SavedOutput) -> None:
    """Reject an `ID.txt` that differs from the Kaldi `text` file `output` in the same directory."""
    texts, directory = dict(output.iterate_texts()), output.path.parent
    names = [name for name in os.listdir(directory) if remove_suffix(name) in texts]
    for utterance in read_hypothesis_files(directory, names):
        if not is_same_text(utterance.transcript.text, texts[utterance.id] or ""):
            raise UsageError(
                f"Both {output.path} and {utterance.origin} could be the transcript of "
                f"'{utterance.id}', and they differ. Remove one, or specify {output.path} as the "
                "saved output."
            )


def _is_copy_of_references(cases: Sequence[Case], matches: Matches) -> bool:
    pairs = [
        (case.reference_text.split(), hypothesis.text.split())
        for case in cases
        if case.reference_text and isinstance(hypothesis := matches[case.key], Transcript)
    ]
    return bool(pairs) and all(reference == hypothesis for reference, hypothesis in pairs)
