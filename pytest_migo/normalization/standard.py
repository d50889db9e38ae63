"""The single-text stage of the `standard` normalizer. `alignment.equivalence` compares pairs."""

import re
from bisect import bisect_left
from functools import lru_cache, partial
from itertools import compress, count
from operator import attrgetter

from pytest_migo.normalization import multilingual
from pytest_migo.normalization.characters import PADDING_CHARACTER
from pytest_migo.normalization.english import rules as english
from pytest_migo.normalization.english.vocabulary import classify_token as classify_english
from pytest_migo.normalization.hesitations import is_in_loop, merge_backchannel
from pytest_migo.normalization.locales import get_regional_decimal_separator
from pytest_migo.normalization.markup import mask_markup
from pytest_migo.normalization.number_names import get_numerals_by_name
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokenizer import UNKNOWN_WORD, Tokenizer
from pytest_migo.normalization.tokens import (
    NUMERIC_KINDS,
    ChunkCache,
    Omission,
    Replacement,
    Token,
    TokenizedText,
    build_tokenized_text,
    get_token,
    has_distinctive_case,
)

_WHITESPACE_CHARACTERS = "\n\r\t\xa0\u2009\u202f\u3000"
_REPEATED_SPACES = re.compile(f" [ {PADDING_CHARACTER}]+")
_DIMENSION_WORDS = parse_word_set("wide long thick deep across diameter")
_UNIT_PREFIX_WORDS = parse_word_set("few several many per square sq cubic half in")


def normalize_text(
    text: str, language: str, *, locale: str, is_reference: bool, keep_hesitations: bool
) -> TokenizedText:
    text, omissions = mask_markup(text)
    decimal_separator = None if language == "en" else get_regional_decimal_separator(locale)
    tokenized_text = _tokenize_text(text, _get_chunk_cache(language, decimal_separator))
    tokens = tokenized_text.tokens
    rewrite_tokens = (
        english.rewrite_tokens
        if language == "en"
        else partial(multilingual.rewrite_tokens, language)
    )
    replacements, cursor = [], 0
    for index in compress(count(), [token.needs_context for token in tokens]):
        if index < cursor:
            continue
        token = tokens[index]
        replacement: Replacement | None
        if token.kind == "gap":
            replacement = Replacement(index, index + 1, ())
        elif token.kind == "hesitation":
            replacement = merge_backchannel(tokens, index)
            if not (replacement or keep_hesitations or _is_scored_word(tokens, index, language)):
                replacement = Replacement(index, index + 1, ())
        elif token.word == UNKNOWN_WORD:
            # <unk> is unscorable in a reference, and a recognition error in a hypothesis.
            replacement = Replacement(index, index + 1, ()) if is_reference else None
        elif (
            token.punctuation == ":"
            and token.surface_form.isdigit()
            and get_token(tokens, index + 1).surface_form == "00"
        ):
            replacement = _merge_full_hour(tokens, index)
        else:
            replacement = rewrite_tokens(tokens, index, cursor)
        if replacement:
            if not replacement.tokens and token.word:
                omissions.append(
                    Omission(
                        token.surface_form,
                        tokenized_text.start_offsets[index],
                        tokenized_text.get_end_offset(index),
                    )
                )
            replacements.append(replacement)
            cursor = replacement.end
    tokenized_text = tokenized_text.apply_replacements(replacements)
    return TokenizedText(
        tokenized_text.tokens,
        tokenized_text.start_offsets,
        sorted(omissions, key=attrgetter("start")),
    )


def _tokenize_text(text: str, chunk_cache: ChunkCache) -> TokenizedText:
    """Tokenize `text`, treating any whitespace sequence as one space."""
    for space in _WHITESPACE_CHARACTERS:
        text = text.replace(space, " ")
    tokenized_text = build_tokenized_text(map(chunk_cache.__getitem__, text.split(" ")))
    if "  " not in text and PADDING_CHARACTER not in text:
        return tokenized_text
    find_index = partial(bisect_left, tokenized_text.start_offsets)
    space_matches = _REPEATED_SPACES.finditer(text)
    return tokenized_text.apply_replacements(
        [
            Replacement(find_index(match.start() + 1), find_index(match.end()), ())
            for match in space_matches
        ]
    )


