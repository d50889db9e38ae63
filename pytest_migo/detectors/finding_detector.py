"""Runs the taboo, hallucination and keyword detectors on one aligned case."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from operator import attrgetter

from pytest_migo.alignment.aligner import Alignment
from pytest_migo.alignment.scorer import Scorer
from pytest_migo.core.languages import is_english
from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.detectors.finding import Finding, FindingKind, KeywordCount
from pytest_migo.detectors.hallucinations import find_hallucinations
from pytest_migo.detectors.keywords import build_keyword_matcher, count_keywords
from pytest_migo.detectors.lexicon_languages import (
    filter_lexicon,
    is_language_covered,
    is_latin_text,
)
from pytest_migo.detectors.phrases import PhraseMatcher
from pytest_migo.detectors.raw_text import RawText
from pytest_migo.detectors.taboo import TabooScanner
from pytest_migo.plan.plan import Lexicon, Rules

# The maximum distance between the texts of consecutive segments in a transcript's text.
_MAX_SEGMENT_GAP_CHARACTERS = 200


class FindingDetector:
    """Runs the detectors for one plan. `plan_languages` are the languages of all of its cases."""

    def __init__(
        self, rules: Rules, scorer: Scorer, plan_languages: Iterable[str | None] = ()
    ) -> None:
        self._rules = rules
        self._scorer = scorer
        self._plan_languages = frozenset(plan_languages)
        self._taboo_coverage: dict[str | None, bool] = {}
        self._scanners: dict[Lexicon, TabooScanner] = {}
        self._matchers: dict[str | None, tuple[TabooScanner, PhraseMatcher[str]]] = {}

    def can_detect_taboo(self, language: str | None, reference: str) -> bool:
        if is_english(language) and not is_latin_text(reference):
            return False
        if language not in self._taboo_coverage:
            self._taboo_coverage[language] = is_language_covered(
                self._rules.lexicon, language, self._plan_languages
            )
        return self._taboo_coverage[language]

    def analyze_case(
        self, *, reference: str, transcript: Transcript, alignment: Alignment, language: str | None
    ) -> tuple[tuple[Finding, ...], dict[str, KeywordCount]]:
        """Return the findings, sorted by hypothesis offset, and the keyword counts."""
        if language not in self._matchers:
            self._matchers[language] = self._build_matchers(language)
        scanner, keyword_matcher = self._matchers[language]
        keyword_counts = (
            count_keywords(keyword_matcher, alignment) if keyword_matcher.labels else {}
        )
        hypothesis = RawText(transcript.text)
        taboo_findings = scanner.find_unspoken_words(
            reference=reference, hypothesis=hypothesis, edits=alignment.edits
        )
        hallucinations = find_hallucinations(
            reference=reference,
            hypothesis=hypothesis,
            alignment=alignment,
            normalize=partial(self._scorer.normalize_words, language=language),
        )
        if not taboo_findings and not hallucinations:
            return (), keyword_counts
        findings = hallucinations + _deduplicate_looped_words(taboo_findings, hallucinations)
        findings.sort(key=attrgetter("start_offset"))
        return _add_segment_details(findings, transcript), keyword_counts

    def _build_matchers(self, language: str | None) -> tuple[TabooScanner, PhraseMatcher[str]]:
        lexicon = filter_lexicon(self._rules.lexicon, language)
        if lexicon not in self._scanners:
            self._scanners[lexicon] = TabooScanner(lexicon)
        return self._scanners[lexicon], build_keyword_matcher(self._rules, self._scorer, language)


def _deduplicate_looped_words(
    taboo_findings: list[Finding], hallucinations: list[Finding]
) -> list[Finding]:
    """Return `taboo_findings` with one occurrence per word and loop: a loop is a single error."""
    loop_spans = [
        finding.span
        for finding in hallucinations
        if finding.kind is FindingKind.LOOP and finding.span
    ]
    loop_starts = [start for start, _ in loop_spans]
    unique_findings: dict[object, Finding] = {}
    for finding in taboo_findings:
        index = bisect_right(loop_starts, finding.start_offset) - 1
        is_in_loop = index >= 0 and finding.start_offset < loop_spans[index][1]
        key = (index, finding.text.casefold()) if is_in_loop else finding.span
        unique_findings.setdefault(key, finding)
    return list(unique_findings.values())


def _add_segment_details(findings: list[Finding], transcript: Transcript) -> tuple[Finding, ...]:
    """Return `findings` with the time and confidence of the `transcript` segment of each."""
    offsets, segments = _locate_segments(transcript)

    def annotate_finding(finding: Finding) -> Finding:
        offset = finding.start_offset
        index = bisect_right(offsets, offset) - 1
        is_in_segment = index >= 0 and offset < offsets[index] + len(segments[index].text.strip())
        if finding.kind is FindingKind.DROPPED:
            # Dropped speech starts where the preceding words end.
            if index < 0 or offset == 0:
                return replace(finding, time=0.0) if segments else finding
            segment = segments[index]
            return replace(finding, time=segment.start if is_in_segment else segment.end)
        if not is_in_segment:
            return replace(finding, confidence=transcript.confidence)
        segment = segments[index]
        confidence = transcript.confidence if segment.confidence is None else segment.confidence
        return replace(finding, time=segment.start, confidence=confidence)

    return tuple(map(annotate_finding, findings))


def _locate_segments(transcript: Transcript) -> tuple[list[int], list[Segment]]:
    """Return the offsets in `transcript.text`, and the segments whose text occurs at them."""
    offsets, segments = [], []
    search_start = 0
    for segment in transcript.segments:
        text = segment.text.strip()
        search_end = search_start + len(text) + _MAX_SEGMENT_GAP_CHARACTERS
        offset = transcript.text.find(text, search_start, search_end)
        if text and offset >= 0:
            offsets.append(offset)
            segments.append(segment)
            search_start = offset + len(text)
    return offsets, segments
