"""Resolves NIST alternatives in references: `{ a / b c / @ }`, where `@` is the empty option."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from pytest_migo.alignment.aligner import Alignment, compute_edit_operations
from pytest_migo.core.errors import CaseError
from pytest_migo.normalization.tokens import TokenizedText

MAX_NESTING_DEPTH = 10
MAX_GROUP_OPTIONS = 256
# Adjacent groups are searched exhaustively up to this number of combinations.
_MAX_COMBINATIONS = 32
_MAX_EXHAUSTIVE_CHARACTERS = 2_000
_CONTEXT_WORDS = 8
_MAX_EXTRA_WORDS = 100
_DELIMITER = re.compile(r"[{}/]|(?<![^\s{/])@(?![^\s}/])")


class _OptionGroup(NamedTuple):
    start: int
    end: int
    options: list[str]  # padded with spaces to the group's length, to preserve offsets


def resolve_alternatives(
    *,
    reference: str,
    hypothesis: str,
    normalize: Callable[[str], TokenizedText],
    align: Callable[[str, str], Alignment],
) -> str:
    """Return `reference` with each group replaced by the option that minimizes the errors."""
    groups = _parse_groups(reference)
    if not groups:
        return reference
    is_short = len(reference) + len(hypothesis) <= _MAX_EXHAUSTIVE_CHARACTERS
    if is_short and prod(len(group.options) for group in groups) <= _MAX_COMBINATIONS:
        options = _select_best_options(reference, groups, (0, len(reference)), hypothesis, align)
        return _substitute_options(reference, groups, options)
    # For a long text, resolve each cluster of groups against its aligned hypothesis window.
    text = _substitute_options(reference, groups, [group.options[0] for group in groups])
    reference_tokens, hypothesis_tokens = normalize(text), normalize(hypothesis)
    index_map = _map_to_hypothesis(reference_tokens, hypothesis_tokens)
    selected_options: list[str] = []
    for cluster in _cluster_groups(groups, reference_tokens):
        start_index = max(
            0, bisect_left(reference_tokens.start_offsets, cluster[0].start) - _CONTEXT_WORDS
        )
        end = min(
            len(reference_tokens.start_offsets),
            bisect_left(reference_tokens.start_offsets, cluster[-1].end) + _CONTEXT_WORDS,
        )
        start = (
            min(reference_tokens.start_offsets[start_index], cluster[0].start)
            if start_index
            else max(0, cluster[0].start - 500)
        )
        stop = (
            max(reference_tokens.get_end_offset(end - 1), cluster[-1].end)
            if end
            else cluster[-1].end
        )
        window_start = index_map[start_index] if start_index else 0
        window_end = min(index_map[end], window_start + end - start_index + _MAX_EXTRA_WORDS)
        hypothesis_window = (
            hypothesis[
                hypothesis_tokens.start_offsets[window_start] : hypothesis_tokens.get_end_offset(
                    window_end - 1
                )
            ]
            if window_end > window_start
            else ""
        )
        selected_options += _select_best_options(
            text, cluster, (start, stop), hypothesis_window, align
        )
    return _substitute_options(reference, groups, selected_options)


def _select_best_options(
    text: str,
    groups: list[_OptionGroup],
    window: tuple[int, int],
    hypothesis: str,
    align: Callable[[str, str], Alignment],
) -> tuple[str, ...]:
    def compute_cost(options: tuple[str, ...]) -> tuple[int, int]:
        counts = align(_substitute_options(text, groups, options, window), hypothesis).counts
        return counts.errors, counts.substitutions  # sclite also weights substitutions highest

    return min(product(*(group.options for group in groups)), key=compute_cost)


def _substitute_options(
    text: str,
    groups: list[_OptionGroup],
    options: Sequence[str],
    window: tuple[int, int] | None = None,
) -> str:
    cursor, end = window or (0, len(text))
    parts = []
    for group, option in zip(groups, options, strict=True):
        parts += [text[cursor : group.start], option]
        cursor = group.end
    return "".join([*parts, text[cursor:end]])


def _map_to_hypothesis(
    reference_tokens: TokenizedText, hypothesis_tokens: TokenizedText
) -> list[int]:
    """Map each index of `reference_tokens`, and the end index, to its aligned hypothesis index."""
    operations = compute_edit_operations(
        reference_tokens.get_words(), hypothesis_tokens.get_words()
    )
    indexes: list[int] = []
    for (
        tag,
        reference_start,
        reference_end,
        hypothesis_start,
        _,
    ) in operations.as_opcodes().as_list():
        indexes += (
            [hypothesis_start] * (reference_end - reference_start)
            if tag == "delete"
            else range(hypothesis_start, hypothesis_start + reference_end - reference_start)
        )
    return [*indexes, len(hypothesis_tokens.start_offsets)]


def _cluster_groups(
    groups: list[_OptionGroup], reference_tokens: TokenizedText
) -> Iterator[list[_OptionGroup]]:
    cluster = [groups[0]]
    for group in groups[1:]:
        word_distance = bisect_left(reference_tokens.start_offsets, group.start) - bisect_left(
            reference_tokens.start_offsets, cluster[-1].end
        )
        combinations = prod(len(member.options) for member in [*cluster, group])
        if word_distance > 2 or combinations > _MAX_COMBINATIONS or len(cluster) > _CONTEXT_WORDS:
            yield cluster
            cluster = []
        cluster.append(group)
    yield cluster


def _parse_groups(text: str) -> list[_OptionGroup]:
    groups = []
    # For each open brace: its offset, its completed options, and the current option's expansions.
    stack: list[tuple[int, list[str], list[str]]] = []
    cursor = 0
    for delimiter in _DELIMITER.finditer(text):
        if stack:
            stack[-1][2][:] = [
                form + text[cursor : delimiter.start()] + " " for form in stack[-1][2]
            ]
        cursor = delimiter.end()
        if delimiter[0] == "{":
            if len(stack) == MAX_NESTING_DEPTH:
                raise _create_syntax_error(
                    text,
                    delimiter.start(),
                    f"more than {MAX_NESTING_DEPTH} levels of nested braces",
                )
            stack.append((delimiter.start(), [], [""]))
        elif not stack:
            if delimiter[0] == "}":
                raise _create_syntax_error(text, delimiter.start(), "an unmatched }")
        elif delimiter[0] != "@":
            start, options, forms = stack[-1]
            options += forms
            forms[:] = [" " * (cursor - start - 1)]
            if len(options) * (len(stack[-2][2]) if len(stack) > 1 else 1) > MAX_GROUP_OPTIONS:
                raise _create_syntax_error(
                    text, start, f"more than {MAX_GROUP_OPTIONS} options in one group"
                )
            if delimiter[0] == "}":
                stack.pop()
                padded_options = [option.ljust(cursor - start - 1) for option in options]
                if stack:
                    stack[-1][2][:] = [
                        form + option for form in stack[-1][2] for option in padded_options
                    ]
                else:
                    groups.append(
                        _OptionGroup(start, cursor, [" " + option for option in padded_options])
                    )
    if stack:
        raise _create_syntax_error(text, stack[-1][0], "an unmatched {")
    return groups


def _create_syntax_error(text: str, offset: int, error_description: str) -> CaseError:
    return CaseError(
        f"The reference has {error_description} at offset {offset}: "
        f"{text[offset : offset + 30]!r}. "
        "Write alternatives as { option1 / option2 / @ }, or set `alternatives: false`."
    )
