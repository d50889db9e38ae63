"""Detects references that are not transcripts: keyword lists, descriptions and other languages."""

import re
import unicodedata
from collections import Counter

from pytest_migo.detectors.phrases import load_word_list
from pytest_migo.diagnostics.reference_audit.model_runs import (
    LanguageStatistics,
    get_duration,
    get_language,
)
from pytest_migo.diagnostics.reference_audit.tokenized_text import TokenizedText
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.normalization.tables import parse_word_set

# Text in the same language as the other references rarely has a lower trigram coverage.
MIN_TRIGRAM_COVERAGE = 0.62

_MIN_REFERENCE_WORDS = 3
_MIN_LIST_TERMS = 4
_MIN_CAPTION_WORDS = 5
_MAX_SCRIPT_SAMPLE_LETTERS = 500
# Most speech contains one of these words, and a scene caption contains none.
_CONVERSATIONAL_WORDS = parse_word_set(
    "i me you your we us he him she they them was were had did said not t"
)
_LIST_SEPARATOR = re.compile(r"[,;|#/、，]")


def describe_anomaly(
    case: CaseResult,
    reference: TokenizedText,
    hypothesis: TokenizedText,
    statistics: LanguageStatistics,
) -> str | None:
    """Return the evidence that `reference` is a keyword list or in another language, or None."""
    if len(reference) < _MIN_REFERENCE_WORDS:
        return None
    script = _detect_script(reference)
    if script != _detect_script(hypothesis):
        return f"Another language: the reference is in {script.title()} script."
    if evidence := describe_keyword_list(case, reference, statistics):
        return evidence
    reference_fraction = statistics.compute_common_word_fraction(reference)
    coverage = statistics.compute_trigram_coverage(reference)
    if coverage is not None and coverage < MIN_TRIGRAM_COVERAGE and reference_fraction < 0.2:
        return (
            f"Another language: {1 - coverage:.0%} of its letter sequences occur in no other "
            "reference."
        )
    hypothesis_fraction = statistics.compute_common_word_fraction(hypothesis)
    if len(reference) >= 8 and reference_fraction < 0.1 and hypothesis_fraction >= 0.25:
        return (
            f"Keyword stuffing or another language: {reference_fraction:.0%} of its words are "
            f"everyday ones, against {hypothesis_fraction:.0%} of those heard."
        )
    return None


def describe_keyword_list(
    case: CaseResult, reference: TokenizedText, statistics: LanguageStatistics
) -> str | None:
    """Return the evidence that `reference` is a delimited list of keywords, or None."""
    term_count = len(_LIST_SEPARATOR.findall(case.reference_text)) + 1
    if (
        term_count >= max(_MIN_LIST_TERMS, len(reference) / 3)
        and statistics.compute_common_word_fraction(reference) < 0.25
    ):
        return f"Keyword stuffing: the reference is a list of {term_count:,} terms."
    return None


def is_description(
    case: CaseResult, reference: TokenizedText, statistics: LanguageStatistics
) -> bool:
    """Return whether `reference` describes a recording, or is far too short for its duration."""
    duration, speaking_rate = get_duration(case) or 0, statistics.words_per_second
    if duration >= 60 and speaking_rate and len(reference) < 0.1 * speaking_rate * duration:
        return True
    # Noise causes hallucinations, whereas an empty hypothesis is as likely a model failure.
    if (
        get_language(case) in ("en", "")
        and case.hypothesis_text.strip()
        and len(reference) >= _MIN_CAPTION_WORDS
        and _CONVERSATIONAL_WORDS.isdisjoint(reference.words)
    ):
        return True
    terms = set(load_word_list("descriptions"))
    matches = [word for word in reference.words if word in terms or word.removesuffix("s") in terms]
    return len(set(matches)) >= 1 + (len(reference) > 8) and len(matches) >= 0.1 * len(reference)


def _detect_script(text: TokenizedText) -> str:
    script_counts = Counter(
        unicodedata.name(letter, "").partition(" ")[0]
        for letter in text.letters[:_MAX_SCRIPT_SAMPLE_LETTERS]
        if letter.isalpha()
    )
    script = script_counts.most_common(1)[0][0] if script_counts else "LATIN"
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script
