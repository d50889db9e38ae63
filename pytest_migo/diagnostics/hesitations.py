"""Finds confusions between hesitations ("uh") and backchannels ("uh-huh").

The two are acoustically similar but have opposite functions: a hesitation keeps the speaker's turn,
and a backchannel declines a turn. Normalizers remove either or both, so fillers (tokens of either
class) are matched in the raw texts by their adjacent words.
"""

import re
from collections.abc import Iterator

from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.normalization.hesitations import get_hesitation_pattern

_BACKCHANNEL = r"(?:uh|um|m+)[- ]?(?:huh|hum|hm+)"
_FILLER = re.compile(rf"\b(?:(?P<backchannel>{_BACKCHANNEL})|{get_hesitation_pattern('en')})\b")
_BACKCHANNEL_SUFFIX = re.compile(r"h(?:uh|um|m+)\b")  # the literal prefix makes the search fast
_WORD = re.compile(r"\w+")

_CONTEXT_CHARACTERS = 60
_MAX_DRIFT_CHARACTERS = 3000  # between corresponding offsets in the two texts


def iter_filler_confusions(case: CaseResult) -> Iterator[tuple[str, str]]:
    """Yield the reference filler and the hypothesis filler of each confusion."""
    reference, hypothesis = case.reference_text.lower(), case.hypothesis_text.lower()
    yield from _iter_replaced_backchannels(reference, hypothesis)
    yield from (pair[::-1] for pair in _iter_replaced_backchannels(hypothesis, reference))


def parse_filler_confusion(*, reference: str, hypothesis: str) -> tuple[str, str] | None:
    """Return a substitution's normalized fillers, or None unless their classes differ."""
    if (
        (reference_match := _FILLER.fullmatch(reference))
        and (hypothesis_match := _FILLER.fullmatch(hypothesis))
        and bool(reference_match["backchannel"]) != bool(hypothesis_match["backchannel"])
    ):
        return _normalize_filler(reference_match), _normalize_filler(hypothesis_match)
    return None


def _iter_replaced_backchannels(source: str, target: str) -> Iterator[tuple[str, str]]:
    """Yield each backchannel of `source` with the hesitation that replaces it in `target`."""
    used_offsets = set()
    for backchannel in _iter_backchannels(source):
        adjacent_words = _get_adjacent_words(backchannel)
        expected_offset = backchannel.start() * len(target) // len(source)
        window_start = max(expected_offset - _MAX_DRIFT_CHARACTERS, 0)
        matches = [
            match
            for match in _FILLER.finditer(
                target, window_start, expected_offset + _MAX_DRIFT_CHARACTERS
            )
            if adjacent_words[1] in target[match.end() : match.end() + _CONTEXT_CHARACTERS]
            and match.start() not in used_offsets
            and _get_adjacent_words(match) == adjacent_words
        ]
        if matches:
            # A backchannel with the same adjacent words takes priority, since it is not an error.
            best_match = min(
                matches,
                key=lambda match: (not match["backchannel"], abs(match.start() - expected_offset)),
            )
            used_offsets.add(best_match.start())
            if not best_match["backchannel"]:
                yield _normalize_filler(backchannel), _normalize_filler(best_match)


def _iter_backchannels(text: str) -> Iterator[re.Match[str]]:
    for suffix in _BACKCHANNEL_SUFFIX.finditer(text):
        for match in _FILLER.finditer(text, max(suffix.start() - 6, 0), suffix.end()):
            if match["backchannel"] and match.end() == suffix.end():
                yield match


def _get_adjacent_words(match: re.Match[str]) -> tuple[str, str]:
    """Return the previous and the next non-filler word, each empty at a text boundary."""
    text, (start, end) = match.string, match.span()
    left_context = _FILLER.sub("", text[max(start - _CONTEXT_CHARACTERS, 0) : start])
    right_context = _FILLER.sub("", text[end : end + _CONTEXT_CHARACTERS])
    previous_words, next_word = _WORD.findall(left_context), _WORD.search(right_context)
    return previous_words[-1] if previous_words else "", next_word[0] if next_word else ""


def _normalize_filler(match: re.Match[str]) -> str:
    if not match["backchannel"]:
        return match[0]
    return "uh-huh" if match[0].endswith("huh") else "mm-hmm"
