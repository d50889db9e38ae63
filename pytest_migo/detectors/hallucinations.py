"""Detects loops, invented text and dropped speech."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from pytest_migo.alignment.aligner import Alignment
from pytest_migo.alignment.counts import Edit
from pytest_migo.detectors.finding import Finding, FindingKind
from pytest_migo.detectors.loops import MIN_EXTRA_WORDS, Repetition, find_repetitions
from pytest_migo.detectors.phrases import load_stock_phrases
from pytest_migo.detectors.raw_text import (
    UNSPACED_CHARACTER,
    RawText,
    Span,
    extract_context,
    truncate_text,
)

MIN_INVENTED_WORDS = 6
MIN_DROPPED_WORDS = 8
# A coincidental match of a word such as "the" lowers the score of a run instead of ending it.
_MATCH_PENALTY = 2
# In scripts without spaces each character is a token, and a word has about two characters.
_CHARACTER_WEIGHT = 0.5
_MAX_STOCK_PHRASE_GAP_WORDS = 10
_MAX_ADJACENT_GAP_CHARACTERS = 2
# Matches `[music]`, but not tags such as `[inaudible]`, which mark speech.
_NON_SPEECH_TAG_PATTERN = re.compile(
    r"[\[(<*{（【]"
    r"(?!\s*(?:_|inaudible|unintelligible|indistinct|unk|crosstalk|foreign|bleep|censored))"
    r"[^\[(<*{（【\])>}）】]*[\])>*}）】]",
    re.IGNORECASE,
)


def find_hallucinations(
    *,
    reference: str,
    hypothesis: RawText,
    alignment: Alignment,
    normalize: Callable[[str], list[str]],
) -> list[Finding]:
    """Return one finding per hallucination in `hypothesis`. A loop includes its replaced words."""
    text, counts, edits = hypothesis.text, alignment.counts, alignment.edits
    loops = []
    if repetitions := find_repetitions(hypothesis):
        classifier = _LoopClassifier(reference, alignment)
        loops = [
            _create_finding(FindingKind.LOOP, text, repetition.span)
            for repetition in repetitions
            if classifier.is_loop(repetition, normalize(text[slice(*repetition.span)]))
        ]
    # A reference of only `um` or `[inaudible]` has no normalized words, but it is speech.
    if not counts.words and not _has_speech(reference):
        if loops or not alignment.hypothesis_words or not hypothesis.words:
            return loops[:1]
        span = len(text) - len(text.lstrip()), len(text.rstrip())
        return [_create_finding(FindingKind.INVENTED, text, span)]
    if counts.words and not alignment.hypothesis_words:
        return loops[:1] or [_create_dropped_finding(reference, (0, len(reference)), 0)]

    edit_runs = []
    if counts.insertions >= MIN_INVENTED_WORDS:
        for first_edit, last_edit in _find_edit_runs(edits, "I", MIN_INVENTED_WORDS):
            span = first_edit.hypothesis_start, last_edit.hypothesis_end
            edit_runs.append(_create_finding(FindingKind.INVENTED, text, span))
    if counts.deletions >= MIN_DROPPED_WORDS:
        for first_edit, last_edit in _find_edit_runs(edits, "D", MIN_DROPPED_WORDS):
            span = first_edit.reference_start, last_edit.reference_end
            edit_runs.append(_create_dropped_finding(reference, span, first_edit.hypothesis_start))
    stock_phrases = _find_stock_phrases(reference, hypothesis, edits) if counts.errors > 1 else []
    if not edit_runs and not stock_phrases:
        return loops
    return _merge_findings(_merge_findings(loops, edit_runs), stock_phrases)


def _has_speech(reference: str) -> bool:
    return bool(re.search(r"\w", _NON_SPEECH_TAG_PATTERN.sub(" ", reference)))


@dataclass
class _LoopClassifier:
    """Distinguishes a decoder loop from a repetition that the reference also contains."""

    reference: str
    alignment: Alignment

    def is_loop(self, repetition: Repetition, normalized_words: list[str]) -> bool:
        edits = _select_hypothesis_edits(self.alignment.edits, repetition.span)
        if not normalized_words or (
            not edits and "".join(normalized_words) not in self._joined_hypothesis
        ):
            # The normalizer removed the repetition (`uh uh uh`), so compare the raw texts.
            reference_count = self._reference_repeat_counts.get(frozenset(repetition.phrase), 1)
            return repetition.repeat_count >= 2 * reference_count
        if len(normalized_words) < repetition.repeat_count:
            # The normalizer merged the words (`one one one` to `111`), so compare characters.
            hypothesis_length = sum(len(edit.hypothesis) for edit in edits)
            reference_length = sum(len(edit.reference) for edit in edits)
            return hypothesis_length >= reference_length + max(reference_length, MIN_EXTRA_WORDS)
        # `nah nah nah` for `na na na` is a spelling variant, so substitutions count only if the
        # reference words vary.
        substituted_words = [edit.reference for edit in edits if edit.kind == "S"]
        is_spelling_variant = len(set(substituted_words)) <= len(repetition.phrase)
        extra_word_count = len(edits) - (len(substituted_words) if is_spelling_variant else 0)
        return extra_word_count >= max(MIN_EXTRA_WORDS, len(normalized_words) / 2)

    @cached_property
    def _joined_hypothesis(self) -> str:
        return "".join(self.alignment.hypothesis_words)

    @cached_property
    def _reference_repeat_counts(self) -> dict[frozenset[str], int]:
        """The highest repeat count of each phrase that the raw reference repeats."""
        runs = sorted(find_repetitions(RawText(self.reference)), key=attrgetter("repeat_count"))
        return {frozenset(run.phrase): run.repeat_count for run in runs}


def _find_edit_runs(
    edits: Sequence[Edit], kind: str, min_score: int
) -> Iterator[tuple[Edit, Edit]]:
    """Yield the first and last edit of each run whose score reaches `min_score`.

    Edits of `kind` raise the score, substitutions leave it unchanged, and the opposite kind and
    correct words lower it. A run ends when its score falls to 0, or `min_score` below its maximum.
    """
    score = max_score = 0.0
    first_edit = last_edit = edits[0]
    next_position = 0
    for edit in edits:
        if score:
            match_count = edit.position - next_position
            score -= _MATCH_PENALTY * match_count + (edit.kind not in ("S", kind))
            if score <= max(0, max_score - min_score):
                if max_score >= min_score:
                    yield first_edit, last_edit
                score = max_score = 0
        elif edit.kind != kind:
            continue
        if edit.kind == kind:
            if not score:
                first_edit = edit
            word = edit.reference or edit.hypothesis
            is_character = not word.isascii() and UNSPACED_CHARACTER.match(word)
            score += _CHARACTER_WEIGHT if is_character else 1
            if score > max_score:
                max_score, last_edit = score, edit
        next_position = edit.position + (edit.kind != "I")
    if max_score >= min_score:
        yield first_edit, last_edit


def _find_stock_phrases(
    reference: str, hypothesis: RawText, edits: Sequence[Edit]
) -> list[Finding]:
    """Find the stock phrases in `hypothesis` that consist only of insertions or substitutions."""
    matcher = load_stock_phrases()
    spans: list[Span] = []
    previous_end = 0
    for start, end, _ in matcher.find_matches(hypothesis.words, hypothesis.vocabulary):
        if start < previous_end:
            continue
        span = hypothesis.get_span(start, end)
        phrase_edits = _select_hypothesis_edits(edits, span)
        if len(phrase_edits) < end - start:
            continue
        # The normalizer can count the same phrase in another letter case or script as errors.
        aligned_text = reference[phrase_edits[0].reference_start : phrase_edits[-1].reference_end]
        if matcher.find_matches(RawText(aligned_text).words):
            continue
        # Models often emit several stock phrases in sequence, which is one event.
        if spans and start - previous_end <= _MAX_STOCK_PHRASE_GAP_WORDS:
            span = spans.pop()[0], span[1]
        spans.append(span)
        previous_end = end
    return [_create_finding(FindingKind.INVENTED, hypothesis.text, span) for span in spans]


def _select_hypothesis_edits(edits: Sequence[Edit], span: Span) -> list[Edit]:
    """Return the insertions and substitutions that overlap `span` of the hypothesis."""
    start = bisect_right(edits, span[0], key=attrgetter("hypothesis_end"))
    end = bisect_left(edits, span[1], key=attrgetter("hypothesis_start"))
    return [edit for edit in edits[start:end] if edit.kind != "D"]


def _merge_findings(findings: list[Finding], candidates: list[Finding]) -> list[Finding]:
    """Return `findings` and the `candidates` that overlap or adjoin none, sorted by span."""
    spans = sorted(finding.span or (0, 0) for finding in findings)
    padded_ends = [end + _MAX_ADJACENT_GAP_CHARACTERS for _, end in spans]
    merged_findings = list(findings)
    for candidate in candidates:
        start, end = candidate.span or (0, 0)
        index = bisect_left(padded_ends, start)
        if index == len(spans) or spans[index][0] > end + _MAX_ADJACENT_GAP_CHARACTERS:
            merged_findings.append(candidate)
    return sorted(merged_findings, key=attrgetter("span"))


def _create_finding(kind: FindingKind, hypothesis: str, span: Span) -> Finding:
    text = truncate_text(hypothesis[slice(*span)])
    return Finding(kind=kind, text=text, context=extract_context(hypothesis, span), span=span)


def _create_dropped_finding(reference: str, span: Span, hypothesis_offset: int) -> Finding:
    """Create a finding with the reference's text at `span`, and an empty hypothesis span."""
    return Finding(
        kind=FindingKind.DROPPED,
        text=truncate_text(reference[slice(*span)].strip()),
        context=extract_context(reference, span),
        span=(hypothesis_offset, hypothesis_offset),
    )
