"""Counts the plan's keywords in the reference and the hypothesis."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

from pytest_migo.alignment.aligner import Alignment
from pytest_migo.alignment.counts import Edit
from pytest_migo.alignment.scorer import Scorer
from pytest_migo.detectors.finding import KeywordCount
from pytest_migo.detectors.phrases import PhraseMatcher
from pytest_migo.plan.plan import Rules

_POSITION_KEY = attrgetter("position")


def build_keyword_matcher(rules: Rules, scorer: Scorer, language: str | None) -> PhraseMatcher[str]:
    """Return a matcher for the normalized keywords, each labelled with its spelling in the plan."""
    phrases = [
        (words, term)
        for term in rules.keywords
        if (words := scorer.normalize_words(term, language))
    ]
    if rules.normalizer == "standard":
        # This normalizer keeps a possessive as one token, which would not match the keyword.
        phrases += [([*words[:-1], f"{words[-1]}'s"], term) for words, term in phrases]
    return PhraseMatcher(phrases)


def count_keywords(matcher: PhraseMatcher[str], alignment: Alignment) -> dict[str, KeywordCount]:
    """Return the counts of each keyword of `matcher` that occurs in either text of `alignment`."""
    counts: dict[str, list[int]] = {}  # the fields of KeywordCount
    for start, end, keyword in _find_occurrences(matcher, alignment.reference_words):
        count = counts.setdefault(keyword, [0, 0, 0])
        count[0] += 1
        count[2] += _is_recognized(start, end, alignment.edits)
    for _, _, keyword in _find_occurrences(matcher, alignment.hypothesis_words):
        counts.setdefault(keyword, [0, 0, 0])[1] += 1
    return {
        # The scorer can accept an equivalent spelling that the matcher does not count.
        keyword: KeywordCount(reference_count, max(hypothesis_count, hit_count), hit_count)
        for keyword, (reference_count, hypothesis_count, hit_count) in counts.items()
    }


def _is_recognized(start: int, end: int, edits: Sequence[Edit]) -> bool:
    """Whether the reference words `start:end` are all correct, with no insertion between them."""
    for index in range(bisect_left(edits, start, key=_POSITION_KEY), len(edits)):
        edit = edits[index]
        if edit.position >= end:
            break
        if edit.kind != "I" or edit.position > start:
            return False
    return True


def _find_occurrences(
    matcher: PhraseMatcher[str], words: list[str]
) -> Iterator[tuple[int, int, str]]:
    """Yield the matches in `words`, except those that overlap an earlier match of their keyword."""
    previous_ends: dict[str, int] = {}
    for start, end, keyword in matcher.find_matches(words):
        if start >= previous_ends.get(keyword, 0):
            previous_ends[keyword] = end
            yield start, end, keyword
