"""Resolves collisions between case ids that the user did not choose."""

import posixpath
from collections import defaultdict
from dataclasses import replace

from pytest_migo.core.case import Case, get_default_case_id
from pytest_migo.support.urls import get_remote_case_id

_FLEURS_COLUMNS = frozenset({"num_samples", "raw_transcription"})


def disambiguate_channels(cases: list[Case]) -> list[Case]:
    """Return `cases`, with `_chN` appended to each default id that several channels share."""
    channels_by_key = defaultdict(set)
    for case in cases:
        channels_by_key[case.key].add(case.channel)
    return [
        replace(case, id=f"{case.id}_ch{case.channel}")
        if case.channel is not None and len(channels_by_key[case.key]) > 1 and _has_default_id(case)
        else case
        for case in cases
    ]


def replace_sentence_ids(cases: list[Case]) -> list[Case]:
    """Return `cases` with file stems as ids if FLEURS's sentence `id` column has duplicates."""
    is_fleurs = all(case.audio_name and case.metadata.keys() >= _FLEURS_COLUMNS for case in cases)
    if not is_fleurs or len({case.key for case in cases}) == len(cases):
        return cases
    return [
        replace(
            case,
            id=get_default_case_id(posixpath.basename(case.audio_name or ""), case.offset),
            metadata={"sentence_id": case.id, **case.metadata},
        )
        for case in cases
    ]


def _has_default_id(case: Case) -> bool:
    if case.remote:
        return case.id == get_remote_case_id(case.remote, case.offset)
    return case.id == get_default_case_id(case.audio_name or "", case.offset)
