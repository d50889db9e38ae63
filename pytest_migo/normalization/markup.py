"""Masks non-speech markup. The text length is preserved, so offsets remain valid."""

import html
import re

from pytest_migo.normalization.characters import PADDING_CHARACTER
from pytest_migo.normalization.speakers import find_speaker_labels
from pytest_migo.normalization.tags import is_markup_tag, is_sentence_word, is_sound_tag
from pytest_migo.normalization.tokens import Omission

# Placeholder for <unk>, the out-of-vocabulary token.
UNKNOWN_MARK = "\ufffc"
# Private-use characters for the unit marks of 5' and 5", and for the operator of x - y.
FOOT_MARK, INCH_MARK, MINUS_MARK = "\ue000", "\ue001", "\ue002"

# An apostrophe before a letter or three digits is no unit: 1990's, 1'200.
_DIGIT_SUFFIX = re.compile(r"""[0-9](?:''|["”″]|['’′](?![^\W\d]|\d{3})| [-–−/*~] (?=\d))""")
_MAX_QUOTATION_LENGTH = 300
_OPEN_QUOTATIONS = (
    re.compile(r"(?<!\w)['‘‚](?!\d\ds?\b(?!$))(?:[^'’]|['’]\w)+$"),
    re.compile(r"""(?:(?<![\w.,?!])"(?=\S)|[“„])[^"”“]+$"""),
)
_FEET_AND_INCHES = re.compile(r"\d['’′] ?\d\d?$")
_SPACED_MINUS = re.compile(r"(?<!\d )− (?=\d)")
# A spaced hyphen before a variable is an operator, and so is a spaced U+2212 before any word.
_MINUS_OPERATOR = re.compile(
    r"(?:(?<=\d )|(?<=\b[A-Za-z] ))[-–](?= [b-hj-z](?![\w'’-]))|(?<= )−(?= [^\W\d])"
)
_SPACED_SLASH = re.compile(r" / (?<=\w / )(?=[a-z])")
_ENTITY = re.compile(r"&(?:amp;)?(?:[A-Za-z]{2,8}|#\d{1,7}|#[xX][\da-fA-F]{1,6});")
_STYLE_TAG = re.compile(
    r"</?(?:[ibus]|em|strong|font|span|c|ruby|lang)(?:\.[^<>]{0,200}| [\w-]*(?:=[^<>]{0,200})?)?>"
    r"|<rt>[^<>]{0,100}</rt>|&lt;/?[ibu]&gt;|\{\\[^{}]{0,200}\}",
    re.IGNORECASE,
)
# SubStation's line break and hard space, and the NIST and IBM hesitation marker.
_CONTROL_CODE = re.compile(r"(?<!:)\\[Nh]|%(?i:hesitation)")
_BRACKETED_TEXT = re.compile(
    r"<(?=[^\s\d=<]|\d\d:)[^<>]{1,100}(?<!\s)>|\[[^\[\]]{0,100}\]|\([^()]{1,100}\)|\{[^{}]{1,100}\}"
    r"|\*[^*(\[<]{1,60}\*|（[^（）]{1,30}）|【[^【】]{1,30}】|［[^［］]{1,30}］"
)


def mask_markup(text: str) -> tuple[str, list[Omission]]:
    """Return `text` with tags, styles and speaker labels masked, and possibly spoken spans."""
    omissions: list[Omission] = []
    if "<" in text or "{" in text or "&lt;" in text:
        text = _STYLE_TAG.sub(lambda match: PADDING_CHARACTER * len(match[0]), text)
    if "&" in text:
        text = _ENTITY.sub(_decode_entity, text)
    if "\\" in text or "%H" in text or "%h" in text:
        text = _CONTROL_CODE.sub(lambda match: " " * len(match[0]), text)
    if any(bracket in text for bracket in "<[({*（【［"):
        text = _BRACKETED_TEXT.sub(_mask_tag, text)
    if " - " in text or " – " in text or " − " in text:
        text = _MINUS_OPERATOR.sub(MINUS_MARK, text)
    if " / " in text:
        text = _SPACED_SLASH.sub(f"{PADDING_CHARACTER}/{PADDING_CHARACTER}", text)
    if "− " in text:
        text = _SPACED_MINUS.sub("−" + PADDING_CHARACTER, text)
    text = _DIGIT_SUFFIX.sub(_replace_digit_suffix, text)
    if ":" not in text and "：" not in text:
        return text, omissions
    parts, cursor = [], 0
    for start, end, is_certain in find_speaker_labels(text.replace(PADDING_CHARACTER, " ")):
        parts += [text[cursor:start], " " * (end - start)]
        cursor = end
        if not is_certain:
            omissions.append(_create_label_omission(text, start, end))
    return "".join([*parts, text[cursor:]]), omissions


def _create_label_omission(text: str, start: int, end: int) -> Omission:
    return Omission("".join(filter(str.isalnum, text[start:end].casefold())), start, end, True)


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape(html.unescape(match[0])).ljust(len(match[0]), PADDING_CHARACTER)


def _replace_digit_suffix(match: re.Match[str]) -> str:
    is_operator = match[0][1] == " "  # 3 / 4 is 3/4.
    return match[0].replace(" ", PADDING_CHARACTER) if is_operator else _replace_prime_mark(match)


def _replace_prime_mark(match: re.Match[str]) -> str:
    """Replace the ' of 5' or the " of 5" with a unit mark, unless it closes a quotation."""
    digit, mark = match[0][0], match[0][1:]
    preceding_text = match.string[max(0, match.start() - _MAX_QUOTATION_LENGTH) : match.start() + 1]
    is_inch = mark not in ("'", "’", "′")
    if mark not in "′″" and _OPEN_QUOTATIONS[is_inch].search(preceding_text):
        return match[0]
    if is_inch and _FEET_AND_INCHES.search(preceding_text[-6:]):
        return digit + " " * len(mark)  # 5'10" is read "five foot ten".
    return digit + (INCH_MARK if is_inch else FOOT_MARK).ljust(len(mark), PADDING_CHARACTER)


def _mask_tag(match: re.Match[str]) -> str:
    bracketed_text, text, start = match[0], match.string, match.start()
    content = bracketed_text[1:-1].replace(PADDING_CHARACTER, "")
    if bracketed_text[0] in "<[" and content.lower() == "unk":
        return UNKNOWN_MARK.ljust(len(bracketed_text))
    previous_character = text[max(0, start - 3) : start].rstrip(" ")[-1:]
    is_in_sentence = previous_character.isalnum() or previous_character in (",", "，", "、")
    if bracketed_text[0] in "<[［" and is_markup_tag(content):
        return " " * len(bracketed_text)
    if bracketed_text[0] != "<" and is_sentence_word(
        content, text[max(0, start - 10) : start], text[match.end() : match.end() + 10]
    ):
        return bracketed_text
    is_parenthetical = bracketed_text[0] not in "[<［"
    is_tag = is_sound_tag(content, is_parenthetical=is_parenthetical, is_in_sentence=is_in_sentence)
    return " " * len(bracketed_text) if is_tag else bracketed_text
