"""Rewrites hypothesis tokens in the reference's form where the two are equivalent.

Ambiguous forms require both texts: "it's" is "it is" or "it has", and "St." is "saint" or
"street". The reference is never modified, so its word count is independent of the model.
"""

from collections.abc import Iterator
from operator import attrgetter

from rapidfuzz.distance import Levenshtein

from pytest_migo.alignment.aligner import EditSteps, compute_edit_steps
from pytest_migo.alignment.conflicts import find_conflicts
from pytest_migo.alignment.matches import (
    AlignmentInput,
    Region,
    find_candidate_starts,
    find_matches,
)
from pytest_migo.alignment.near_matches import find_near_matches
from pytest_migo.alignment.omissions import OmissionMatcher
from pytest_migo.normalization.tokens import Replacement, Token, TokenizedText

# The maximum number of consecutive hits inside one phrase, such as "dollars" in "3 dollars 50".
_MAX_GAP_WORDS = 2
# Long regions are searched in windows of this size, to keep the time linear.
_WINDOW_WORDS = 40
_MAX_MATCH_ATTEMPTS = 100


def rewrite_equivalent_forms(
    *, reference: TokenizedText, hypothesis: TokenizedText, language: str, locale: str
) -> TokenizedText:
    reference_input, hypothesis_input = (
        AlignmentInput(reference, language, locale),
        AlignmentInput(hypothesis, language, locale),
    )
    steps = (
        []
        if reference_input.words == hypothesis_input.words
        else compute_edit_steps(reference_input.words, hypothesis_input.words)
    )
    replacements = _find_equivalents(reference_input, hypothesis_input, steps) if steps else []
    if conflicts := list(
        find_conflicts(reference=reference_input, hypothesis=hypothesis_input, steps=steps)
    ):
        rewritten_indices = {
            index
            for replacement in replacements
            for index in range(replacement.start_index, replacement.end)
        }
        replacements += [
            conflict for conflict in conflicts if conflict.start_index not in rewritten_indices
        ]
        replacements.sort(key=attrgetter("start_index", "end"))
    return hypothesis.apply_replacements(replacements)


def _find_equivalents(
    reference: AlignmentInput, hypothesis: AlignmentInput, steps: EditSteps
) -> list[Replacement]:
    omissions = OmissionMatcher(reference=reference, hypothesis=hypothesis)
    replacements: list[Replacement] = []
    cursor = 0
    for region in _find_regions(steps):
        if region[2] < cursor:
            continue
        reference_start, reference_end, hypothesis_start, hypothesis_end = _extend_region(
            region, reference.tokens, hypothesis.tokens, cursor
        )
        pair_count = (reference_end - reference_start) * (hypothesis_end - hypothesis_start)
        if not pair_count or (
            pair_count == 1
            and not (
                reference.tokens[reference_start].has_variants
                or hypothesis.tokens[hypothesis_start].has_variants
            )
        ):
            region_replacements = []
        elif (
            reference_end - reference_start > _WINDOW_WORDS
            or hypothesis_end - hypothesis_start > _WINDOW_WORDS
        ):
            region_replacements = list(
                _match_long_region(
                    reference,
                    hypothesis,
                    (reference_start, reference_end, hypothesis_start, hypothesis_end),
                )
            )
        else:
            region_replacements = _match_short_region(
                reference,
                hypothesis,
                (reference_start, reference_end, hypothesis_start, hypothesis_end),
            )
        if omissions.has_candidates:
            region_replacements = omissions.add_replacements(region_replacements, region)
        if region_replacements:
            replacements += region_replacements
            cursor = region_replacements[-1].end
    return replacements


def _find_regions(steps: EditSteps) -> Iterator[Region]:
    """Yield the differing regions of `steps` as reference and hypothesis index ranges."""
    reference_start = hypothesis_start = reference_end = hypothesis_end = -1
    for tag, reference_index, hypothesis_index in steps:
        if reference_start < 0:
            reference_start, hypothesis_start = reference_index, hypothesis_index
        elif reference_index - reference_end > _MAX_GAP_WORDS:
            yield reference_start, reference_end, hypothesis_start, hypothesis_end
            reference_start, hypothesis_start = reference_index, hypothesis_index
        reference_end, hypothesis_end = (
            reference_index + (tag != "insert"),
            hypothesis_index + (tag != "delete"),
        )
    if reference_start >= 0:
        yield reference_start, reference_end, hypothesis_start, hypothesis_end


def _extend_region(
    region: Region, reference: list[Token], hypothesis: list[Token], cursor: int
) -> Region:
    """Extend `region` over adjacent hits that can be in the phrase: the 5 of "5 o'clock"."""
    reference_start, reference_end, hypothesis_start, hypothesis_end = region
    if (
        reference_start
        and hypothesis_start > cursor
        and reference[reference_start - 1].kind != "word"
    ):
        reference_start, hypothesis_start = reference_start - 1, hypothesis_start - 1
    if reference_end < len(reference) and hypothesis_end < len(hypothesis):
        token, other_token = reference[reference_end], hypothesis[hypothesis_end]
        if token.joiner or other_token.joiner or token.kind != "word" or other_token.kind != "word":
            return reference_start, reference_end + 1, hypothesis_start, hypothesis_end + 1
    return reference_start, reference_end, hypothesis_start, hypothesis_end


