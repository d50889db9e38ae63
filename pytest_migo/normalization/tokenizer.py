"""Splits a whitespace-delimited chunk into tokens."""

import re
from collections.abc import Callable
from functools import cache
from typing import cast

import regex

from pytest_migo.normalization.characters import UNSPACED_SCRIPT_PATTERN, fold_text
from pytest_migo.normalization.hesitations import JAPANESE_HESITATION_PATTERN
from pytest_migo.normalization.homographs import is_case_sensitive
from pytest_migo.normalization.markup import FOOT_MARK, INCH_MARK, MINUS_MARK, UNKNOWN_MARK
from pytest_migo.normalization.tokens import LetterCase, Token, TokenKind

UNKNOWN_WORD = "<unk>"

# Maps (text, kind) to a token's (word, surface_form, kind, needs_context, has_variants).
Classifier = Callable[[str, TokenKind], tuple[str, str, TokenKind, bool, bool]]

DECIMAL_POINT_LANGUAGES = frozenset(
    {"en", "zh", "yue", "ja", "ko", "th", "he", "ar", "fa", "ur", "ms", "tl", "sw"}
    | {"hi", "bn", "ta", "te", "ml", "kn", "mr", "gu", "pa", "ne"}
)
# Languages in which an apostrophe ends a word: l'homme.
ELIDING_LANGUAGES = frozenset({"fr", "it", "ca", "oc"})
_SYMBOL_ALIASES = {FOOT_MARK: "′", INCH_MARK: "″", "*": "×", "~": "≈", MINUS_MARK: "-", "♯": "#"}
_TOP_LEVEL_DOMAIN = r"(?:com|org|net|edu|gov|io|info|co|uk|de|fr|es|nl|ru|jp|cn|br)\b"
# In an email address, a URL or a file name, each separator is spoken.
_ADDRESS = re.compile(
    rf"@[a-z]|://|^www\.|\w\.(?:{_TOP_LEVEL_DOMAIN}|(?:txt|pdf|docx?|csv|py|html?|jpg|png)\b)"
)
# Sentence punctuation never starts a word, so these prefixes are spoken: --force, .NET, ../src.
# A hyphen before a capital is a dialogue dash. Outside English, so is any single hyphen.
_SPOKEN_PREFIX = re.compile(
    r"""["'`(]?(?P<marks>--(?=[a-z])|(?P<hyphen>-)(?=[a-z]{2}|[ai]\b)"""
    r"|(?:\.|(?:\.\.?|~)?/|[:!]|__)(?=[A-Za-z]))"
)
_CODE_JOINERS = frozenset({".", "/", ":", "::"})
_PREFIX_MARK = re.compile("(?P<separator>.)")
# Every Unicode symbol is a token, except music notes, pictographic emoji and other decoration.
_UNICODE_SYMBOL = r"[[\p{Sm}\p{So}]--[\p{ASCII}♩-♬🎼®\U0001f300-\U0001faff\u2500-\u25ff\ufffd]]"


