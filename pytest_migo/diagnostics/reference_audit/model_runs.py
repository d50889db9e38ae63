"""Indexes each model's cases, and estimates the model's reliability in each language."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from pytest_migo.core.languages import get_primary_language
from pytest_migo.detectors.raw_text import RawText
from pytest_migo.diagnostics.reference_audit.tokenized_text import TokenizedText
from pytest_migo.metrics.case_result import CaseResult

ReferenceKey = tuple[str, str]  # category and id, which all conditions of a case share

# A difference in word count is significant if it reaches both limits.
MIN_EXTRA_WORDS = 4
MIN_EXTRA_FRACTION = 0.15

_MAX_MATCHING_WER = 0.35
_MIN_RELIABLE_MATCH_RATE = 0.5
_MAX_SAMPLE_WORDS = 40_000
_COMMON_WORD_COUNT = 40
_MIN_TRIGRAM_COUNT = 1000
_MIN_DUPLICATE_SAMPLE_SIZE = 5
_DUPLICATE_FRACTION_THRESHOLD = 0.8


def is_matching_case(case: CaseResult) -> bool:
    """Return whether the hypothesis confirms the reference. Reads only counts, for speed."""
    counts = case.counts
    extra_word_count = counts.insertions - counts.deletions
    return counts.errors <= _MAX_MATCHING_WER * counts.words and (
        extra_word_count < MIN_EXTRA_WORDS or extra_word_count < MIN_EXTRA_FRACTION * counts.words
    )


def get_language(case: CaseResult) -> str:
    return get_primary_language(case.language or case.detected_language or "")


def get_duration(case: CaseResult) -> float | None:
    return case.audio.decoded_seconds or case.audio.duration


def get_confidence(case: CaseResult) -> float | None:
    return case.hypothesis.confidence if case.hypothesis else None


class ModelRun:
    """One model's scored cases without a condition. Statistics are computed lazily."""

    def __init__(self, cases: Sequence[CaseResult]) -> None:
        self.cases = [case for case in cases if case.status == "scored" and not case.condition]
        self.indices = {(case.category, case.id): index for index, case in enumerate(self.cases)}

    def get_statistics(self, language: str) -> "LanguageStatistics":
        return self._statistics_by_language[language]

    def list_neighbors(self, case: CaseResult, radius: int) -> list[CaseResult]:
        index = self.indices[case.category, case.id]
        window = self.cases[max(0, index - radius) : index + radius + 1]
        return [neighbor for neighbor in window if neighbor is not case]

    def is_duplicate_run(self, other: "ModelRun") -> bool:
        """Return whether both runs make the same minor errors, and so are not independent."""
        is_equal = [
            text == other._inexact_hypotheses.get(key)
            for key, text in self._inexact_hypotheses.items()
        ]
        return (
            len(is_equal) >= _MIN_DUPLICATE_SAMPLE_SIZE
            and statistics.fmean(is_equal) > _DUPLICATE_FRACTION_THRESHOLD
        )

    @cached_property
    def _inexact_hypotheses(self) -> dict[ReferenceKey, str]:
        return {
            (case.category, case.id): case.hypothesis_text
            for case in self.cases
            if case.counts.errors and is_matching_case(case)
        }

    @cached_property
    def _statistics_by_language(self) -> dict[str, "LanguageStatistics"]:
        cases_by_tag = defaultdict(list)
        for case in self.cases:
            cases_by_tag[case.language or case.detected_language].append(case)
        cases_by_language: dict[str, list[CaseResult]] = defaultdict(list)
        for cases in cases_by_tag.values():
            cases_by_language[get_language(cases[0])] += cases
        return {
            language: LanguageStatistics(cases) for language, cases in cases_by_language.items()
        }


class LanguageStatistics:
    """One model's match rate in one language, and statistics of the matching cases."""

    def __init__(self, cases: Sequence[CaseResult]) -> None:
        self.case_count = sum(case.counts.words > 0 for case in cases)
        self._matching_cases = [
            case for case in cases if case.counts.words and is_matching_case(case)
        ]
        # The denominator excludes the case under audit.
        self.match_rate = len(self._matching_cases) / max(self.case_count - 1, 1)
        self.is_reliable = self.match_rate >= _MIN_RELIABLE_MATCH_RATE

    @cached_property
    def words_per_second(self) -> float | None:
        """The median speaking rate, or None if no case has a duration."""
        rates = [
            case.counts.words / duration
            for case in self._matching_cases
            if (duration := get_duration(case))
        ]
        return statistics.median(rates) if rates else None

    @cached_property
    def min_confidence(self) -> float | None:
        """The 2nd percentile of the matching cases' confidence, minus a margin of 0.1."""
        confidences = sorted(
            value for value in map(get_confidence, self._matching_cases) if value is not None
        )
        return confidences[len(confidences) // 50] - 0.1 if confidences else None

    def compute_common_word_fraction(self, text: TokenizedText) -> float:
        """Return the fraction of high-frequency words, which is low in a keyword list."""
        return _compute_coverage(text.words, self._common_words)

    def compute_trigram_coverage(self, text: TokenizedText) -> float | None:
        """Return the fraction of the letter trigrams of `text` that occur in matching references.

        Returns None if the references have too few distinct trigrams.
        """
        if len(self._trigrams) < _MIN_TRIGRAM_COUNT:
            return None
        return _compute_coverage(list(_iter_trigrams(text.words)), self._trigrams)

    @cached_property
    def _word_counts(self) -> Counter[str]:
        stride = sum(case.counts.words for case in self._matching_cases) // _MAX_SAMPLE_WORDS + 1
        sample = " ".join(case.normalized_reference for case in self._matching_cases[::stride])
        return Counter(RawText(sample).words)

    @cached_property
    def _common_words(self) -> set[str]:
        return {word for word, _ in self._word_counts.most_common(_COMMON_WORD_COUNT)}

    @cached_property
    def _trigrams(self) -> set[str]:
        return set(_iter_trigrams(self._word_counts))


def _iter_trigrams(words: Iterable[str]) -> Iterator[str]:
    return (f" {word} "[start : start + 3] for word in words for start in range(len(word)))


def _compute_coverage(tokens: Sequence[str], vocabulary: set[str]) -> float:
    return sum(token in vocabulary for token in tokens) / max(len(tokens), 1)