@lru_cache(maxsize=8)
def _get_chunk_cache(language: str, decimal_separator: str | None) -> ChunkCache:
    classify_token = (
        classify_english if language == "en" else partial(multilingual.classify_token, language)
    )
    return ChunkCache(Tokenizer(language, classify_token, decimal_separator))


def _merge_full_hour(tokens: list[Token], index: int) -> Replacement:
    """Merge a time such as 5:00 at `index` into one token, because its zeros are not spoken."""
    hour = tokens[index].word.lstrip("0") or "0"
    token = tokens[index]._replace(
        word=hour, surface_form=f"{hour}:00", punctuation=tokens[index + 1].punctuation
    )
    return Replacement(index, index + 2, [token])


def _is_scored_word(tokens: list[Token], index: int, language: str) -> bool:
    """Whether the hesitation at `index` must be counted: "5 mm", "the ER" or a repetition loop."""
    token = tokens[index]
    previous_token, next_token = get_token(tokens, index - 1), get_token(tokens, index + 1)
    if token.surface_form == "呃" and (
        next_token.word == "逆" or previous_token.word in ("打", "止")
    ):
        return "" in (token.joiner, next_token.joiner)  # hiccup
    joiners = (token.joiner, previous_token), (next_token.joiner, next_token)
    if token.raw_form[:1] < "\u3000" and any(
        (joiner in ("-", "/") and neighbor.kind == "word" and neighbor.word[0] != token.word[0])
        or (joiner == "" and neighbor.kind == "symbol")
        for joiner, neighbor in joiners
    ):
        return True  # er-positive, um@example.org
    if token.punctuation[:1] in ('"', "”") and previous_token.kind == "gap":
        return True  # a quoted word
    if token.word == "eh" and token.punctuation == "?" and previous_token.punctuation == ",":
        return True  # a question tag
    if (
        token.raw_form == "um"
        and previous_token.kind == "digits"
        and not previous_token.punctuation
    ):
        return token.joiner == "" or next_token.word in _DIMENSION_WORDS  # micrometers
    if token.case == "upper" and "character" in (previous_token.kind, next_token.kind):
        return True
    if token.surface_form in ("mm", "ah") and not previous_token.punctuation.strip("-"):
        has_quantity = previous_token.kind in NUMERIC_KINDS or (
            language != "en" and previous_token.word in get_numerals_by_name(language)
        )
        if token.surface_form == "mm" and (
            has_quantity
            or previous_token.word in _UNIT_PREFIX_WORDS
            or (language != "en" and previous_token.word)
        ):
            return True
        if has_quantity:
            return token.joiner == "" or token.case == "title"
    if token.case == "title" and previous_token.word in ("mister", "missus", "ms", "dr", "doctor"):
        return True
    if (
        token.word == "ah"
        and previous_token.word in ("say", "says")
        and previous_token.punctuation != ","
    ):
        return True
    if (
        token.surface_form == "hm"
        and previous_token.kind == "digits"
        and not previous_token.punctuation
    ):
        return True
    if token.case == "title" and _is_name(tokens, index):
        return True
    if token.case == "upper" and ("." in token.raw_form or has_distinctive_case(tokens, index)):
        return True  # U.M., UM
    return "hesitation" in (previous_token.kind, next_token.kind) and is_in_loop(tokens, index)


def _is_name(tokens: list[Token], index: int) -> bool:
    """Whether the capitalized hesitation at `index` is a name: "Ah Lam", "I met Um yesterday"."""
    token, next_token = tokens[index], get_token(tokens, index + 1)
    if token.punctuation or token.word in ("uh", "hmm", "mm"):
        return False
    is_before_name = next_token.case == "title" and next_token.word.partition("'")[0] != "i"
    is_mid_sentence = index > 0 and not tokens[index - 1].punctuation
    return is_mid_sentence or is_before_name
