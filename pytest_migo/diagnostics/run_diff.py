"""Breaks down the difference between a candidate and its baseline by case, word and speaker."""

import heapq
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_migo.diagnostics.frequent_errors import (
    DEFAULT_LIMIT,
    ErrorCount,
    WordPair,
    rank_errors,
)
from pytest_migo.metrics.aggregates import sum_counts
from pytest_migo.metrics.case_result import CasePair, CaseResult

_MIN_CORRELATION_SPEAKERS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseChange:
    """`category` includes the condition. Both WERs are None if `words` is 0."""

    category: str
    id: str
    words: int
    baseline_errors: int
    candidate_errors: int
    baseline_wer: float | None
    candidate_wer: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class SpeakerChange:
    speaker: str
    words: int
    baseline_wer: float
    candidate_wer: float


@dataclass(frozen=True, slots=True, kw_only=True)
class KeywordLoss:
    keyword: str
    spoken: int
    baseline_recognized: int
    candidate_recognized: int


@dataclass(frozen=True, slots=True, kw_only=True)
class RunDiff:
    """Each tuple is sorted by descending change. All except `speakers` are truncated."""

    worsened: tuple[CaseChange, ...] = ()
    improved: tuple[CaseChange, ...] = ()
    worsened_count: int = 0
    improved_count: int = 0
    # A new error is at a position where only the candidate is wrong; a fixed error, the baseline.
    new_errors: tuple[ErrorCount, ...] = ()
    fixed_errors: tuple[ErrorCount, ...] = ()
    new_count: int = 0
    fixed_count: int = 0
    speakers: tuple[SpeakerChange, ...] = ()
    speaker_correlation: float | None = None  # Pearson correlation of the two WERs
    keywords_lost: tuple[KeywordLoss, ...] = ()


def compute_run_diff(pairs: Sequence[CasePair], limit: int = DEFAULT_LIMIT) -> RunDiff:
    """Both results of each of `pairs` must be scored against the same reference."""
    worsened_pairs = [pair for pair in pairs if _compute_error_delta(pair) > 0]
    improved_pairs = [pair for pair in pairs if _compute_error_delta(pair) < 0]
    new_errors: Counter[WordPair] = Counter()
    fixed_errors: Counter[WordPair] = Counter()
    for baseline, candidate in pairs:
        if baseline.edits != candidate.edits:
            new_errors.update(_list_exclusive_errors(candidate, baseline))
            fixed_errors.update(_list_exclusive_errors(baseline, candidate))
    speakers = _compute_speaker_changes(pairs)
    return RunDiff(
        worsened=_select_largest_changes(worsened_pairs, limit),
        improved=_select_largest_changes(improved_pairs, limit),
        worsened_count=len(worsened_pairs),
        improved_count=len(improved_pairs),
        new_errors=rank_errors(new_errors, limit),
        fixed_errors=rank_errors(fixed_errors, limit),
        new_count=new_errors.total(),
        fixed_count=fixed_errors.total(),
        speakers=speakers,
        speaker_correlation=_compute_correlation(speakers),
        keywords_lost=_find_keyword_losses(pairs)[:limit],
    )


def _compute_error_delta(pair: CasePair) -> int:
    baseline, candidate = pair
    return candidate.counts.errors - baseline.counts.errors


def _list_exclusive_errors(case: CaseResult, other: CaseResult) -> list[WordPair]:
    """Return the errors of `case` at positions where `other` has fewer errors.

    The lengths for the two argument orders differ by exactly the difference in error counts.
    """
    other_positions = {edit.position for edit in other.edits if edit.kind != "I"}
    other_insertions: dict[int, list[str]] = defaultdict(list)
    for edit in other.edits:
        if edit.kind == "I":
            other_insertions[edit.position].append(edit.hypothesis)
    errors = []
    overlapping_insertions: dict[int, list[str]] = defaultdict(list)
    for edit in case.edits:
        if edit.kind == "I" and edit.position in other_insertions:
            overlapping_insertions[edit.position].append(edit.hypothesis)
        elif edit.kind == "I" or edit.position not in other_positions:
            errors.append((edit.reference, edit.hypothesis))
    for position, words in overlapping_insertions.items():
        other_words = other_insertions[position]
        if (extra_count := len(words) - len(other_words)) > 0:
            exclusive_words = list((Counter(words) - Counter(other_words)).elements())
            errors.extend(("", word) for word in exclusive_words[:extra_count])
    return errors


def _select_largest_changes(pairs: Iterable[CasePair], limit: int) -> tuple[CaseChange, ...]:
    """Rank by error count and not by rate, since counts determine the pooled WER."""
    top_pairs = heapq.nsmallest(
        limit, pairs, key=lambda pair: (-abs(_compute_error_delta(pair)), pair[1].key)
    )
    return tuple(
        CaseChange(
            category=candidate.group,
            id=candidate.id,
            words=candidate.counts.words,
            baseline_errors=baseline.counts.errors,
            candidate_errors=candidate.counts.errors,
            baseline_wer=baseline.counts.wer,
            candidate_wer=candidate.counts.wer,
        )
        for baseline, candidate in top_pairs
    )


def _compute_speaker_changes(pairs: Iterable[CasePair]) -> tuple[SpeakerChange, ...]:
    pairs_by_speaker: dict[str, list[CasePair]] = defaultdict(list)
    for pair in pairs:
        if speaker := pair[1].speaker:
            pairs_by_speaker[speaker].append(pair)
    changes = []
    for speaker, speaker_pairs in pairs_by_speaker.items():
        baseline, candidate = map(sum_counts, zip(*speaker_pairs, strict=True))
        if baseline.words and candidate.words:
            changes.append(
                SpeakerChange(
                    speaker=speaker,
                    words=candidate.words,
                    baseline_wer=baseline.errors / baseline.words,
                    candidate_wer=candidate.errors / candidate.words,
                )
            )
    changes.sort(key=lambda change: (change.baseline_wer - change.candidate_wer, change.speaker))
    return tuple(changes)


def _compute_correlation(speakers: Sequence[SpeakerChange]) -> float | None:
    baseline_wers = [speaker.baseline_wer for speaker in speakers]
    candidate_wers = [speaker.candidate_wer for speaker in speakers]
    has_zero_variance = len(set(baseline_wers)) == 1 or len(set(candidate_wers)) == 1
    if len(speakers) < _MIN_CORRELATION_SPEAKERS or has_zero_variance:
        return None
    return max(-1.0, min(statistics.correlation(baseline_wers, candidate_wers), 1.0))


def _find_keyword_losses(pairs: Iterable[CasePair]) -> tuple[KeywordLoss, ...]:
    reference_counts: Counter[str] = Counter()
    baseline_counts: Counter[str] = Counter()
    candidate_counts: Counter[str] = Counter()
    for baseline, candidate in pairs:
        for keyword, count in baseline.keywords.items():
            reference_counts[keyword] += count.reference_count
            baseline_counts[keyword] += count.recognized_count
        for keyword, count in candidate.keywords.items():
            candidate_counts[keyword] += count.recognized_count
    losses = baseline_counts - candidate_counts
    return tuple(
        KeywordLoss(
            keyword=keyword,
            spoken=reference_counts[keyword],
            baseline_recognized=baseline_counts[keyword],
            candidate_recognized=candidate_counts[keyword],
        )
        for keyword in sorted(losses, key=lambda keyword: (-losses[keyword], keyword))
    )
