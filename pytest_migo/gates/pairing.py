"""Pairs a candidate's cases with the baseline's, where both come from the same data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from pytest_migo.gates.thresholds import find_unscored_cases
from pytest_migo.metrics.case_result import (
    CaseKey,
    CasePair,
    CaseResult,
    ReferenceChange,
    group_cases,
)
from pytest_migo.plan.plan import Rules

# Limits of a correction, as the fraction of a reference's words that changed.
MAX_CASE_CHANGE_RATE = 0.5
MAX_CATEGORY_CHANGE_RATE = 0.15
# Below these counts, a correction can change any fraction.
MIN_CHANGED_WORDS = 4
MIN_CHANGED_CASES = 3


class PairingError(Enum):
    CANDIDATE_UNSCORED = auto()
    BASELINE_UNSCORED = auto()
    DIFFERENT_AUDIO = auto()
    DIFFERENT_URL = auto()
    DIFFERENT_RANGE = auto()
    DIFFERENT_CONDITION = auto()
    DIFFERENT_REFERENCE = auto()


class UnpairedCase(NamedTuple):
    case: CaseResult
    error: PairingError
    baseline: CaseResult | None = None


def pair_cases(
    cases: Sequence[CaseResult], baseline_cases: Mapping[CaseKey, CaseResult], rules: Rules
) -> tuple[list[CasePair], list[UnpairedCase]]:
    pairs, unpaired = [], []
    unscored_keys = {case.key for case in find_unscored_cases(cases, rules)}
    for case in cases:
        if case.key in unscored_keys:
            unpaired.append(UnpairedCase(case, PairingError.CANDIDATE_UNSCORED))
        elif case.status == "scored":
            baseline = baseline_cases.get(case.key)
            if error := _find_pairing_error(baseline, case):
                unpaired.append(UnpairedCase(case, error, baseline))
            else:
                pairs.append((baseline_cases[case.key], case))
    replaced_keys = _find_replaced_cases(pairs)
    unpaired += [
        UnpairedCase(case, PairingError.DIFFERENT_REFERENCE)
        for _, case in pairs
        if case.key in replaced_keys
    ]
    return [pair for pair in pairs if pair[1].key not in replaced_keys], unpaired


def find_removed_cases(
    baseline_cases: Iterable[CaseResult], plan_keys: Collection[CaseKey]
) -> tuple[CaseKey, ...]:
    """The keys of the cases that a saved baseline scored and the plan lacks or skips."""
    return tuple(
        case.key for case in baseline_cases if case.status == "scored" and case.key not in plan_keys
    )


def _find_pairing_error(baseline: CaseResult | None, candidate: CaseResult) -> PairingError | None:
    if baseline is None or baseline.status != "scored":
        return PairingError.BASELINE_UNSCORED
    old, new = baseline.audio, candidate.audio
    # Saved output may come without audio, and then has no audio digest.
    if old.sha256 and new.sha256:
        if old.sha256 != new.sha256:
            return PairingError.DIFFERENT_AUDIO
    elif old.url and new.url and old.url != new.url:
        return PairingError.DIFFERENT_URL
    ranges = {(audio.offset, audio.duration, audio.channel) for audio in (old, new)}
    if len(ranges) > 1 and all(audio.name or audio.url or audio.sha256 for audio in (old, new)):
        return PairingError.DIFFERENT_RANGE
    if old.degradation_digest != new.degradation_digest:
        return PairingError.DIFFERENT_CONDITION
    return None


def _find_replaced_cases(pairs: Sequence[CasePair]) -> set[CaseKey]:
    """The keys of the cases whose id refers to different speech than in the baseline."""
    changes = {pair[1].key: change for pair in pairs if (change := _get_unverified_change(*pair))}
    replaced_keys = {
        key
        for key, change in changes.items()
        if change.edit_count >= MIN_CHANGED_WORDS
        and change.edit_count > MAX_CASE_CHANGE_RATE * change.word_count
    }
    # Replaced short commands and templated sentences each differ little, but nearly all differ.
    cases = [candidate for _, candidate in pairs]
    for members in (cases, *group_cases(cases, lambda case: case.group).values()):
        changed = {case.key: changes[case.key] for case in members if case.key in changes}
        edit_count = sum(change.edit_count for change in changed.values())
        word_count = sum(change.word_count for change in changed.values())
        if (
            len(changed) >= MIN_CHANGED_CASES
            and 2 * len(changed) >= len(members)
            and edit_count > MAX_CATEGORY_CHANGE_RATE * word_count
        ):
            replaced_keys |= changed.keys()
    return replaced_keys


def _get_unverified_change(baseline: CaseResult, candidate: CaseResult) -> ReferenceChange | None:
    """The change of a case's reference, unless there is evidence that the speech is the same."""
    # `migo compare` also scores later candidates against the first one's references.
    change = baseline.reference_change or candidate.reference_change
    if change is None or change.matches_hypothesis:
        return None
    is_same_speech = (
        (baseline.audio.sha256 and candidate.audio.sha256)
        or (baseline.audio.url and candidate.audio.url)
        or (baseline.hypothesis_text and baseline.hypothesis_text == candidate.hypothesis_text)
    )
    return None if is_same_speech else change
