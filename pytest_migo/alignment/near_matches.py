"""Makes the cost of a recognition error independent of its formatting.

Against "did not", "don't" is one error, as "do not" is. Against "5551234", seven spoken digits
with one substitution are one error. These replacements never make two spans equal: only
`matches` decides equivalence.
"""

from collections.abc import Iterator
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from pytest_migo.alignment.matches import AlignmentInput, Region
from pytest_migo.normalization.english.contractions import contract_words, expand_contraction
from pytest_migo.normalization.number_names import get_numerals_by_name
from pytest_migo.normalization.tokens import Replacement, Token

_MIN_SPELLED_LENGTH = 3
_MAX_NUMBER_WORDS = 4


def find_near_matches(
    reference: AlignmentInput, hypothesis: AlignmentInput, region: Region
) -> Iterator[Replacement]:
    """Yield replacements that convert hypothesis words in `region` to the reference's format."""
    reference_start, reference_end, hypothesis_start, hypothesis_end = region
    if reference.language != "en":
        if hypothesis_end - hypothesis_start > reference_end - reference_start and any(
            token.kind == "digits" for token in reference.tokens[reference_start:reference_end]
        ):
            replacements = _merge_number_names(hypothesis, hypothesis_start, hypothesis_end)
            yield from (
                item
                for item in replacements
                if item.tokens[0].word not in reference.words[reference_start:reference_end]
            )
        return
    reference_words = reference.words[reference_start:reference_end]
    if hypothesis_end - hypothesis_start < reference_end - reference_start:
        for index, token in enumerate(
            hypothesis.tokens[hypothesis_start:hypothesis_end], hypothesis_start
        ):
            if "'" in token.word:
                for form in map(str.split, expand_contraction(token.word)):
                    if (form[0] in reference_words) != (form[-1] in reference_words):
                        yield Replacement(index, index + 1, [Token(word) for word in form])
            elif _can_be_spelled(token):
                letters = "".join(word for word in reference_words if len(word) == 1)
                if len(letters) >= _MIN_SPELLED_LENGTH and token.word not in letters:
                    yield Replacement(index, index + 1, [Token(letter) for letter in token.word])
        return
    for token in reference.tokens[reference_start:reference_end]:
        if "'" in token.word:
            parts = {word for form in expand_contraction(token.word) for word in form.split()}
            for index in range(hypothesis_start, hypothesis_end - 1):
                pair = hypothesis.words[index : index + 2]
                contraction = None if parts.isdisjoint(pair) else contract_words(*pair)
                if contraction and contraction != token.word:
                    yield Replacement(index, index + 2, [Token(contraction)])
        elif _can_be_spelled(token):
            yield from _merge_spelled_characters(
                token.word, hypothesis.words, hypothesis_start, hypothesis_end
            )


def _merge_number_names(text: AlignmentInput, start_index: int, end: int) -> Iterator[Replacement]:
    """Merge number names into numerals, so that "treinta y seis" is one error against 35."""
    for start in range(start_index, end - 1):
        if text.tokens[start].kind != "word":
            continue
        for stop in range(min(end, start + _MAX_NUMBER_WORDS), start + 1, -1):
            if numeral := get_numerals_by_name(text.language).get(" ".join(text.words[start:stop])):
                yield Replacement(start, stop, [Token(numeral)])


def _can_be_spelled(token: Token) -> bool:
    if token.kind == "digits":
        return _MIN_SPELLED_LENGTH <= len(token.word) <= 20 and token.word.isdigit()
    return token.case == "upper" and _MIN_SPELLED_LENGTH <= len(token.word) <= 5


def _merge_spelled_characters(
    word: str, words: list[str], start_index: int, end: int
) -> Iterator[Replacement]:
    for is_single_character, group in groupby(
        range(start_index, end), lambda index: len(words[index]) == 1
    ):
        indexes = list(group)
        joined_word = "".join(words[indexes[0] : indexes[-1] + 1])
        distance = Levenshtein.distance(joined_word, word)
        if is_single_character and len(indexes) > 1 and 0 < distance <= max(1, len(word) // 3):
            yield Replacement(indexes[0], indexes[-1] + 1, [Token(joined_word)])
