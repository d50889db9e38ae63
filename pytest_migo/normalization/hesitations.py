"""Distinguishes filled pauses ("uh") from backchannel responses ("uh-huh")."""

import re
from functools import cache

from pytest_migo.normalization.tokens import Replacement, Token, get_token

# A longer sequence is a repetition loop, so each of its tokens is counted.
_MAX_CONSECUTIVE_HESITATIONS = 7

# Japanese has no word boundaries, so this lists only forms that are not substrings of words.
JAPANESE_HESITATION_PATTERN = "えーっ?と|えっと|あのー"

_COMMON_PATTERNS = {"uh": "u+h+", "hmm": "h+m+", "mm": "mm+"}
_PATTERNS_BY_LANGUAGE = {
    "en": {"um": "u+h*m+", "er": "er|errr+", "erm": "e+r+m+", "ah": "a+h+", "eh": "e+h+m*"},
    "de": {"äh": "[äö]+h+", "ähm": "[äöe]+h+m+"},
    "nl": {"eh": "eu?h+", "ehm": "[eu]hm+"},
    "fr": {"euh": "h?e+u+h+|heu", "hum": "hum+"},
    "es": {"eh": "e+h+m*|emm+"},
    "it": {"eh": "e+h+m*"},
    "pt": {"ahn": "ahn+|hum+|éh+"},
    "sv": {"eh": "[eöä]h+m*"},
    "da": {"øh": "[øæ]h+m*"},
    "no": {"eh": "[eø]h+m*"},
    "pl": {"yyy": "yy+|ee+"},
    "tr": {"ıı": "ıı+|eee+"},
    "ru": {"э": "э+м*|мм{2,}"},
    "ja": {"えーと": JAPANESE_HESITATION_PATTERN},
    "zh": {"呃": "呃"},
}
# Two-token backchannel responses. Without a hyphen, "uh uh" is two hesitations.
_BACKCHANNELS = {
    ("uh", "huh"): "uh-huh",
    ("ah", "huh"): "uh-huh",
    ("mm", "hmm"): "mm-hmm",
    ("mm", "hum"): "mm-hmm",
    ("uh", "oh"): "uh-oh",
}
_HYPHENATED_BACKCHANNELS = {
    ("um", "hum"): "mm-hmm",
    ("um", "hmm"): "mm-hmm",
    ("hmm", "hmm"): "mm-hmm",
    ("uh", "uh"): "uh-uh",
    ("mm", "mm"): "mm-mm",
    ("hmm", "mm"): "mm-mm",
    ("uh", "hum"): "uh-huh",
    ("ah", "ah"): "uh-uh",
    ("eh", "eh"): "uh-uh",
    ("ah", "ha"): "aha",
}
BACKCHANNEL_SPELLINGS = {"uhhuh": "uh-huh", "uhuh": "uh-uh"} | dict.fromkeys(
    ("mhm", "mmhm", "mhmm", "mmhmm"), "mm-hmm"
)


@cache
def _compile_patterns(language: str) -> tuple[re.Pattern[str], list[str]]:
    patterns = _COMMON_PATTERNS | _PATTERNS_BY_LANGUAGE.get(language, {})
    return re.compile("|".join(f"({pattern})" for pattern in patterns.values())), list(patterns)


def get_hesitation_pattern(language: str) -> str:
    return _compile_patterns(language)[0].pattern


def normalize_hesitation(surface_form: str, language: str) -> str | None:
    """Return the canonical spelling of `surface_form` if it is a hesitation, otherwise None."""
    pattern, spellings = _compile_patterns(language)
    match = pattern.fullmatch(surface_form)
    return spellings[(match.lastindex or 1) - 1] if match else None


def merge_backchannel(tokens: list[Token], index: int) -> Replacement | None:
    first_token, second_token = tokens[index], get_token(tokens, index + 1)
    pair = first_token.word, second_token.word
    word = _BACKCHANNELS.get(pair) if first_token.punctuation in ("", "-") else None
    if not word and second_token.joiner == "-":
        word = _HYPHENATED_BACKCHANNELS.get(pair)
    if not word:
        return None
    return Replacement(
        index,
        index + 2,
        [Token(word, word, punctuation=second_token.punctuation, has_variants=True)],
    )


def is_in_loop(tokens: list[Token], index: int) -> bool:
    run_length = 0
    for token in tokens[
        max(0, index - _MAX_CONSECUTIVE_HESITATIONS) : index + _MAX_CONSECUTIVE_HESITATIONS + 1
    ]:
        run_length = run_length + 1 if token.kind == "hesitation" else 0
        if run_length > _MAX_CONSECUTIVE_HESITATIONS:
            return True
    return False
