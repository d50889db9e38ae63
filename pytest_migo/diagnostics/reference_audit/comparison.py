"""Compares one model's hypothesis with a reference that no hypothesis matches."""

from dataclasses import dataclass
from functools import cached_property

from pytest_migo.detectors.raw_text import truncate_text
from pytest_migo.diagnostics.reference_audit.anomalies import MIN_TRIGRAM_COVERAGE, describe_anomaly
from pytest_migo.diagnostics.reference_audit.mismatch import (
    Mismatch,
    MismatchKind,
    classify_mismatch,
)
from pytest_migo.diagnostics.reference_audit.model_runs import (
    LanguageStatistics,
    ModelRun,
    get_confidence,
    get_duration,
    get_language,
)
from pytest_migo.diagnostics.reference_audit.tokenized_text import (
    TokenizedText,
    tokenize_hypothesis,
    tokenize_reference,
)
from pytest_migo.metrics.case_result import CaseResult

MIN_SPEECH_WORDS = 4
MAX_SIMILAR_DISTANCE = 0.3  # a normalized letter distance

_MIN_SINGLE_MODEL_WORDS = 6
_NEIGHBOR_RADIUS = 3
_MIN_DISTINCT_TRIGRAM_FRACTION = 0.7
# Speaking rates, relative to the median of the run.
_MIN_SPEECH_RATE = 0.1
_MIN_FLUENT_RATE = 0.25
_MAX_FLUENT_RATE = 2


@dataclass
class HypothesisComparison:
    """The lazily computed features of `case`, which belongs to `run`."""

    run: ModelRun
    case: CaseResult

    @cached_property
    def statistics(self) -> LanguageStatistics:
        return self.run.get_statistics(get_language(self.case))

    @cached_property
    def reference(self) -> TokenizedText:
        return tokenize_reference(self.case)

    @cached_property
    def hypothesis(self) -> TokenizedText:
        return tokenize_hypothesis(self.case)

    @cached_property
    def distance(self) -> float:
        return self.hypothesis.compute_distance(self.reference)

    @cached_property
    def mismatch(self) -> Mismatch:
        return classify_mismatch(
            reference=self.reference, hypothesis=self.hypothesis, distance=self.distance
        )

    @cached_property
    def anomaly(self) -> str | None:
        return describe_anomaly(self.case, self.reference, self.hypothesis, self.statistics)

    @cached_property
    def matching_neighbor(self) -> CaseResult | None:
        """A nearby case whose reference matches the hypothesis, as in misaligned manifest rows."""
        if self.mismatch.kind is not MismatchKind.UNRELATED:
            return None
        word_count = len(self.hypothesis)
        for neighbor in self.run.list_neighbors(self.case, _NEIGHBOR_RADIUS):
            if word_count / 2 <= neighbor.counts.words <= 2 * word_count:
                distance = self.hypothesis.compute_distance(tokenize_reference(neighbor))
                if distance <= MAX_SIMILAR_DISTANCE:
                    return neighbor
        return None

    def has_speech(self) -> bool:
        rate = self._compute_relative_rate(self.hypothesis)
        return len(self.hypothesis) >= MIN_SPEECH_WORDS and (
            rate is None or rate >= _MIN_SPEECH_RATE
        )

    def has_low_confidence(self) -> bool:
        confidence, min_confidence = get_confidence(self.case), self.statistics.min_confidence
        return confidence is not None and min_confidence is not None and confidence < min_confidence

    def is_possibly_truncated(self) -> bool:
        """A truncated hypothesis is far more common than a reference that exceeds its audio."""
        return self.mismatch.kind is MismatchKind.TOO_LONG and not self._is_reference_too_fast()

    def is_sufficient_evidence(self) -> bool:
        """Return whether this hypothesis justifies a finding without a second model."""
        if not self.statistics.is_reliable or not self.reference:
            return False
        if self.matching_neighbor or self.mismatch.kind is MismatchKind.SHIFTED:
            return True
        if not self._is_fluent():
            return False
        match self.mismatch.kind:
            case MismatchKind.PARTIAL:
                # Hallucinated words raise the hypothesis rate above 1. Omitted words lower the
                # reference rate below 1. The product shows which deviation is larger.
                hypothesis_rate = self._compute_relative_rate(self.hypothesis)
                reference_rate = self._compute_relative_rate(self.reference)
                if hypothesis_rate is None or reference_rate is None:
                    return len(self.hypothesis) - len(self.reference) >= _MIN_SINGLE_MODEL_WORDS
                return hypothesis_rate * reference_rate < 1.1
            case MismatchKind.TOO_LONG:
                return self._is_reference_too_fast()
            case MismatchKind.UNRELATED:
                return (
                    len(self.hypothesis) >= max(_MIN_SINGLE_MODEL_WORDS, len(self.reference) / 3)
                    or self._is_reference_too_fast()
                    or bool(self.anomaly)
                )
        return False

    def format_evidence(self, attribution: str) -> str:
        """Return the text of a finding. `attribution` precedes the quoted hypothesis."""
        cause = self.mismatch.evidence
        if neighbor := self.matching_neighbor:
            cause = f"Out of step: what is heard is the reference of '{neighbor.id}'."
        elif self.mismatch.kind in (MismatchKind.UNRELATED, MismatchKind.OTHER):
            cause = self.anomaly or cause
        reference = quote_excerpt(self.case.reference_text)
        hypothesis = quote_excerpt(self.case.hypothesis_text)
        return f"{cause} It reads {reference}; {attribution} {hypothesis}."

    def _compute_relative_rate(self, text: TokenizedText) -> float | None:
        """Return the speaking rate that `text` implies, divided by the median of the run."""
        duration, median_rate = get_duration(self.case), self.statistics.words_per_second
        return len(text) / duration / median_rate if duration and median_rate else None

    def _is_reference_too_fast(self) -> bool:
        return (self._compute_relative_rate(self.reference) or 0) >= _MAX_FLUENT_RATE

    def _is_fluent(self) -> bool:
        """Return whether confidence, rate, language and repetition are those of a normal output."""
        rate = self._compute_relative_rate(self.hypothesis)
        coverage = self.statistics.compute_trigram_coverage(self.hypothesis)
        words = self.hypothesis.words
        word_trigrams = list(zip(words, words[1:], words[2:], strict=False))
        return (
            not self.has_low_confidence()
            and (rate is None or _MIN_FLUENT_RATE <= rate <= _MAX_FLUENT_RATE)
            and (coverage is None or coverage >= MIN_TRIGRAM_COVERAGE)
            and len(set(word_trigrams)) >= _MIN_DISTINCT_TRIGRAM_FRACTION * len(word_trigrams)
        )


def quote_excerpt(text: str) -> str:
    return f'"{truncate_text(" ".join(text[:400].split()), 80)}"'
