"""Detects losses of word accuracy by their observed size, without a significance test."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from pytest_migo.metrics.base import EPSILON
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.stats.clusters import Observation, PairedCounts, sum_paired_counts

MIN_LARGE_RATE_INCREASE = 0.02  # beyond the tolerance
MIN_LARGE_RELATIVE_INCREASE = 0.15
MIN_ERROR_DELTA = 30
MIN_COLLAPSE_RATE_INCREASE = 0.1
MIN_COLLAPSE_ERROR_RATIO = 2


def is_large_loss(total: PairedCounts, observations_per_clip: float, tolerance: float) -> bool:
    """Whether the pooled loss reaches all three of the absolute, relative and count limits."""
    return (
        total.denominator > 0
        and total.error_delta / total.denominator > tolerance + MIN_LARGE_RATE_INCREASE + EPSILON
        and total.error_delta >= MIN_LARGE_RELATIVE_INCREASE * total.baseline_errors - EPSILON
        and _has_min_error_delta(total, observations_per_clip)
    )


def find_collapsed_recordings(
    cases: Sequence[CaseResult], observations: Sequence[Observation]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of the recordings on which the baseline, and the candidate, collapsed.

    `observations` correspond to `cases`. The largest loss is first.
    """
    indices_by_recording: dict[Hashable, list[int]] = defaultdict(list)
    for index, observation in enumerate(observations):
        indices_by_recording[observation.recording].append(index)
    baseline_collapses: list[tuple[int, str]] = []
    candidate_collapses: list[tuple[int, str]] = []
    for indices in indices_by_recording.values():
        total = sum_paired_counts([observations[index].counts for index in indices])
        if abs(total.error_delta) < MIN_ERROR_DELTA:
            continue
        collapses = candidate_collapses
        if total.error_delta < 0:
            total, collapses = total.swap_models(), baseline_collapses
        clip_count = len({observations[index].clip for index in indices})
        if (
            total.error_delta >= MIN_COLLAPSE_RATE_INCREASE * total.denominator
            and total.candidate_errors >= MIN_COLLAPSE_ERROR_RATIO * total.baseline_errors
            and _has_min_error_delta(total, len(indices) / clip_count)
        ):
            name = _get_recording_name([cases[index] for index in indices])
            collapses.append((-total.error_delta, name))
    return (
        tuple(name for _, name in sorted(baseline_collapses)),
        tuple(name for _, name in sorted(candidate_collapses)),
    )


def _has_min_error_delta(total: PairedCounts, observations_per_clip: float) -> bool:
    """The copies of a case under conditions repeat its errors, so they count once."""
    return total.error_delta >= MIN_ERROR_DELTA * observations_per_clip - EPSILON


def _get_recording_name(cases: Sequence[CaseResult]) -> str:
    if len({case.id for case in cases}) == 1:
        return cases[0].id
    return min(case.audio.name or case.id for case in cases)