class Tokenizer:
    def __init__(
        self, language: str, classify_token: Classifier, decimal_separator: str | None
    ) -> None:
        """Configure the tokenizer for `language`. `decimal_separator` overrides its default."""
        self._language = language
        self._classify_token = classify_token
        default_separator = "." if language in DECIMAL_POINT_LANGUAGES else ","
        self._group_separator = "," if (decimal_separator or default_separator) == "." else "."
        self._has_dotless_i = language in ("tr", "az")

    def __call__(self, chunk: str) -> tuple[Token, ...]:
        """Tokenize `chunk`. The strides sum to `len(chunk) + 1`, which includes the next space."""
        stem = chunk.rstrip(".,?!")
        if stem.isascii() and stem.isalpha() and not self._has_dotless_i:
            return (self._create_word_token(stem, punctuation=chunk[len(stem) :]),)
        return self._split_chunk(chunk)

    def _create_word_token(self, raw_form: str, punctuation: str) -> Token:
        """Create the token of the ASCII word `raw_form` with optional `punctuation` (fast path)."""
        word, surface_form, kind, needs_context, has_variants = self._classify_token(
            raw_form.lower(), "word"
        )
        case, raw_length = _detect_case(raw_form), len(raw_form)
        stride = raw_length + len(punctuation) + 1
        can_conflict = (case != "lower" and is_case_sensitive(raw_form)) or (
            bool(punctuation) and (self._language != "en" or word in ("n", "no"))  # n!, No. 1
        )
        fields = word, surface_form, raw_length, stride, kind, None, punctuation, case
        return Token(*fields, needs_context, has_variants, raw_form, can_conflict)

    def _split_chunk(self, chunk: str) -> tuple[Token, ...]:
        text, offsets = fold_text(chunk, self._language)
        is_ascii = text.isascii()
        is_address = (is_ascii or "@" in text) and bool(_ADDRESS.search(text))
        pattern = _compile_token_pattern(
            self._language, self._group_separator, is_ascii, is_address
        )
        matches = self._find_matches(chunk, text, pattern)
        folded_offsets = [match.start() for match in matches] + [len(text)]
        start_offsets = [offsets[folded_offset] for folded_offset in folded_offsets[:-1]] + [
            len(chunk) + 1
        ]
        tokens = (
            [Token("", stride=start_offsets[0], kind="gap", needs_context=True)]
            if start_offsets[0]
            else []
        )
        joiner = None
        for index, match in enumerate(matches):
            start, end = start_offsets[index], match.end()
            # One raw character can fold to several tokens; each of them spans that character.
            while offsets[end] == offsets[end - 1]:
                end += 1
            raw_form = chunk[start : offsets[end]]
            punctuation = text[match.end() : folded_offsets[index + 1]]
            word, surface_form, kind, needs_context, has_variants = self._classify_token(
                *self._parse_match(match)
            )
            stride = start_offsets[index + 1] - start
            # Adjacent punctuation adds readings: a.com, km/h, 5in, goin'.
            has_variants = has_variants or joiner in (".", "/", ":") or punctuation[:1] == "'"
            has_variants = has_variants or (joiner == "" and word == "in")
            if kind == "digits":
                can_conflict = bool(joiner) or punctuation == "." or not raw_form.isascii()
                can_conflict = can_conflict or punctuation[:1] in ("-", "!")
            else:
                can_conflict = not raw_form.isascii() or is_case_sensitive(raw_form)
                can_conflict = can_conflict or punctuation[:1] == "'" or joiner in _CODE_JOINERS
                can_conflict = can_conflict or (punctuation[:1] == "-" and not raw_form.islower())
                can_conflict = can_conflict or (bool(punctuation) and self._language != "en")
            tokens.append(
                Token(
                    word,
                    surface_form,
                    len(raw_form),
                    stride,
                    kind,
                    joiner,
                    punctuation,
                    _detect_case(raw_form),
                    needs_context,
                    has_variants,
                    raw_form,
                    can_conflict,
                )
            )
            joiner = None if " " in punctuation else punctuation
        return tuple(tokens)

    def _find_matches(self, chunk: str, text: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """Match `pattern` in the folded `text`. Each spoken prefix mark is a separate match."""
        prefix = _SPOKEN_PREFIX.match(chunk)
        if not prefix or (prefix["hyphen"] and (self._language != "en" or "$" in chunk)):
            return list(pattern.finditer(text))
        start, end = prefix.span("marks")
        return [*_PREFIX_MARK.finditer(text, start, end), *pattern.finditer(text, end)]

    def _parse_match(self, match: re.Match[str]) -> tuple[str, TokenKind]:
        text = match[0]
        match match.lastgroup:
            case "initials":
                return text.replace(".", ""), "word"
            case "grouped":
                return text.replace(self._group_separator, "").replace(",", "."), "digits"
            case "digits":
                return text.replace(",", "."), "digits"
            case "separator" if text == "-":
                return "dash", "word"
            case "symbol" | "separator":
                return (
                    (UNKNOWN_WORD, "word")
                    if text == UNKNOWN_MARK
                    else (_SYMBOL_ALIASES.get(text, text), "symbol")
                )
            case "character":
                return text, "character"
        return text.replace('"', ""), "word"


def _detect_case(raw_form: str) -> LetterCase:
    if raw_form.islower() or raw_form == raw_form.lower():
        return "lower"
    if raw_form[1:] == raw_form[1:].lower():
        return "title"
    return "upper" if raw_form.isupper() else "mixed"


@cache
def _compile_token_pattern(
    language: str, group_separator: str, is_ascii: bool, is_address: bool
) -> re.Pattern[str]:
    is_english = language == "en"
    letter = (
        "[a-z]" if is_ascii else rf"[[\p{{L}}\p{{M}}\p{{Nl}}\p{{No}}]--{UNSPACED_SCRIPT_PATTERN}]"
    )
    first_letter = letter if is_ascii else rf"(?!\p{{M}}){letter}"
    currency = "$" if is_ascii else r"\p{Sc}"
    operators = "" if is_ascii else rf"|{_UNICODE_SYMBOL}|(?<=\d)·(?=\d)"
    # These scripts have no space before a minus sign.
    unspaced_pattern = (
        "" if is_ascii else rf"|(?<={UNSPACED_SCRIPT_PATTERN}|\p{{Hangul}})-(?=\.?\d)"
    )
    decimal = r"\." if group_separator == "," else "[.,]"
    apostrophe_suffix = "" if language in ELIDING_LANGUAGES else rf"(?:'{letter}++)*+"
    if language == "he":
        apostrophe_suffix = rf"""(?:['"]{letter}++)*+"""
    suffix = rf"(?:(?:st|nd|rd|th|'?s)(?!{letter}))?" if is_english else ""
    negated_letter = r"|^-(?=[b-hj-z][.,]?$)" if is_english else ""  # -x
    clitic = r"|^'(?:s|d|m|ll|re|ve|em|cause|til)\b(?!')" if is_english else ""
    grouped_pattern = (
        rf"[1-9]\d{{0,2}}(?:[{group_separator}]\d{{3}}){{1,8}}|[1-9]\d?(?:,\d\d){{1,4}},\d{{3}}"
    )
    signed_value = rf" ?\.?\d|[a-z]{{0,3}}[{currency}]|[π√∞]|(?:usd|eur|gbp|chf)(?![a-z])"
    branches = [
        rf"(?P<initials>(?<!\w\.){first_letter}(?:\.{letter}){{1,9}}(?!{letter})(?:\.?'s\b)?)",
        rf"(?P<word>{first_letter}{letter}*+{apostrophe_suffix}{clitic})",
        rf"(?P<grouped>(?:{grouped_pattern})(?!\d)(?:{decimal}\d++)?{suffix})",
        # In 1.2.3 and 10.0.0.1 no dot is a decimal mark.
        rf"(?P<digits>(?:(?<!\d[.,])\d++{decimal}\d++(?![.,]\d)|\d++|(?<![\w.%])\.\d++){suffix})",
        rf"(?P<symbol>[{currency}%&+=@#‰‱§{MINUS_MARK}{FOOT_MARK}{INCH_MARK}]{operators}"
        rf"|(?<![\d~])~(?=[{currency}]?[-.]?\d){unspaced_pattern}"
        # Paired asterisks and underscores are emphasis.
        r"|^(?:[*~^|\\_]|\*\*|\|\|)(?=[.,?!;:]*$)|^\|(?=\w)"
        r"|(?<!\*)\*(?=\d[^*]*$)|(?<=\w)\*+(?=\w)|(?<=^\w)\*|(?<=^\d\d)\*"
        r"|(?<=[\"'“(])\*(?=[\"'”)])|\*(?=#|\.[a-z])|(?<=[^\W_])[_|](?=_*[^\W_])|(?<=[\w:])\\(?=\w)"
        r"|(?<=[a-z])[!?](?=\d)"  # in a password
        r"|^_(?=[^\W_]+\W*$)|[<>!](?==)|(?<![<>-])[<>](?=[-.]\d)|^(?:<<|->|<-)$"
        rf"|(?<=\d-)-(?=\d){negated_letter}"
        rf"|^[<>]$|(?<=\w)[<>^](?=-?\w)|(?<![<>-])[<>](?=[{currency}]?\d)"
        rf"|(?<![^(\[\"“„«「:;,、。=<>~≈≤≥+*/×^{currency}])-(?={signed_value}))",
    ]
    if is_address:
        separator = rf"(?<=\w)(?:[-/]|(?<!www)\.(?!{_TOP_LEVEL_DOMAIN}))(?=\w)"
        branches[0] = f"(?P<separator>{separator})"
    elif not is_ascii:
        branches.append(rf"(?P<separator>(?<={UNSPACED_SCRIPT_PATTERN}|\p{{Hangul}})\*(?!\*))")
    if is_ascii:
        return re.compile("|".join(branches))
    if language == "ja":
        branches.append(f"(?P<hesitation>{JAPANESE_HESITATION_PATTERN})")
    branches.append(rf"(?P<character>{UNSPACED_SCRIPT_PATTERN})")
    # `regex` patterns and matches implement the interface of `re`.
    return cast("re.Pattern[str]", regex.compile("|".join(branches), regex.V1))
