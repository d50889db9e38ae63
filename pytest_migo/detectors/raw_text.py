"""Tokenizes unnormalized text, and maps word indices to character offsets."""

import unicodedata
from itertools import islice

import regex

from pytest_migo.normalization.characters import UNSPACED_SCRIPT_PATTERN

Span = tuple[int, int]

# In scripts without spaces, each character is a word.
UNSPACED_CHARACTER = regex.compile(f"(?V1){UNSPACED_SCRIPT_PATTERN}")
_WORD_PATTERN = regex.compile(f"(?V1){UNSPACED_SCRIPT_PATTERN}|[^ {UNSPACED_SCRIPT_PATTERN}]+")
_ASCII_BYTES = bytes(range(128))
# Lowercases ASCII letters and replaces ASCII punctuation with spaces.
_ASCII_TRANSLATION = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ")
    for byte in range(256)
)
_MAX_CONTEXT_CHARACTERS = 40


class RawText:
    """A text and its words: case-folded runs of letters and digits. `He'll` is `he` and `ll`.

    `unpunctuated_text` has a space for each non-word character, so its offsets are those of `text`.
    """

    __slots__ = ("_cursor", "_is_spaced", "text", "unpunctuated_text", "vocabulary", "words")

    def __init__(self, text: str) -> None:
        self.text = text
        non_ascii_letters = ""
        if not text.isascii():
            non_ascii_bytes = text.encode(errors="surrogatepass").translate(None, _ASCII_BYTES)
            for character in set(non_ascii_bytes.decode(errors="surrogatepass")):
                if _is_word_character(character):
                    non_ascii_letters += character
                else:
                    text = text.replace(character, " ")
        self.unpunctuated_text = text = text.encode().translate(_ASCII_TRANSLATION).decode()
        self._cursor = 0, 0  # the index and offset of the most recently located word
        self._is_spaced = not (non_ascii_letters and UNSPACED_CHARACTER.search(non_ascii_letters))
        self.words: list[str] = text.split() if self._is_spaced else _WORD_PATTERN.findall(text)
        if non_ascii_letters:
            self.words = [word if word.isascii() else _fold_case(word) for word in self.words]
        self.vocabulary = frozenset(self.words)

    def get_span(self, start: int, end: int) -> Span:
        """Return the character offsets of `words[start:end]`. Fastest in ascending order."""
        return self._locate_word(start)[0], self._locate_word(end - 1)[1]

    def _locate_word(self, index: int) -> Span:
        text = self.unpunctuated_text
        cursor_index, offset = self._cursor if self._cursor[0] <= index else (0, 0)
        skip_count = index - cursor_index
        if self._is_spaced and skip_count:
            remainder = text[offset:].split(None, skip_count)[-1]
            offset, skip_count = len(text) - len(remainder), 0
        span: Span = next(islice(_WORD_PATTERN.finditer(text, offset), skip_count, None)).span()
        self._cursor = index, span[0]
        return span


def extract_context(text: str, span: Span) -> str:
    """Return the text of `span` with its neighboring words, on one line."""
    start, end = span
    prefix = text[max(0, start - _MAX_CONTEXT_CHARACTERS) : start]
    suffix = text[end : end + _MAX_CONTEXT_CHARACTERS]
    if start > _MAX_CONTEXT_CHARACTERS:
        prefix = "…" + prefix.split(" ", 1)[-1]
    if end + _MAX_CONTEXT_CHARACTERS < len(text):
        suffix = suffix.rsplit(" ", 1)[0] + "…"
    return " ".join((prefix + truncate_text(text[start:end]) + suffix).split())


def truncate_text(text: str, max_length: int = 200) -> str:
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"


def _fold_case(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


def _is_word_character(character: str) -> bool:
    # The modifier letter ʼ is used as an apostrophe.
    return character != "ʼ" and unicodedata.category(character)[0] in "LMN"
