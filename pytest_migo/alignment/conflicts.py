"""Finds aligned tokens that normalize to one word but differ in meaning: 5 mW and 5 MW."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import compress, count
from operator import attrgetter, itemgetter

import regex

from pytest_migo.alignment.aligner import EditSteps
from pytest_migo.alignment.matches import AlignmentInput
from pytest_migo.normalization import chinese, digit_groups, homographs
from pytest_migo.normalization.english.readings import (
    is_number_abbreviation,
    is_undotted_initialism,
)
from pytest_migo.normalization.locales import are_different_dollar_signs
from pytest_migo.normalization.multilingual_numbers import has_ordinal_dot
from pytest_migo.normalization.number_contexts import (
    has_number_continuation,
    is_number_homograph,
    is_ordinal_mark,
    is_ordinal_suffix,
    is_weight_context,
)
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import (
    CLAUSE_MARKS,
    CURRENCY_SIGNS,
    NUMERIC_KINDS,
    Replacement,
    Token,
    get_context,
    get_token,
)

_GET_CAN_CONFLICT = attrgetter("can_conflict")
_LETTER_MARKS = regex.compile(r"\P{M}(\p{M}*)")
_VOCALIZED_SCRIPT = regex.compile(r"[\p{Arabic}\p{Hebrew}\p{Cyrillic}]")
_STRESS_MARK = "\u0301"
_LENGTH_UNITS = parse_word_set("m km cm mm dm ft in м км см мм")
_GRADES = parse_word_set("A B C D E F O Rh Aa Baa Cl Br")
_WORD_SEPARATORS = frozenset("./:-")
_UNSPOKEN_SLASH_PHRASES = parse_word_set(
    "and/or he/she his/her him/her und/oder et/ou y/o e/o en/of"
)

# A token list and an index into it.
TokenPosition = tuple[list[Token], int]


def find_conflicts(
    *, reference: AlignmentInput, hypothesis: AlignmentInput, steps: EditSteps
) -> Iterator[Replacement]:
    """Yield replacements that turn each conflicting aligned pair into a substitution."""
    pairs: set[tuple[int | None, int | None]]
    pairs = {
        (reference_index, _map_index(steps, reference_index, from_reference=True))
        for reference_index in _find_candidates(reference)
    }
    pairs |= {
        (_map_index(steps, hypothesis_index, from_reference=False), hypothesis_index)
        for hypothesis_index in _find_candidates(hypothesis)
    }
    for reference_index, hypothesis_index in pairs:
        if reference_index is None or hypothesis_index is None:
            continue
        position, other_position = (
            (reference.tokens, reference_index),
            (hypothesis.tokens, hypothesis_index),
        )
        signs = (
            reference.tokens[reference_index].surface_form,
            hypothesis.tokens[hypothesis_index].surface_form,
        )
        if (
            _has_conflict(position, other_position, reference.language)
            or _has_conflict(other_position, position, reference.language)
            or (signs[0] != signs[1] and are_different_dollar_signs(*signs, reference.locale))
        ):
            token = hypothesis.tokens[hypothesis_index]
            joiner = token.joiner if token.kind == "digits" and token.joiner else ""
            word = "".join((joiner + token.raw_form).split())
            if word in (token.word, ""):
                word = f"{token.word}*"
            yield Replacement(hypothesis_index, hypothesis_index + 1, [token._replace(word=word)])
    yield from _find_label_conflicts(reference, hypothesis, steps)


def _find_candidates(text: AlignmentInput) -> Iterator[int]:
    return compress(count(), map(_GET_CAN_CONFLICT, text.tokens))


def _map_index(steps: EditSteps, index: int, *, from_reference: bool) -> int | None:
    """Return the aligned index in the opposite text, or None if `index` is part of an edit."""
    source, target = (1, 2) if from_reference else (2, 1)
    step_count = bisect_right(steps, index, key=itemgetter(source))
    if not step_count:
        return index
    tag, reference_index, hypothesis_index = steps[step_count - 1]
    ends = 0, reference_index + (tag != "insert"), hypothesis_index + (tag != "delete")
    return None if index < ends[source] else index - ends[source] + ends[target]


def _find_label_conflicts(
    reference: AlignmentInput, hypothesis: AlignmentInput, steps: EditSteps
) -> Iterator[Replacement]:
    """Yield an insertion for each differing speaker label, which can be speech: "Mother:"."""
    labels = [label for label in hypothesis.text.omissions if label.is_label]
    reference_labels = {
        bisect_left(reference.text.start_offsets, label.start): label.letters
        for label in (reference.text.omissions if labels else ())
        if label.is_label
    }
    for label in labels:
        hypothesis_index = bisect_left(hypothesis.text.start_offsets, label.start)
        reference_index = _map_index(steps, hypothesis_index, from_reference=False)
        if (
            reference_index is not None
            and reference_labels.get(reference_index, label.letters) != label.letters
        ):
            yield Replacement(
                hypothesis_index, hypothesis_index, [Token(label.letters)], (label.start, label.end)
            )


def _has_conflict(position: TokenPosition, other_position: TokenPosition, language: str) -> bool:
    """Whether `position` has a distinctive feature that `other_position` lacks or contradicts."""
    (tokens, index), (other_tokens, other_index) = position, other_position
    token, other_token = tokens[index], other_tokens[other_index]
    if _has_minus_suffix(*position) and not other_token.punctuation.startswith("-"):
        return True
    if token.joiner != other_token.joiner and _has_joiner_conflict(position, other_position):
        return True
    if token.punctuation[:1] == "!" and _has_factorial_conflict(position, other_position):
        return True
    if token.kind == "digits":
        return _has_number_conflict(position, other_position, language)
    if token.word == "no" and language == "en" and is_number_abbreviation(*position):
        is_before_word = get_token(other_tokens, other_index + 1).kind != "digits"
        # "No. 1" is neither "no one" nor "no, 1".
        return other_token.punctuation == "," or (is_before_word and other_token.punctuation != ".")
    if (
        language != "en"
        and (token.punctuation[:1] in CLAUSE_MARKS or token.punctuation == ":")
        and other_token.punctuation in ("", "-")
        and (
            has_number_continuation(*position, language)
            or (language == "ko" and _has_counter_conflict(position, other_position))
        )
    ):
        return True  # "treinta, y dos" is not 32, and "네, 개" is not "4개".
    if token.joiner == "-" != other_token.joiner and is_ordinal_suffix(*position):
        return True
    if token.kind == "number" and other_token.kind == "digits":
        return digit_groups.can_be_duration(*position) or digit_groups.can_be_range(*position)
    if (
        token.punctuation[:1] != other_token.punctuation[:1]
        and other_token.joiner is token.joiner is None
    ):
        if len(token.raw_form) == 1 and token.punctuation.startswith("'("):
            return True  # f'(x)
        if (
            language == "it"
            and token.punctuation[:1] == "'"
            and token.word[-1] in "aeiou"
            and token.word != "po"
        ):
            return True  # e' is è
    if token.raw_form == other_token.raw_form:
        return False
    if token.kind == "character":
        return language in chinese.CHINESE_LANGUAGES and (
            chinese.resolve_homograph(*position) != chinese.resolve_homograph(*other_position)
        )
    if token.kind == "symbol":
        if token.word == "°" and is_ordinal_mark(*position, language) != is_ordinal_mark(
            *other_position, language
        ):
            return True
        if token.raw_form == "£" and other_token.kind == "word":
            return is_weight_context(*other_position)
        signs = {token.raw_form, other_token.raw_form}
        return signs <= CURRENCY_SIGNS or signs == {"º", "ª"}  # $0.50 and €0.50 are 50 cents
    if token.raw_form in homographs.TITLE_INITIALISMS and language == "en":
        return other_token.raw_form != token.surface_form and is_undotted_initialism(*position)
    if language == "en" and homographs.is_capitonym(*position):
        return homographs.is_lowercase_in_cased_text(*other_position)
    if homographs.is_initialism(*position, language):
        return homographs.is_initialism_homograph(*other_position, language)
    is_unit = get_token(tokens, index - 1).kind in NUMERIC_KINDS or token.joiner == "/"
    if is_unit and homographs.has_different_unit_case(token, other_token):
        return not homographs.is_uppercase_text(*other_position)
    if (unit := homographs.get_cased_unit(*position)) is not None:
        # In "five g", the letter is spelled out, so its case is not significant.
        is_spelled = len(token.raw_form) == 1 and other_tokens[other_index - 1].kind == "number"
        return not is_spelled and unit != homographs.get_cased_unit(*other_position)
    if "·" in token.raw_form:
        return "·" not in other_token.raw_form  # Catalan cel·la and cella
    return not token.raw_form.isascii() and _has_different_marks(
        token.raw_form, other_token.raw_form
    )


def _has_counter_conflict(position: TokenPosition, other_position: TokenPosition) -> bool:
    """Whether a Korean word precedes a counter, and so is a number, only in `other_position`."""
    is_punctuated = any(token.punctuation for token in get_context(*other_position))
    return is_punctuated and is_number_homograph(*position, "ko") > is_number_homograph(
        *other_position, "ko"
    )


def _has_joiner_conflict(position: TokenPosition, other_position: TokenPosition) -> bool:
    """Whether a spoken separator differs or is missing: AB/123 and AB-123, mg/kg and "mg kg"."""
    (tokens, index), (other_tokens, other_index) = position, other_position
    token, other_joiner = tokens[index], other_tokens[other_index].joiner
    previous_token = get_token(tokens, index - 1)
    if previous_token.kind == token.kind == "digits":
        return False
    if {token.joiner, other_joiner} <= _WORD_SEPARATORS:
        return True
    if previous_token.word != get_token(other_tokens, other_index - 1).word:
        return False  # The separator was matched with its name, or is part of another edit.
    if token.joiner == "/":
        return f"{previous_token.word}/{token.word}" not in _UNSPOKEN_SLASH_PHRASES
    is_inner_dot = token.joiner == "." and token.kind == "word" and token.case == "lower"
    return token.joiner == "::" or (
        is_inner_dot and min(len(previous_token.word), len(token.word)) > 1
    )


def _has_factorial_conflict(position: TokenPosition, other_position: TokenPosition) -> bool:
    """Whether an exclamation mark can be a factorial that `other_position` lacks: 5! and 5."""
    (tokens, index), (other_tokens, other_index) = position, other_position
    token, other_token = tokens[index], other_tokens[other_index]
    if other_token.punctuation[:1] == "!":
        return False
    if token.raw_form != "n" and not (
        token.raw_form.isdigit() and len(token.raw_form) <= 2 and not token.joiner
    ):
        return False
    next_token = get_token(tokens, index + 1)
    is_mid_sentence = bool(next_token.word) and next_token.case == "lower"
    return (
        is_mid_sentence
        or token.punctuation[1:2] in (".", "?")
        or other_token.raw_form == token.raw_form
    )


def _has_minus_suffix(tokens: list[Token], index: int) -> bool:
    """Whether a hyphen after `tokens[index]` is the sign of a blood group, grade or test result:
    AB-, HER2-.
    """
    token = tokens[index]
    if token.punctuation[:1] != "-" or token.punctuation[:2] == "--":
        return False
    next_token = get_token(tokens, index + 1)
    is_compound = next_token.joiner == "-" and next_token.kind != "character"
    if is_compound or next_token.surface_form.startswith(token.surface_form):
        return False  # a compound, or a truncated word followed by its repetition
    if token.kind == "digits":
        is_final = token.punctuation != "-" or not next_token.word  # the grade 2-
        return is_final or (token.joiner == "" and tokens[index - 1].kind == "word")
    return token.case == "upper" or (
        token.raw_form in _GRADES and (index > 0 or token.raw_form != "A")
    )


def _has_number_conflict(
    position: TokenPosition, other_position: TokenPosition, language: str
) -> bool:
    (tokens, index), (other_tokens, other_index) = position, other_position
    token, other_token = tokens[index], other_tokens[other_index]
    previous_token = get_token(tokens, index - 1)
    if token.raw_form[:1] in digit_groups.SUPERSCRIPT_DIGITS:
        return (
            other_token.raw_form != token.raw_form
            and previous_token.surface_form not in _LENGTH_UNITS
        )
    if has_ordinal_dot(tokens, index, language) and not other_token.punctuation.startswith("."):
        return True
    if previous_token.word == "e" and previous_token.joiner == "" and token.joiner == "-":
        return other_token.joiner == ""  # 1e-5 and 1e5
    if (
        previous_token.kind != "digits"
        or get_token(other_tokens, other_index - 1).kind not in NUMERIC_KINDS
    ):
        return False
    separator = digit_groups.get_separator(*position)
    other_separator = digit_groups.get_separator(*other_position)
    if not token.joiner or separator == other_separator or {separator, other_separator} == {*"-~"}:
        return False
    if other_token.kind == "digits" and other_token.joiner:
        # Dates and phone numbers have three or more groups, and any of these separators.
        numeric_range = digit_groups.get_numeric_range(tokens, index, index + 1)
        is_grouped = len(numeric_range) > 2 and any(
            len(tokens[group_index].word) > 1 for group_index in numeric_range
        )
        return not (is_grouped and {separator, other_separator} <= {*"-/."})
    if other_token.kind == "digits" and separator != ":":
        # Two numerals with a separator are a pair, and without it can be two amounts: 5-3, "5 3".
        is_pair = digit_groups.count_joined_groups(*position) == 2
        numeric_range = digit_groups.get_numeric_range(tokens, index, index + 1)
        if is_pair and separator != "/" and not digit_groups.is_phone_number(tokens, numeric_range):
            return True
    return digit_groups.has_spoken_separator(*position) or (
        separator == ":" and other_separator == ","
    )


def _has_different_marks(word: str, other_word: str) -> bool:
    """Whether `word` and `other_word` both have vowel points or stress marks that differ."""
    marks, other_marks = (
        [
            set(letter_marks)
            for letter_marks in _LETTER_MARKS.findall(unicodedata.normalize("NFC", text))
        ]
        for text in (word, other_word)
    )
    if len(marks) != len(other_marks) or not _VOCALIZED_SCRIPT.match(word):
        return False
    if _STRESS_MARK in word and _STRESS_MARK in other_word:
        return marks != other_marks
    return any(
        not (mark_set <= other_mark_set or other_mark_set <= mark_set)
        for mark_set, other_mark_set in zip(marks, other_marks, strict=True)
    )
