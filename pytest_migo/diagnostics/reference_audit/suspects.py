"""Finds the cases whose errors come from the reference and not from the model.

One matching hypothesis confirms a reference. Otherwise the reference is flagged if two models agree
with each other, or if one reliable model outputs fluent text that no known failure mode explains.
"""

from collections.abc import Sequence
from itertools import combinations

from pytest_migo.detectors.finding import Finding, FindingKind
from pytest_migo.diagnostics.reference_audit.anomalies import describe_keyword_list, is_description
from pytest_migo.diagnostics.reference_audit.comparison import (
    MAX_SIMILAR_DISTANCE,
    MIN_SPEECH_WORDS,
    HypothesisComparison,
    quote_excerpt,
)
from pytest_migo.diagnostics.reference_audit.mismatch import MIN_UNRELATED_DISTANCE, MismatchKind
from pytest_migo.diagnostics.reference_audit.model_runs import (
    ModelRun,
    ReferenceKey,
    get_language,
    is_matching_case,
)
from pytest_migo.diagnostics.reference_audit.subtitle_timing import MIN_CUES, estimate_subtitle_lag
from pytest_migo.metrics.case_result import CaseKey, CaseResult

_MAX_COMPARED_MODELS = 3
_MIN_LANGUAGE_CASES = 5
_DISAGREEMENT_THRESHOLD = 0.55  # a normalized letter distance


def find_suspect_references(runs: Sequence[Sequence[CaseResult]]) -> dict[CaseKey, Finding]:
    """`runs` contains each model's cases of one plan. A finding's `text` is the evidence."""
    model_runs = [ModelRun(cases) for cases in runs]
    mismatched_keys: set[ReferenceKey] = set()
    confirmed_keys: set[ReferenceKey] = set()
    timed_cases: dict[ReferenceKey, list[CaseResult]] = {}
    for run in model_runs:
        for key, case in zip(run.indices, run.cases, strict=False):
            (confirmed_keys if is_matching_case(case) else mismatched_keys).add(key)
            cues = case.reference.segments if case.reference else ()
            if case.hypothesis and case.hypothesis.segments and len(cues) >= MIN_CUES:
                timed_cases.setdefault(key, []).append(case)
    evidence = {key: text for key, cases in timed_cases.items() if (text := _audit_timing(cases))}
    if undecided_keys := mismatched_keys - confirmed_keys - evidence.keys():
        distinct_runs = _deduplicate_runs(model_runs)
        evidence |= {
            key: text for key in undecided_keys if (text := _audit_text(key, distinct_runs))
        }
    if not evidence:
        return {}
    # A case with a condition is never evidence, but shares its reference with the clean case.
    return {
        case.key: Finding(kind=FindingKind.BAD_REFERENCE, text=evidence[case.category, case.id])
        for cases in runs
        for case in cases
        if (case.category, case.id) in evidence
    }


def _deduplicate_runs(runs: Sequence[ModelRun]) -> list[ModelRun]:
    distinct_runs: list[ModelRun] = []
    for run in runs:
        if not any(map(run.is_duplicate_run, distinct_runs)):
            distinct_runs.append(run)
    return distinct_runs


def _audit_timing(cases: Sequence[CaseResult]) -> str | None:
    """Return the evidence for a subtitle offset, or None if any model measures no offset."""
    lags = []
    for case in cases:
        if not (case.reference and case.hypothesis):
            continue
        lag = estimate_subtitle_lag(case.reference.segments, case.hypothesis.segments)
        if lag == 0:
            return None
        if lag is not None:
            lags.append(lag)
    if not lags:
        return None
    lag = min(lags, key=abs)
    order = "after" if lag > 0 else "before"
    return f"Out of step: subtitles appear about {abs(lag):.0f} s {order} their words are heard."


