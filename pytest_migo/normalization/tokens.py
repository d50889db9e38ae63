"""The output types of a normalizer: tokens, and their offsets in the raw text."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Literal, NamedTuple

TokenKind = Literal[
    "word",
    "digits",  # a number in digits
    "number",  # a number in words
    "symbol",
    "character",  # one character of a script without spaces
    "hesitation",
    "gap",  # placeholder for text that contains no word
]

LetterCase = Literal["lower", "title", "upper", "mixed"]


class Token(NamedTuple):
    word: str  # the normalized form that alignment compares
    surface_form: str = ""  # the input form, with case and British spelling normalized
    raw_length: int = 0  # its length in the raw text
    stride: int = 0  # distance from its start offset to that of the next token
    kind: TokenKind = "word"
    joiner: str | None = None  # its separator from the previous token, e.g. "-"; None for a space
    punctuation: str = ""  # trailing punctuation
    case: LetterCase = "lower"
    needs_context: bool = False  # whether its normalized form depends on adjacent tokens
    has_variants: bool = False  # whether it has equivalent forms with a different `word`
    raw_form: str = ""  # the text before case folding and Unicode normalization
    can_conflict: bool = False  # whether an equal `word` can have another meaning


_EMPTY_TOKEN = Token("")
_CONTEXT_WORDS = 20
NUMERIC_KINDS = ("digits", "number")
CLAUSE_MARKS = frozenset(",.;?!、。،।")
CURRENCY_SIGNS = frozenset("$€£¥₹₩₽₺₿₪₱₦฿₫₴")


def get_token(tokens: list[Token], index: int) -> Token:
    """Return `tokens[index]`, or an empty token if `index` is out of range."""
    return tokens[index] if 0 <= index < len(tokens) else _EMPTY_TOKEN


def has_distinctive_case(tokens: list[Token], index: int) -> bool:
    """Whether `tokens[index]` is mixed-case, or is uppercase with lowercase letters nearby."""
    case = tokens[index].case
    context_tokens = tokens[max(0, index - 2) : index + 3]
    return case == "mixed" or (
        case == "upper"
        and any(
            neighbor.kind == "word" and not neighbor.raw_form.isupper()
            for neighbor in context_tokens
        )
    )


def get_context(tokens: list[Token], index: int) -> list[Token]:
    """Return the tokens near `index`, which indicate the writing conventions of the text."""
    return tokens[max(0, index - _CONTEXT_WORDS) : index + _CONTEXT_WORDS]


def is_sentence_start(tokens: list[Token], index: int) -> bool:
    return index == 0 or tokens[index - 1].punctuation not in ("", ",", "-")


class Replacement(NamedTuple):
    """Replaces the token range `start_index:end` with `tokens`."""

    start_index: int
    end: int
    tokens: Sequence[Token]
    span: tuple[int, int] | None = None  # raw-text offsets; None selects those of the range


class Omission(NamedTuple):
    """A span that was removed as non-speech. Alignment restores it if the other text has it."""

    letters: str
    start: int
    end: int
    is_label: bool = False


@dataclass(frozen=True, slots=True)
class TokenizedText:
    """Tokens with parallel start offsets, because occurrences of a word share one `Token`."""

    tokens: list[Token]
    start_offsets: "array[int]"
    omissions: Sequence[Omission] = ()

    def get_words(self) -> list[str]:
        return [token.word for token in self.tokens]

    def get_end_offset(self, index: int) -> int:
        return self.start_offsets[index] + self.tokens[index].raw_length

    def apply_replacements(self, replacements: Sequence[Replacement]) -> "TokenizedText":
        """Return a copy with `replacements` applied. They must be sorted and must not overlap."""
        if not replacements:
            return self
        tokens: list[Token] = []
        start_offsets = create_offset_array(())
        cursor = 0
        for start_index, end, new_tokens, span in replacements:
            tokens += self.tokens[cursor:start_index]
            start_offsets += self.start_offsets[cursor:start_index]
            if new_tokens:
                start, stop = span or (
                    self.start_offsets[start_index],
                    self.get_end_offset(end - 1),
                )
                for token in new_tokens:
                    tokens.append(Token._make((*token[:2], stop - start, *token[3:])))
                    start_offsets.append(start)
            cursor = end
        tokens += self.tokens[cursor:]
        start_offsets += self.start_offsets[cursor:]
        return TokenizedText(tokens, start_offsets, self.omissions)


def create_offset_array(values: Iterable[int]) -> "array[int]":
    return array("I", list(values))  # a list avoids repeated reallocation


def build_tokenized_text(groups: Iterable[Iterable[Token]]) -> TokenizedText:
    """Build a text from the token `groups`, whose strides cover it from offset 0."""
    tokens = list(chain.from_iterable(groups))
    start_offsets = create_offset_array(accumulate([token.stride for token in tokens], initial=0))
    start_offsets.pop()
    return TokenizedText(tokens, start_offsets)


class ChunkCache(dict[str, tuple[Token, ...]]):
    """Caches the tokens of each whitespace-delimited chunk. Most chunks in a transcript recur."""

    MAX_ENTRIES = 100_000
    MAX_CHUNK_LENGTH = 40

    def __init__(self, tokenize: Callable[[str], tuple[Token, ...]]) -> None:
        super().__init__()
        self._tokenize = tokenize

    def __missing__(self, chunk: str) -> tuple[Token, ...]:
        tokens = self._tokenize(chunk)
        if len(chunk) <= self.MAX_CHUNK_LENGTH:
            if len(self) >= self.MAX_ENTRIES:
                self.clear()
            self[chunk] = tokens
        return tokens
