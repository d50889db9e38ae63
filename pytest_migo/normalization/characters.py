"""Language-specific Unicode normalization, case folding and diacritic removal."""

import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import regex

from pytest_migo.normalization.homographs import DIACRITIC_HOMOGRAPHS

# Scripts that are written without spaces between words.
UNSPACED_SCRIPT_PATTERN = (
    r"[[\p{L}\p{M}\p{Nl}]&&[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}"
    r"\p{Myanmar}\p{Tibetan}ー〆]]"
)
UNSPACED_LANGUAGES = frozenset({"zh", "cmn", "yue", "ja", "th", "lo", "km", "my", "bo"})

# Bounded, because composing a sequence of combining marks takes quadratic time.
_GRAPHEME_CLUSTER = regex.compile(r"(?s).[\p{M}\uff9e\uff9f\u1160-\u11ff\u200d]{0,30}")
_IGNORED_CHARACTERS = regex.compile(
    r"[\p{Cf}\p{Variation_Selector}\u034f\u20e3"
    r"\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed]"  # Arabic vowels, tatweel
    r"|[\u055b\u055c\u055e]"  # Armenian word-internal punctuation
    r"|(?<=\p{Cyrillic})[\u0300\u0301]"  # stress marks
    r"|(?<=i)\u0307"  # the combining dot that lowercasing İ produces
)
_HEBREW_POINTS = regex.compile(r"[\p{Hebrew}&&\p{Mn}]", regex.V1)
# Applied before NFKC, which would convert ´ to a combining mark, º to o, and ™ to letters.
_CONFUSABLES = str.maketrans(
    dict.fromkeys("’‘‛ʼʻ´`′׳", "'")
    | dict.fromkeys("‐‑‒–−־", "-")
    | dict.fromkeys("™℠\u200b", " ")
    | {"º": "°", "ª": "°", "״": '"', "٫": ".", "٬": ",", "٪": "%", "〜": "~"}
)
_EQUIVALENT_LETTERS = str.maketrans({"ς": "σ", "⁄": "/", "œ": "oe", "ٱ": "ا"})
_LETTERS_BY_LANGUAGE: dict[str, Mapping[int, int | None]] = {
    "ca": str.maketrans("", "", "·"),
    "vi": str.maketrans("ð", "đ"),
    "ro": str.maketrans("şţ", "șț"),
    "fa": str.maketrans("يىك", "ییک"),
    "ur": str.maketrans("يىك", "ییک"),
}
_TURKIC_LOWERCASE = str.maketrans("Iİ", "ıi")
# Malayalam and Bengali letters that older Unicode versions encode with a zero-width joiner.
_LEGACY_JOINER_SEQUENCES = {
    f"{letter}്\u200d": chillu for letter, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)
}
_LEGACY_JOINER_SEQUENCES["ত্\u200d"] = "ৎ"
# Non-canonical Thai key sequences that render the same as the canonical ones.
_THAI_KEY_SEQUENCES = regex.compile(
    r"\u0e4d[\u0e48-\u0e4b]?\u0e32|\u0e33[\u0e48-\u0e4b]|เเ|[\u0e48-\u0e4b][\u0e31\u0e34-\u0e37]"
)
# Replaces removed text to preserve offsets. `fold_text` deletes it.
PADDING_CHARACTER = "\u2060"
_LATIN_LETTERS = str.maketrans({"æ": "ae", "ß": "ss", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
# Words that differ from another word only by ß: Maße and Masse.
SHARP_S_WORDS = frozenset({"maße", "maßen", "buße", "bußen", "floß", "schoß", "aß", "rußen"})
# Inside a stem, hamza distinguishes words: سأل and سال.
_ARABIC_INITIAL_HAMZA = regex.compile("(?<=^[وف]?[بلك]?(?:ال|ل)?)[أإ]|(?<=ال)آ")
_OPTIONAL_MARKS: dict[str, Mapping[int, int | None]] = {
    "fa": str.maketrans("أإآۀ", "اااه", "\u0654"),
    "ru": str.maketrans("ё", "е"),
}


def fold_text(chunk: str, language: str) -> tuple[str, list[int]]:
    """Return the folded text, and the offset in `chunk` of each character and of the end."""
    if chunk.isascii() and language not in ("tr", "az"):
        return chunk.lower().replace("`", "'"), list(range(len(chunk) + 1))
    if language == "th":
        chunk = _THAI_KEY_SEQUENCES.sub(
            lambda keys: _canonicalize_thai_keys(keys[0]).ljust(len(keys[0]), PADDING_CHARACTER),
            chunk,
        )
    parts, offsets, offset = [], [], 0
    for cluster in _GRAPHEME_CLUSTER.findall(chunk):
        part = _fold_cluster(cluster, language)
        parts.append(part)
        offsets += [offset] * len(part)
        offset += len(cluster)
    return "".join(parts), [*offsets, offset]


def _canonicalize_thai_keys(keys: str) -> str:
    if keys == "เเ":
        return "แ"
    return keys[1:-1] + "\u0e33" if keys[0] == "\u0e4d" else keys[::-1]


@lru_cache(maxsize=30_000)
def _fold_cluster(cluster: str, language: str) -> str:
    text = unicodedata.normalize(
        "NFKC", _LEGACY_JOINER_SEQUENCES.get(cluster, cluster).translate(_CONFUSABLES)
    )
    if unicodedata.category(cluster[0]) == "No" and text.isascii() == ("⁄" not in text):
        text = f" {text}"  # 2½ is not 21/2, and 10² is not 102
    if language in ("tr", "az"):
        text = text.translate(_TURKIC_LOWERCASE)
    text = _IGNORED_CHARACTERS.sub("", text.lower()).translate(_EQUIVALENT_LETTERS)
    if language != "yi":
        text = _HEBREW_POINTS.sub("", text)
    if text.isdecimal():
        return "".join(str(unicodedata.decimal(digit)) for digit in text)
    # Recompose the Thai and Lao vowel "am", which NFKC decomposes but users count as one character.
    text = text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    return unicodedata.normalize("NFC", text.translate(_LETTERS_BY_LANGUAGE.get(language, {})))


def remove_optional_marks(word: str, language: str, *, is_uppercase: bool) -> str:
    """Return `word` without the diacritics that are optional in `language`.

    Only an unmarked form matches a marked one, so words with different marks remain distinct.
    """
    if word in DIACRITIC_HOMOGRAPHS:
        return word
    if language == "ar":
        return _ARABIC_INITIAL_HAMZA.sub("ا", word)
    if is_uppercase and language == "el":
        return unicodedata.normalize(
            "NFC", unicodedata.normalize("NFD", word).replace("\u0301", "")
        )
    if language == "en" or (is_uppercase and language in ("fr", "it")):
        letters = (unicodedata.normalize("NFD", letter) for letter in word)
        return "".join(
            parts[0] if parts[0] < "\u0400" else letter
            for parts, letter in zip(letters, word, strict=True)
        ).translate(_LATIN_LETTERS)
    if is_uppercase:
        word = word.replace("ß", "ss")
    return word.translate(_OPTIONAL_MARKS.get(language, {}))


def join_words(words: list[str]) -> str:
    """Join `words` with spaces, except in scripts without spaces."""
    text = " ".join(words)
    if text.isascii():
        return text
    joined_text: str = regex.sub(
        rf"(?V1)(?<={UNSPACED_SCRIPT_PATTERN}) | (?={UNSPACED_SCRIPT_PATTERN})", "", text
    )
    return joined_text