def _audit_text(key: ReferenceKey, runs: Sequence[ModelRun]) -> str | None:
    """Return the evidence that the reference text of `key` is incorrect, or None."""
    comparisons = [
        HypothesisComparison(run, run.cases[run.indices[key]]) for run in runs if key in run.indices
    ]
    if not comparisons:
        return None
    comparisons.sort(key=lambda comparison: -comparison.statistics.match_rate)
    best = comparisons[0]
    # If all models fail in a language, a shared bias such as another script is the likelier cause.
    can_be_shared_bias = (
        get_language(best.case) != "en" and best.statistics.case_count >= _MIN_LANGUAGE_CASES
    )
    if not best.statistics.is_reliable and (len(comparisons) == 1 or can_be_shared_bias):
        return None
    with_speech = list(filter(HypothesisComparison.has_speech, comparisons))[:_MAX_COMPARED_MODELS]
    if not with_speech:
        return _audit_keyword_list(best) or _audit_missing_speech(comparisons)
    min_distance = min(comparison.distance for comparison in with_speech)
    for first_comparison, second_comparison in combinations(with_speech, 2):
        pair_distance = first_comparison.hypothesis.compute_distance(second_comparison.hypothesis)
        if _has_consensus(first_comparison, second_comparison, pair_distance, min_distance):
            return first_comparison.format_evidence(
                f"two models agree on {1 - pair_distance:.0%} of the letters of"
            )
        are_reliable = (
            first_comparison.statistics.is_reliable and second_comparison.statistics.is_reliable
        )
        if pair_distance > _DISAGREEMENT_THRESHOLD and are_reliable:
            return None
    first_comparison = with_speech[0]
    if (
        min_distance >= 0.8 * first_comparison.distance
        and first_comparison.is_sufficient_evidence()
    ):
        return first_comparison.format_evidence("the model heard")
    if all(comparison.has_low_confidence() for comparison in with_speech):
        return _audit_keyword_list(first_comparison) or _audit_missing_speech(comparisons)
    return None


def _has_consensus(
    first_comparison: HypothesisComparison,
    second_comparison: HypothesisComparison,
    pair_distance: float,
    min_reference_distance: float,
) -> bool:
    """Return whether two hypotheses are much closer to each other than any is to the reference."""
    if (
        pair_distance > 0.6 * min_reference_distance
        or first_comparison.is_possibly_truncated()
        or second_comparison.is_possibly_truncated()
    ):
        return False
    kind = first_comparison.mismatch.kind
    if kind is second_comparison.mismatch.kind and kind in (
        MismatchKind.PARTIAL,
        MismatchKind.SHIFTED,
    ):
        return True
    return pair_distance <= min_reference_distance - MAX_SIMILAR_DISTANCE


def _audit_keyword_list(comparison: HypothesisComparison) -> str | None:
    """Audit the reference by its own text, for a case without a usable hypothesis."""
    is_unrelated = not comparison.hypothesis or comparison.distance >= MIN_UNRELATED_DISTANCE
    if not (comparison.statistics.is_reliable and is_unrelated):
        return None
    evidence = describe_keyword_list(comparison.case, comparison.reference, comparison.statistics)
    return evidence and f"{evidence} It reads {quote_excerpt(comparison.case.reference_text)}."


def _audit_missing_speech(comparisons: Sequence[HypothesisComparison]) -> str | None:
    """Return the evidence that the audio has no speech, or None.

    An empty hypothesis is also a model failure mode, so a finding requires a second model or a
    reference that is a description.
    """
    reliable = [comparison for comparison in comparisons if comparison.statistics.is_reliable]
    if not reliable or any(
        comparison.hypothesis and comparison.distance < _DISAGREEMENT_THRESHOLD
        for comparison in comparisons
    ):
        return None
    first_comparison = reliable[0]
    if not (word_count := len(first_comparison.reference)):
        return None
    is_corroborated = (
        len(reliable) > 1
        and word_count >= MIN_SPEECH_WORDS
        and all(2 * len(comparison.hypothesis) < word_count for comparison in reliable)
    )
    if not (
        is_corroborated
        or is_description(
            first_comparison.case, first_comparison.reference, first_comparison.statistics
        )
    ):
        return None
    attribution = f"{len(comparisons)} models hear" if len(comparisons) > 1 else "the model hears"
    reference = quote_excerpt(first_comparison.case.reference_text)
    return f"No speech: {attribution} next to none, but the reference reads {reference}."
