"""Assigns the timed words of saved output, such as CTM, to cases."""

import math
import posixpath
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.readers.directories import is_audio, remove_suffix
from pytest_migo.readers.reader import TimedWord
from pytest_migo.readers.saved.matching import Matches, get_audio_key

_Interval = tuple[float, float]


class TimedWordIndex:
    def __init__(self, words: Iterable[TimedWord], path: Path) -> None:
        self._path = path
        self._recordings: dict[str, dict[int | None, list[Segment]]] = defaultdict(dict)
        normalize_name = cache(_normalize_name)
        for recording, channel, segment in words:
            segments = self._recordings[normalize_name(recording)].setdefault(channel, [])
            if segment:
                segments.append(segment)

    def iterate_texts(self) -> Iterator[tuple[str, str | None]]:
        for name, channels in self._recordings.items():
            for words in channels.values():
                yield name, " ".join(word.text for word in sorted(words))

    def match_cases(self, cases: Sequence[Case]) -> Matches:
        matches: Matches = {}
        cases_by_name = defaultdict(list)
        case_ids = {_normalize_name(case.id) for case in cases}
        for case in cases:
            case_id, names = _normalize_name(case.id), _list_recording_names(case)
            recordings = [name for name in names if name in self._recordings]
            has_id_lines = case_id in self._recordings and case_id not in names
            if case.duration == 0:  # It must not take the words of the preceding gap.
                matches[case.key] = Transcript("")
            elif case.condition:
                matches[case.key] = CaseError(
                    f"{self._path}: CTM cannot store a transcript for the condition "
                    f"'{case.condition}'. Use JSON Lines with a `condition` column."
                )
            elif has_id_lines and (
                recording_ids := [name for name in recordings if name not in case_ids]
            ):
                matches[case.key] = CaseError(
                    f"{self._path}: both the lines of '{case.id}' and those of its recording "
                    f"'{recording_ids[0]}' could be its transcript. Remove one set."
                )
            elif has_id_lines:
                cases_by_name[case_id, False].append(case)
            elif recordings:
                cases_by_name[recordings[0], True].append(case)
            else:
                matches[case.key] = self._create_missing_error(f"'{case.audio_name or case.id}'")
        for (name, is_recording), group in cases_by_name.items():
            matches.update(self._assign_words(name, group, is_recording))
        return matches

    def _create_missing_error(self, description: str) -> CaseError:
        # The absence of lines cannot distinguish silence from a crashed job.
        return CaseError(
            f"{self._path} has no words for {description}. If the model recognized no speech, "
            "add a line with the word @, such as `NAME A 0 0 @`."
        )

    def _assign_words(self, name: str, cases: Sequence[Case], is_recording: bool) -> Matches:
        """Split a recording's words by channel and time. If `name` is a case id, use all words."""
        get_key = _get_recording_key if is_recording else get_audio_key
        distinct_cases = {get_key(case): case for case in cases}
        if len(distinct_cases) > 1:
            first_case, second_case, *_ = distinct_cases.values()
            error = CaseError(
                f"{self._path}: '{name}' could be the audio of {first_case.origin} or of "
                f"{second_case.origin}. Identify the recordings by their paths."
            )
            return {case.key: error for case in cases}
        cases_by_channel = defaultdict(list)
        for case in cases:
            cases_by_channel[case.channel if is_recording else None].append(case)
        matches: Matches = {}
        channels = self._recordings[name]
        for channel, group in cases_by_channel.items():
            if channel is not None and channel not in channels:
                error = self._create_missing_error(f"channel {chr(ord('A') + channel)} of '{name}'")
                matches.update({case.key: error for case in group})
                continue
            words = channels[channel] if channel is not None else list(chain(*channels.values()))
            intervals = {
                case.key: _get_interval(case) if is_recording else (0.0, math.inf) for case in group
            }
            words_by_interval = _partition_words(words, sorted(set(intervals.values())))
            for key, interval in intervals.items():
                matches[key] = _build_transcript(words_by_interval[interval], offset=interval[0])
        return matches


def _normalize_name(name: str) -> str:
    """Return `name` without an audio suffix, and case-insensitive as in sclite."""
    return (remove_suffix(name) if is_audio(name) else name).casefold()


def _list_recording_names(case: Case) -> list[str]:
    names = [str(case.metadata["recording"])] if "recording" in case.metadata else []
    if case.audio:
        names.append(str(case.audio))
    if case.audio_name:
        names += [case.audio_name, posixpath.basename(case.audio_name)]
    if case.remote:
        names.append(case.remote.address)
    return [_normalize_name(name) for name in names]


def _get_recording_key(case: Case) -> Hashable:
    return case.audio or case.remote or case.origin.rpartition(":")[0]


def _get_interval(case: Case) -> _Interval:
    return case.offset, math.inf if case.duration is None else round(case.offset + case.duration, 6)


def _partition_words(
    words: list[Segment], intervals: list[_Interval]
) -> dict[_Interval, list[Segment]]:
    """Assign `words` to the sorted `intervals` by midpoint. As in sclite, no word is dropped.

    A word in a gap belongs to the next interval, and a word after the end to the last one.
    """
    words = sorted(words, key=_get_midpoint)
    midpoints = [_get_midpoint(word) for word in words]
    words_by_interval, assigned_count = {}, 0
    for start, end in intervals:
        start_index, end_index = bisect_left(midpoints, start), bisect_left(midpoints, end)
        words_by_interval[start, end] = words[min(start_index, assigned_count) : end_index]
        assigned_count = max(assigned_count, end_index)
    words_by_interval[max(intervals, key=lambda interval: interval[1])] += words[assigned_count:]
    return words_by_interval


def _get_midpoint(word: Segment) -> float:
    return round((word.start + word.end) / 2, 6)


def _build_transcript(words: list[Segment], offset: float) -> Transcript:
    segments = tuple(
        word._replace(start=max(word.start - offset, 0.0), end=max(word.end - offset, 0.0))
        for word in sorted(words, key=lambda word: word.start)
    )
    return Transcript(" ".join(word.text for word in segments), segments)
