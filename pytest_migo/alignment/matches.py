"""Finds reference and hypothesis spans that are equivalent forms of the same speech."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from operator import add, attrgetter

from pytest_migo.alignment import joins
from pytest_migo.alignment.multilingual_matches import match_spoken_form
from pytest_migo.normalization import multilingual
from pytest_migo.normalization.digit_groups import has_merged_numbers
from pytest_migo.normalization.english.abbreviations import MONTHS
from pytest_migo.normalization.english.contractions import expand_contraction
from pytest_migo.normalization.english.number_readings import Reading
from pytest_migo.normalization.english.readings import (
    can_start_number,
    can_start_phrase,
    get_first_words,
    get_readings,
)
from pytest_migo.normalization.locales import are_different_dollar_signs
from pytest_migo.normalization.number_contexts import is_weight_context
from pytest_migo.normalization.tokens import CLAUSE_MARKS, Token, TokenizedText, get_token

# (reference start, reference end, hypothesis start, hypothesis end), as token indices.
Region = tuple[int, int, int, int]

_MAX_SEARCH_STEPS = 200
_GET_HAS_VARIANTS, _GET_SURFACE_FORM = attrgetter("has_variants"), attrgetter("surface_form")


class AlignmentInput:
    """A tokenized reference or hypothesis, with its locale and cached readings."""

    def __init__(self, text: TokenizedText, language: str, locale: str) -> None:
        self.text = text
        self.tokens = text.tokens
        self.words = text.get_words()
        self.language = language
        self.locale = locale
        self._readings: dict[tuple[int, bool], list[Reading]] = {}
        self._first_words: dict[int, frozenset[str]] = {}

    def get_readings(self, index: int, spell_digits: bool) -> list[Reading]:
        key = index, spell_digits
        cached_readings = self._readings.get(key)
        if cached_readings is None:
            cached_readings = self._readings[key] = get_readings(
                self.tokens, index, spell_digits=spell_digits, locale=self.locale
            )
        return cached_readings

    def get_first_words(self, index: int) -> frozenset[str]:
        """Return the words that a match at `index` can start with, excluding digit names."""
        token = self.tokens[index]
        if token.kind != "digits" and token.joiner is None:
            return get_first_words(token.word, token.surface_form)
        if index not in self._first_words:
            words = {form.partition(" ")[0] for form, _ in self.get_readings(index, False)}
            if token.kind == "digits":
                words.update(token.word[:length] for length in range(1, min(len(token.word), 12)))
            self._first_words[index] = get_first_words(token.word, token.surface_form) | words
        return self._first_words[index]


def find_candidate_starts(
    reference: AlignmentInput, hypothesis: AlignmentInput, region: Region
) -> list[tuple[int, int]]:
    """Return the sorted start indices of candidate matches in `region`. Usually there are none."""
    reference_start, reference_end, hypothesis_start, hypothesis_end = region
    reference_span, hypothesis_span = (
        reference.tokens[reference_start:reference_end],
        hypothesis.tokens[hypothesis_start:hypothesis_end],
    )
    starts = (
        _find_compound_starts(reference_span, reference_start, hypothesis_span, hypothesis_start)
        if hypothesis_end - hypothesis_start > 1
        else []
    )
    if reference_end - reference_start > 1 and (
        swapped_starts := _find_compound_starts(
            hypothesis_span, hypothesis_start, reference_span, reference_start
        )
    ):
        starts += [
            (reference_index, hypothesis_index)
            for hypothesis_index, reference_index in swapped_starts
        ]
    reference_has_variants = any(map(_GET_HAS_VARIANTS, reference_span))
    hypothesis_has_variants = any(map(_GET_HAS_VARIANTS, hypothesis_span))
    if not (reference_has_variants or hypothesis_has_variants):
        return sorted(starts) if starts else starts
    reference_range, hypothesis_range = (
        range(reference_start, reference_end),
        range(hypothesis_start, hypothesis_end),
    )
    if reference.language != "en":
        pairs = product(reference_range, hypothesis_range)
        starts += [pair for pair in pairs if _can_start_match(reference, hypothesis, *pair)]
        return sorted({*starts})
    if reference_has_variants:
        starts += _find_reading_starts(reference, reference_range, hypothesis, hypothesis_range)
    if hypothesis_has_variants:
        reverse = _find_reading_starts(hypothesis, hypothesis_range, reference, reference_range)
        starts += [
            (reference_index, hypothesis_index) for hypothesis_index, reference_index in reverse
        ]
    return sorted({*starts}) if starts else starts


def _find_reading_starts(
    source: AlignmentInput, indexes: range, target: AlignmentInput, target_indexes: range
) -> Iterator[tuple[int, int]]:
    for source_index in indexes:
        token = source.tokens[source_index]
        if not token.has_variants:
            continue
        for target_index in target_indexes:
            target_token = target.tokens[target_index]
            if target_token.word == token.word:
                if can_start_phrase(source.tokens, source_index):
                    yield source_index, target_index
            elif (
                target_token.word in (words := source.get_first_words(source_index))
                or (
                    target_token.has_variants
                    and not words.isdisjoint(target.get_first_words(target_index))
                )
                or (
                    token.kind == "digits"
                    and (
                        can_start_number(target_token)
                        or _is_partially_spelled(target, target_index)
                    )
                )
            ):
                yield source_index, target_index


def _find_compound_starts(
    compounds: list[Token], compound_start: int, parts: list[Token], part_start: int
) -> list[tuple[int, int]]:
    letters = list(map(_GET_SURFACE_FORM, parts))
    pairs = tuple(map(add, letters, letters[1:]))
    candidates = []
    for compound_index, compound in enumerate(map(_GET_SURFACE_FORM, compounds), compound_start):
        if compound.startswith(pairs):
            candidates += [
                (compound_index, part_index)
                for part_index, pair in enumerate(pairs, part_start)
                if compound.startswith(pair)
            ]
    return candidates


def _can_start_match(
    reference: AlignmentInput,
    hypothesis: AlignmentInput,
    reference_index: int,
    hypothesis_index: int,
) -> bool:
    token, other_token = reference.tokens[reference_index], hypothesis.tokens[hypothesis_index]
    if token.word == other_token.word:
        return token.kind == "digits" and bool(
            token.punctuation
            or other_token.punctuation
            or ":" in token.surface_form + other_token.surface_form
        )
    if (
        token.kind == other_token.kind != "digits"
        and reference.language != "fr"
        and multilingual.SHORT_FORMS.isdisjoint((token.word, other_token.word))
    ):
        # Only marks or apostrophes can differ.
        word, other_word = token.word, other_token.word
        is_similar = word[0] == other_word[0] or len(word) == len(other_word)
        return is_similar and (token.has_variants or other_token.has_variants)
    return token.has_variants or other_token.has_variants


def find_matches(
    reference: AlignmentInput,
    reference_index: int,
    hypothesis: AlignmentInput,
    hypothesis_index: int,
) -> Iterator[tuple[int, int]]:
    """Yield the end indices of equivalent spans from `reference_index` and `hypothesis_index`."""
    language = reference.language
    if reference.words[reference_index] != hypothesis.words[hypothesis_index]:
        signs = (
            reference.tokens[reference_index].surface_form,
            hypothesis.tokens[hypothesis_index].surface_form,
        )
        if signs[0][-1:] == signs[1][-1:] == "$":
            if not are_different_dollar_signs(*signs, reference.locale):
                yield reference_index + 1, hypothesis_index + 1
            return
        if end := joins.match_compound(
            reference.tokens, reference_index, hypothesis.tokens, hypothesis_index, language
        ):
            yield reference_index + 1, end
        if end := joins.match_compound(
            hypothesis.tokens, hypothesis_index, reference.tokens, reference_index, language
        ):
            yield end, hypothesis_index + 1
        if ends := joins.match_regrouped_digits(
            reference.tokens, reference_index, hypothesis.tokens, hypothesis_index
        ):
            yield ends
    if language == "en":
        for reference_match_end, hypothesis_match_end in _match_readings(
            reference, reference_index, hypothesis, hypothesis_index
        ):
            reference_span, hypothesis_span = (
                reference.tokens[reference_index:reference_match_end],
                hypothesis.tokens[hypothesis_index:hypothesis_match_end],
            )
            if not (
                _is_false_match(reference_span, hypothesis_span)
                or _has_clause_boundary(reference_span, hypothesis_span)
                or _has_clause_boundary(hypothesis_span, reference_span)
                or (
                    _has_pound_sign(reference_span) != _has_pound_sign(hypothesis_span)
                    and is_weight_context(reference.tokens, reference_match_end - 1)
                )
                or has_merged_numbers(
                    reference.tokens, range(reference_index, reference_match_end), hypothesis_span
                )
                or has_merged_numbers(
                    hypothesis.tokens, range(hypothesis_index, hypothesis_match_end), reference_span
                )
            ):
                yield reference_match_end, hypothesis_match_end
    else:
        match = partial(match_spoken_form, language=language, locale=reference.locale)
        yield from match(reference.tokens, reference_index, hypothesis.tokens, hypothesis_index)
        for hypothesis_match_end, reference_match_end in match(
            hypothesis.tokens, hypothesis_index, reference.tokens, reference_index
        ):
            yield reference_match_end, hypothesis_match_end


def _match_readings(
    reference: AlignmentInput,
    reference_index: int,
    hypothesis: AlignmentInput,
    hypothesis_index: int,
) -> Iterator[tuple[int, int]]:
    """Search both texts' readings depth-first for equal sequences with a common token boundary."""
    spell_digits = (
        reference.tokens[reference_index].kind != "digits"
        or hypothesis.tokens[hypothesis_index].kind != "digits"
        or _is_partially_spelled(reference, reference_index)
        or _is_partially_spelled(hypothesis, hypothesis_index)
    )
    # Each state has both indices and the unmatched suffix of each side; one suffix is empty.
    stack = [
        (reference_index + length, hypothesis_index, form, "")
        for form, length in reference.get_readings(reference_index, spell_digits)
    ]
    for _ in range(_MAX_SEARCH_STEPS):
        if not stack:
            return
        reference_index, hypothesis_index, reference_suffix, hypothesis_suffix = stack.pop()
        if not (suffix := reference_suffix or hypothesis_suffix):
            yield reference_index, hypothesis_index
        elif reference_suffix and hypothesis_index < len(hypothesis.tokens):
            for form, length in hypothesis.get_readings(hypothesis_index, spell_digits):
                if form.startswith(suffix) or suffix.startswith(form):
                    stack.append(
                        (
                            reference_index,
                            hypothesis_index + length,
                            suffix[len(form) :],
                            form[len(suffix) :],
                        )
                    )
        elif hypothesis_suffix and reference_index < len(reference.tokens):
            for form, length in reference.get_readings(reference_index, spell_digits):
                if form.startswith(suffix) or suffix.startswith(form):
                    stack.append(
                        (
                            reference_index + length,
                            hypothesis_index,
                            form[len(suffix) :],
                            suffix[len(form) :],
                        )
                    )