def _match_short_region(
    reference: AlignmentInput, hypothesis: AlignmentInput, region: Region
) -> list[Replacement]:
    replacements = _find_exact_matches(reference, hypothesis, region)[0]
    reference_start, reference_end, hypothesis_start, hypothesis_end = region
    if reference_end - reference_start != hypothesis_end - hypothesis_start:
        for replacement in find_near_matches(reference, hypothesis, region):
            if all(
                replacement.end <= existing_replacement.start_index
                or existing_replacement.end <= replacement.start_index
                for existing_replacement in replacements
            ):
                candidate = sorted([*replacements, replacement], key=lambda item: item.start_index)
                if _count_errors(reference, hypothesis, region, candidate) < _count_errors(
                    reference, hypothesis, region, replacements
                ):
                    replacements = candidate
    return replacements


def _match_long_region(
    reference: AlignmentInput, hypothesis: AlignmentInput, region: Region
) -> Iterator[Replacement]:
    reference_index, reference_end, hypothesis_index, hypothesis_end = region
    while reference_index < reference_end and hypothesis_index < hypothesis_end:
        window = (
            reference_index,
            min(reference_end, reference_index + _WINDOW_WORDS),
            hypothesis_index,
            min(hypothesis_end, hypothesis_index + _WINDOW_WORDS),
        )
        replacements, end = _find_exact_matches(
            reference, hypothesis, window, require_improvement=False
        )
        yield from replacements
        if replacements:
            reference_index, hypothesis_index = end, replacements[-1].end
        elif (
            max(reference_end - reference_index, hypothesis_end - hypothesis_index) <= _WINDOW_WORDS
        ):
            return
        else:
            # Advance only the longer side, so that the last window includes both ends.
            reference_index, hypothesis_index = (
                max(
                    reference_index,
                    min(reference_index + _WINDOW_WORDS, reference_end - _WINDOW_WORDS),
                ),
                max(
                    hypothesis_index,
                    min(hypothesis_index + _WINDOW_WORDS, hypothesis_end - _WINDOW_WORDS),
                ),
            )


def _find_exact_matches(
    reference: AlignmentInput,
    hypothesis: AlignmentInput,
    region: Region,
    *,
    require_improvement: bool = True,
) -> tuple[list[Replacement], int]:
    """Return the replacements that reduce the errors, and the reference index after the last."""
    replacements: list[Replacement] = []
    reference_start, reference_end, hypothesis_start, hypothesis_end = region
    next_reference_index, next_hypothesis_index = reference_start, hypothesis_start
    attempt_count = 0
    for reference_index, hypothesis_index in find_candidate_starts(reference, hypothesis, region):
        if reference_index < next_reference_index or hypothesis_index < next_hypothesis_index:
            continue
        if (attempt_count := attempt_count + 1) > _MAX_MATCH_ATTEMPTS:
            break
        for reference_match_end, hypothesis_match_end in sorted(
            find_matches(reference, reference_index, hypothesis, hypothesis_index), reverse=True
        ):
            if (
                reference.words[reference_index:reference_match_end]
                == hypothesis.words[hypothesis_index:hypothesis_match_end]
            ):
                continue
            candidate = [
                *replacements,
                Replacement(
                    hypothesis_index,
                    hypothesis_match_end,
                    reference.tokens[reference_index:reference_match_end],
                ),
            ]
            # A match can extend past the region, so include those words in the distance.
            overrun_count = max(
                0, reference_match_end - reference_end, hypothesis_match_end - hypothesis_end
            )
            extended_region = (
                reference_start,
                reference_end + overrun_count,
                hypothesis_start,
                hypothesis_end + overrun_count,
            )
            if (
                not require_improvement
                or (reference_index, reference_match_end, hypothesis_index, hypothesis_match_end)
                == region
                or _count_errors(reference, hypothesis, extended_region, candidate)
                < _count_errors(reference, hypothesis, extended_region, replacements)
            ):
                replacements, next_reference_index, next_hypothesis_index = (
                    candidate,
                    reference_match_end,
                    hypothesis_match_end,
                )
                break
    return replacements, next_reference_index


def _count_errors(
    reference: AlignmentInput,
    hypothesis: AlignmentInput,
    region: Region,
    replacements: list[Replacement],
) -> int:
    reference_start, reference_end, cursor, hypothesis_end = region
    hypothesis_words: list[str] = []
    for start_index, end, tokens, _ in replacements:
        hypothesis_words += hypothesis.words[cursor:start_index]
        hypothesis_words += [token.word for token in tokens]
        cursor = end
    return Levenshtein.distance(
        reference.words[reference_start:reference_end],
        hypothesis_words + hypothesis.words[cursor:hypothesis_end],
    )
