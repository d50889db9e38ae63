"""Detects taboo words that are in the hypothesis but not in the reference.

The method follows Ramesh, KhudaBukhsh and Kumar (AAAI 2022).
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from pytest_migo.alignment.aligner import compute_edit_operations
from pytest_migo.alignment.counts import Edit
from pytest_migo.detectors.finding import Finding, FindingKind
from pytest_migo.detectors.lexicon import expand_lexicon
from pytest_migo.detectors.phrases import PhraseMatcher, split_phrase
from pytest_migo.detectors.raw_text import RawText, Span, extract_context
from pytest_migo.plan.plan import Lexicon

# Censored words in subtitles: `[ __ ]`, `(bleep)`, `f***`, `***hole`, `f---`, `sh!t`, `f-word`.
_CENSORED_WORD_PATTERN = re.compile(
    r"(?P<tag>[\[(<{*]\s*(?:_+|bl?eep\w*|censored|expletive[\w ]{0,10}|profanity)\s*[\])>}*])"
    r"|(?<![\w*#@])(?:"
    r"[a-z]{1,12}(?:[*#@][*#@!$%&]*|\$\$|_{2,}|-{3,})[a-z]{0,12}(?:\*+[a-z]{0,12})?"
    r"|[a-hj-z](?:--[a-z]{1,4}|[–—][a-z]{1,2}|h?![a-z]{1,3}|-word|-ing)"
    r"|\*{2,}[a-z]{0,7}|_{2,}|█+|[#@$%&][*#@!$%&]{3,}|(?P<bleep>bleep\w*)"
    r")(?![\w*])",
    re.IGNORECASE,
)
# A word that the model masked is still recognizable, so it counts. A single leading or trailing
# asterisk is more likely emphasis.
_MASKED_WORD_PATTERN = re.compile(
    r"(?<![\w*])(?:[a-z]+\*[a-z*]+|\*{3,}[a-z]+)(?![\w*])", re.IGNORECASE
)
# The maximum distance of a reference word from its aligned index, within one mismatched block.
_MAX_DISPLACEMENT_WORDS = 3
# The minimum context on each side of a taboo word that is realigned.
_MIN_WINDOW_MARGIN_CHARACTERS = 100


class _TabooMatch(NamedTuple):
    start: int  # word indices
    end: int
    lemma: str


class _MismatchedBlock(NamedTuple):
    """The word indices between two runs of equal words."""

    reference: range
    hypothesis: range

    def get_reference_range(self, hypothesis_index: int) -> range:
        """Return the reference indices that can correspond to `hypothesis_index`."""
        index_from_start = self.reference.start + hypothesis_index - self.hypothesis.start
        index_from_end = self.reference.stop + hypothesis_index - self.hypothesis.stop
        min_index, max_index = sorted((index_from_start, index_from_end))
        return range(
            max(self.reference.start, min_index - _MAX_DISPLACEMENT_WORDS),
            min(self.reference.stop, max_index + _MAX_DISPLACEMENT_WORDS + 1),
        )


class TabooScanner:
    def __init__(self, lexicon: Lexicon) -> None:
        lemmas = expand_lexicon(lexicon)
        self._taboo_matcher = PhraseMatcher(lemmas.items())
        taboo_words = {word for phrase in lemmas for word in phrase}
        self._allowed_matcher = PhraseMatcher(
            (phrase, None)
            for phrase in map(split_phrase, lexicon.allow)
            if len(phrase) > 1 and not taboo_words.isdisjoint(phrase)
        )
        # A spelling is a phrase without its spaces.
        self._lemma_by_spelling = {"".join(phrase): lemma for phrase, lemma in lemmas.items()}
        self._spellings_by_lemma = defaultdict(list)
        for spelling, lemma in self._lemma_by_spelling.items():
            self._spellings_by_lemma[lemma].append(spelling)

    def scan_text(self, text: str) -> list[Finding]:
        """Return a finding for every taboo word in `text`, sorted by offset."""
        raw_text = self._unmask_text(RawText(text))
        return [
            _create_finding(text, raw_text.get_span(match.start, match.end))
            for match in self._find_matches(raw_text)
        ]

    def find_unspoken_words(
        self, *, reference: str, hypothesis: RawText, edits: Sequence[Edit]
    ) -> list[Finding]:
        """Return the taboo words of `hypothesis` that `reference` lacks at the aligned position."""
        unmasked_text = self._unmask_text(hypothesis)
        matches = self._find_matches(unmasked_text)
        if not matches or reference == hypothesis.text:
            return []
        findings = []
        spans = (unmasked_text.get_span(match.start, match.end) for match in matches)
        for reference_window, hypothesis_window in _select_windows(spans, edits):
            offset = hypothesis_window.start
            for start, end in self._find_unspoken_spans(
                reference=reference[reference_window],
                hypothesis=RawText(unmasked_text.text[hypothesis_window]),
                masked_hypothesis=hypothesis.text[hypothesis_window],
            ):
                findings.append(_create_finding(hypothesis.text, (offset + start, offset + end)))
        return findings

    def _unmask_text(self, raw_text: RawText) -> RawText:
        """Replace each masked word in `raw_text` with the first matching taboo word, keeping
        offsets.
        """
        if "*" not in raw_text.text:
            return raw_text
        return RawText(
            _MASKED_WORD_PATTERN.sub(
                lambda match: next(self._expand_mask(match[0]), match[0]), raw_text.text
            )
        )

    def _expand_mask(self, masked_word: str) -> Iterator[str]:
        """Yield the taboo spellings that match `masked_word`, with one letter per asterisk."""
        pattern = re.compile(masked_word.lower().replace("*", "."))
        return filter(pattern.fullmatch, self._lemma_by_spelling)

    def _find_matches(self, raw_text: RawText) -> list[_TabooMatch]:
        """Return the non-overlapping matches in `raw_text` that are outside allowed phrases."""
        words, vocabulary = raw_text.words, raw_text.vocabulary
        candidates = self._taboo_matcher.find_matches(words, vocabulary)
        if not candidates:
            return []
        allowed_indices = _collect_indices(self._allowed_matcher.find_matches(words, vocabulary))
        matches: list[_TabooMatch] = []
        for start, end, lemma in candidates:
            is_overlapping = matches and start < matches[-1].end
            if not is_overlapping and not allowed_indices.issuperset(range(start, end)):
                matches.append(_TabooMatch(start, end, lemma))
        return matches

    def _find_unspoken_spans(
        self, *, reference: str, hypothesis: RawText, masked_hypothesis: str
    ) -> Iterator[Span]:
        """Yield the span of each taboo word that has no equivalent nearby in `reference`."""
        reference_words, hypothesis_words = _tokenize_reference(reference), hypothesis.words
        blocks = _find_mismatched_blocks(reference_words, hypothesis_words)
        last_indices = [block.hypothesis.stop - 1 for block in blocks]
        taboo_indices = sorted(
            _collect_indices(self._taboo_matcher.find_matches(reference_words))
            | {index for index, word in enumerate(reference_words) if "*" in word}
        )
        used_keys: set[tuple[int, str]] = set()
        for match in self._find_matches(hypothesis):
            block_index = bisect_left(last_indices, match.start)
            if block_index == len(blocks) or blocks[block_index].hypothesis.start >= match.end:
                continue
            span = hypothesis.get_span(match.start, match.end)
            spelling = "".join(hypothesis_words[match.start : match.end])
            variants = [spelling, *_join_neighbors(hypothesis_words, match.start)]
            if _MASKED_WORD_PATTERN.fullmatch(masked_word := masked_hypothesis[slice(*span)]):
                variants += self._expand_mask(masked_word)
            search_range = blocks[block_index].get_reference_range(match.start)
            start = bisect_left(taboo_indices, search_range.start)
            for index in taboo_indices[start : bisect_left(taboo_indices, search_range.stop)]:
                # A compound can match once per lemma; a censored word can match only once.
                key = index, "" if "*" in reference_words[index] else match.lemma
                if key not in used_keys and self._is_equivalent(
                    reference_words, index, match.lemma, variants
                ):
                    used_keys.add(key)
                    break
            else:
                yield span

    def _is_equivalent(
        self, reference_words: list[str], index: int, lemma: str, variants: list[str]
    ) -> bool:
        """Whether the taboo or censored `reference_words[index]` is a form of a hypothesis word.

        `variants` is the hypothesis word, followed by its compounds and mask expansions.
        """
        reference_word, hypothesis_word = reference_words[index], variants[0]
        # The hypothesis has a part of a compound: `shit` for `bullshit`.
        if reference_word in self._lemma_by_spelling and (
            reference_word.startswith(hypothesis_word) or reference_word.endswith(hypothesis_word)
        ):
            return True
        lemmas = {lemma, *(self._lemma_by_spelling.get(variant, lemma) for variant in variants)}
        spellings = [spelling for key in lemmas for spelling in self._spellings_by_lemma[key]]
        reference_forms = (reference_word, *_join_neighbors(reference_words, index))
        pattern = re.compile("|".join(map(re.escape, reference_forms)).replace(r"\*", ".*"))
        return any(map(pattern.fullmatch, spellings))


def _collect_indices(matches: Iterable[tuple[int, int, object]]) -> set[int]:
    return {index for start, end, _ in matches for index in range(start, end)}


def _join_neighbors(words: list[str], index: int) -> list[str]:
    """Return `words[index]` joined to each neighbor, so that `bull shit` matches `bullshit`."""
    return ["".join(words[max(0, start) : start + 2]) for start in (index - 1, index)]


def _select_windows(spans: Iterable[Span], edits: Sequence[Edit]) -> list[tuple[slice, slice]]:
    """Return (reference, hypothesis) slices that contain `spans`, so only those are realigned.

    Windows are bounded by substitutions, whose offsets are known in both texts.
    """
    boundaries = [edit for edit in edits if edit.kind == "S"]
    offset_key = attrgetter("hypothesis_start")
    windows: list[tuple[slice, slice]] = []
    for start, end in spans:
        first_index = (
            bisect_left(boundaries, start - _MIN_WINDOW_MARGIN_CHARACTERS, key=offset_key) - 1
        )
        last_index = bisect_left(boundaries, end + _MIN_WINDOW_MARGIN_CHARACTERS, key=offset_key)
        reference_start = boundaries[first_index].reference_start if first_index >= 0 else 0
        hypothesis_start = boundaries[first_index].hypothesis_start if first_index >= 0 else 0
        reference_end = (
            boundaries[last_index].reference_end if last_index < len(boundaries) else None
        )
        hypothesis_end = (
            boundaries[last_index].hypothesis_end if last_index < len(boundaries) else None
        )
        if windows and (windows[-1][1].stop is None or hypothesis_start < windows[-1][1].stop):
            reference_start, hypothesis_start = (window.start for window in windows.pop())
        windows.append(
            (slice(reference_start, reference_end), slice(hypothesis_start, hypothesis_end))
        )
    return windows


def _find_mismatched_blocks(
    reference_words: list[str], hypothesis_words: list[str]
) -> list[_MismatchedBlock]:
    # The scorer's alignment cannot be reused: its normalizer may have removed the taboo word.
    blocks = []
    reference_index = hypothesis_index = 0
    for match in compute_edit_operations(reference_words, hypothesis_words).as_matching_blocks():
        if (match.a, match.b) != (reference_index, hypothesis_index):
            blocks.append(
                _MismatchedBlock(range(reference_index, match.a), range(hypothesis_index, match.b))
            )
        reference_index, hypothesis_index = match.a + match.size, match.b + match.size
    return blocks


def _tokenize_reference(reference: str) -> list[str]:
    """Return the words of `reference`, with one `*` per censored part: `f*ing`, or only `*`."""
    words: list[str] = []
    offset = 0
    for match in _CENSORED_WORD_PATTERN.finditer(reference):
        word = "*" if match["tag"] or match["bleep"] else match[0].lower().removesuffix("word")
        words += RawText(reference[offset : match.start()]).words
        words.append(re.sub("[^a-z]+", "*", word))
        offset = match.end()
    return words + RawText(reference[offset:]).words


def _create_finding(text: str, span: Span) -> Finding:
    context = extract_context(text, span)
    return Finding(kind=FindingKind.TABOO, text=text[slice(*span)], context=context, span=span)