def _is_false_match(reference: list[Token], hypothesis: list[Token]) -> bool:
    """Whether `reference` and `hypothesis` share a reading but differ in meaning: £ and lb."""
    if {reference[-1].surface_form, hypothesis[-1].surface_form} in ({"£", "lb"}, {"£", "lbs"}):
        return True
    if (
        len(reference) == len(hypothesis) == 1
        and reference[0].kind == hypothesis[0].kind == "symbol"
    ):
        return reference[0].surface_form in "+&#£" or hypothesis[0].surface_form in "+&#£"
    # Models output "a 178" for "a hundred seventy-eight", but "a $1.7 million" has an article.
    shorter_span, longer_span = sorted((reference, hypothesis), key=len)
    if [token.word for token in longer_span[1:]] == [token.word for token in shorter_span]:
        return longer_span[0].word == "1" or (
            longer_span[0].word == "a" and "." in shorter_span[0].surface_form
        )
    return False


def _has_pound_sign(span: list[Token]) -> bool:
    return span[-1].raw_form == "£"


def _has_clause_boundary(spoken_tokens: list[Token], numeric_tokens: list[Token]) -> bool:
    """Whether punctuation splits a contraction or a numeric expression: "two, thirds" and 2/3."""
    if (
        len(spoken_tokens) == 2
        and len(numeric_tokens) == 1
        and expand_contraction(numeric_tokens[0].word, is_verb=True)
    ):
        return spoken_tokens[0].punctuation[:1] in CLAUSE_MARKS
    if len(spoken_tokens) == 1 or not any(
        token.punctuation[:1] in CLAUSE_MARKS
        and (token.kind == "number" or token.word in ("half", "quarter", "oh", "point"))
        for token in spoken_tokens[:-1]
    ):
        return False
    numerals = [token for token in numeric_tokens if token.kind == "digits"]
    # Dates and phone numbers are dictated with pauses, and so is a punctuated `numeric_tokens`.
    is_date = any(token.word in MONTHS for token in spoken_tokens)
    is_phone_number = any(
        token.raw_form.isdigit() and len(token.raw_form) > 6 for token in numerals
    )
    is_punctuated = any(token.punctuation[:1] in CLAUSE_MARKS for token in numeric_tokens[:-1])
    return bool(numerals) and not (is_date or is_phone_number or is_punctuated)


def _is_partially_spelled(text: AlignmentInput, index: int) -> bool:
    """Whether the number at `index` is partly in words: "2000 and 8", "1 billion 295 million"."""
    token = text.tokens[index]
    if not token.word.endswith("00"):
        return False
    next_token = get_token(text.tokens, index + 1)
    return next_token.word == "and" or (" " in token.surface_form and next_token.kind == "digits")
