"""Partitions the cases of a run into shards of about equal audio duration."""

import heapq
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pytest_migo.core.case import Case
from pytest_migo.core.errors import CaseError, UsageError
from pytest_migo.plan.plan import Plan
from pytest_migo.support.hashing import hash_bytes
from pytest_migo.transcription.caching.fingerprints import AudioHasher

MAX_SHARDS = 10_000
_ESTIMATED_REMOTE_SECONDS = 600.0  # collection does not access the network
_SECONDS_PER_CHARACTER = 0.07


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,5})/(\d{1,5})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise UsageError(
            f"--migo-shard: '{text}' is not a valid shard. Pass I/N, counted from 1, such as 1/4 "
            f"to 4/4, with N at most {MAX_SHARDS:,}."
        )
    return int(match[1]), int(match[2])


def select_shard_cases(plans: Sequence[Plan], shard: tuple[int, int]) -> dict[str, list[Case]]:
    """The cases of `shard` by plan name, under longest-processing-time-first scheduling."""
    shard_index, shard_count = shard
    longest_first = sorted(
        (-_estimate_seconds(case), plan.name, case.key) for plan in plans for case in plan.cases
    )
    loads = [(0.0, index) for index in range(1, shard_count + 1)]
    selected = set()
    for negative_seconds, plan_name, key in longest_first:
        load, index = loads[0]
        heapq.heapreplace(loads, (load - negative_seconds, index))
        if index == shard_index:
            selected.add((plan_name, key))
    return {
        plan.name: [case for case in plan.cases if (plan.name, case.key) in selected]
        for plan in plans
    }


def hash_plan_audio(plans: Iterable[Plan], cache_directory: Path) -> str:
    """Covers the audio of all shards, so that shards from before and after an edit differ."""
    audio_digests = AudioHasher(cache_directory)

    @cache
    def hash_audio(path: Path) -> str | None:
        try:
            return audio_digests.hash_audio(path)[1]
        except CaseError:
            return None  # the case fails in its own shard, if it needs the audio

    digests = {
        plan.name: [hash_audio(case.audio) for case in plan.cases if case.audio and not case.skip]
        for plan in plans
    }
    return hash_bytes(ascii(sorted(digests.items())).encode())


def _estimate_seconds(case: Case) -> float:
    if case.duration:
        return case.duration
    if case.remote:
        return _ESTIMATED_REMOTE_SECONDS
    if case.audio:
        from pytest_migo.audio.decode import read_audio_duration

        with suppress(CaseError):  # the case reports this error when it runs
            return max(read_audio_duration(case.audio) - case.offset, 1.0)
    return 1.0 + len(case.reference_text or "") * _SECONDS_PER_CHARACTER
