"""Restores text that the normalizer omitted, if the opposite text contains it.

"er" is omitted as a hesitation and "Paris:" as a speaker label. If the opposite text has "ER"
or "Paris" at the aligned position, the words are equal and no error is counted.
"""

from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter

from pytest_migo.alignment.matches import AlignmentInput, Region
from pytest_migo.normalization.tokens import Omission, Replacement

_GET_START = attrgetter("start")
_MAX_OMISSION_WORDS = 3
_MAX_SEARCH_WORDS = 20


class OmissionMatcher:
    def __init__(self, *, reference: AlignmentInput, hypothesis: AlignmentInput) -> None:
        self._reference, self._hypothesis = reference, hypothesis
        self._check_reference = _can_contain_omissions(reference, hypothesis)
        self._check_hypothesis = _can_contain_omissions(hypothesis, reference)
        self.has_candidates = self._check_reference or self._check_hypothesis

    def add_replacements(
        self, replacements: list[Replacement], region: Region
    ) -> list[Replacement]:
        reference_start, reference_end, hypothesis_start, hypothesis_end = region
        reference, hypothesis = self._reference, self._hypothesis
        restored_replacements = []
        if self._check_reference:
            for _, start_index, end in _match_omissions(
                _get_omissions_in_range(reference, reference_start, reference_end),
                hypothesis,
                hypothesis_start,
                hypothesis_end,
            ):
                restored_replacements.append(Replacement(start_index, end, ()))
        if self._check_hypothesis:
            for omission, start_index, end in _match_omissions(
                _get_omissions_in_range(hypothesis, hypothesis_start, hypothesis_end),
                reference,
                reference_start,
                reference_end,
            ):
                index = bisect_left(hypothesis.text.start_offsets, omission.start)
                span = omission.start, omission.end
                restored_replacements.append(
                    Replacement(index, index, reference.tokens[start_index:end], span)
                )
        if not restored_replacements:
            return replacements
        merged_replacements: list[Replacement] = []
        for replacement in sorted(
            replacements + restored_replacements, key=lambda item: (item.start_index, item.end)
        ):
            if not merged_replacements or merged_replacements[-1].end <= replacement.start_index:
                merged_replacements.append(replacement)
        return merged_replacements


def _can_contain_omissions(source: AlignmentInput, target: AlignmentInput) -> bool:
    if not source.text.omissions:
        return False
    words = {omission.letters for omission in source.text.omissions}
    prefixes = {word[:length] for word in words for length in range(2, len(word) + 1)}
    return not (prefixes | words).isdisjoint(target.words)


def _get_omissions_in_range(source: AlignmentInput, start_index: int, end: int) -> list[Omission]:
    """Return the omitted spans inside or adjacent to the token range `start_index:end`."""
    omissions, start_offsets = source.text.omissions, source.text.start_offsets
    lower_index = (
        bisect_left(omissions, start_offsets[start_index - 1], key=_GET_START) if start_index else 0
    )
    upper_index = (
        bisect_left(omissions, start_offsets[end], key=_GET_START)
        if end < len(start_offsets)
        else len(omissions)
    )
    return list(omissions[lower_index:upper_index])


def _match_omissions(
    omissions: list[Omission], source: AlignmentInput, start_index: int, end: int
) -> Iterator[tuple[Omission, int, int]]:
    """Yield the `omissions` that tokens in `start_index:end` concatenate to, with their range."""
    for omission in omissions:
        spans = (
            (start, stop)
            for start in range(start_index, min(end, start_index + _MAX_SEARCH_WORDS))
            for stop in range(start + 1, min(end, start + _MAX_OMISSION_WORDS) + 1)
        )
        for start, stop in spans:
            if (
                "".join(token.surface_form for token in source.tokens[start:stop])
                == omission.letters
            ):
                yield omission, start, stop
                start_index = stop
                break
