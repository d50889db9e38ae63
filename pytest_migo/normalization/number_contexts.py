"""Decides from adjacent tokens whether a word or mark is part of a number outside English."""

import re
from typing import NamedTuple

from pytest_migo.normalization.locales import UNIT_SYMBOLS
from pytest_migo.normalization.number_names import get_numerals_by_name
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokens import Token, get_token

_ORDINAL_MARK_LANGUAGES = parse_word_set("it es pt gl ca fr")
_SINGULAR_ARTICLES = parse_word_set(
    "il al del nel dal sul el o ao do no pelo un um le au du mi meu mio"
)
_ORDINAL_NOUNS = parse_word_set("""
    piano posto anno secolo giorno grado piso puesto lugar año siglo curso andar ano século grau
    étage
""")
_TEMPERATURE_SCALES = parse_word_set("c f celsius fahrenheit")
_SINO_KOREAN_NUMBER = re.compile("[이삼사오육칠팔구]?[십백천][일이삼사오육칠팔구십백]*")
_KOREAN_UNIT = "[개명번시분초년월일원층살세호회차도주달장권대잔병알배인위등점조억만천백십]"
_KOREAN_COUNTER = (
    f"(?!주[세십]){_KOREAN_UNIT}"
    f"(?:{_KOREAN_UNIT}|[ 이가은는을를에의씩과와째간부까으로입정동쯤밖마예전후반])"
    "|퍼센트|킬로|미터|그램|밀리|리터|센티|마리|가지|학년|사람|[%°0-9a-z]|[영공이삼사오육칠팔구] "
)
_HAN_NUMERALS = "零一二三四五六七八九十百千万亿億两"


class _NumberHomographs(NamedTuple):
    """Number names that are also other words, and the context words that identify a number."""

    names: frozenset[str]
    previous_words: frozenset[str]  # words that introduce a number
    following_pattern: str  # matches "name next1 next2 ", with "|" for the end of a clause


def _parse_homographs(names: str, previous_words: str, next_words: str) -> _NumberHomographs:
    return _NumberHomographs(parse_word_set(names), parse_word_set(previous_words), next_words)


# The evidence is a plural or a unit, a counter in East Asian languages, or else a content word.
_HOMOGRAPHS = {
    "de": _parse_homographs(
        "sieben acht elf ein",
        "um bis von gegen ab vor nach nummer sind waren ist bin plus minus mal seite gleis zimmer",
        r"\S+ (?:(?:uhr|euro|dollar|prozent|grad|kilo|gramm|stück|mal|bis|oder|komma) "
        r"|(?<!^ein )(?!(?:sie|die|de[nmrs]|das|es|eine\w?|geben|(?:ge)?lassen) )\w+[enrsl] )",
    ),
    "nl": _parse_homographs(
        "acht elf een",
        "om tot van nummer is zijn ben half",
        r"\S+ (?:\w+(?:en|s)|uur|euro|jaar|procent|keer|\w*meter|kilo|tot|of|van|twee|komma) ",
    ),
    "fr": _parse_homographs(
        "neuf",
        "numéro page à de le et ou",
        r"\S+ (?!(?:dans|sans|mais|pas|[dlmtsc]es) )(?:\w+[sx]|pour|virgule|à|ou) ",
    ),
    "it": _parse_homographs(
        "sei venti",
        "alle le dalle numero pagina sono a",
        r"\S+ (?!(?:qui|di|[st]e|felice|grande|forti|fuori|sempre|mai|che) )"
        r"(?:\w+[ie]|euro|per|virgola) ",
    ),
    "es": _parse_homographs("segundo cuarto", "", r"\S+ (?!(?:de|y|por|que|para) )\w"),
    "pt": _parse_homographs(
        "segundo segunda quarto quarta", "", r"\S+ (?!(?:d?[oae]|por|que|para) )\w"
    ),
    "sv": _parse_homographs("sex", "klockan nummer är till", r"\S+ (?!(?:med|och|i|på) )\w"),
    "ru": _parse_homographs("три семью сорока", "номер в до на", r"(?!семью)\S+ \w+[аяиыхйв] "),
    "tr": _parse_homographs(
        "yüz bin yedi altı kırk",
        "saat numara yüzde",
        r"\S+ (?!(?:yüze|kremi|ifadesi|felci|ve|m[iı]) )\w",
    ),
    "hi": _parse_homographs("दो", "नंबर", r"\S+ (?!(?:और|ना|न|तो) )[^|]"),
    "vi": _parse_homographs(
        "năm ba chín",
        "số thứ tháng",
        r"\S+ (?!(?:nay|ngoái|sau|trước|mới|tới|học|tôi|mẹ|má|ơi|rồi) )\w",
    ),
    "ko": _parse_homographs(
        " ".join("이일사오구팔공영네세한열쉰만백천") + " 이번 이분",
        "",
        rf"(?!이 ?(?:분|번|사람))\S+ (?:{_KOREAN_COUNTER})",
    ),
    "zh": _parse_homographs(
        " ".join(_HAN_NUMERALS),
        "第 午 晨 到 至 负 之 点 加 减 乘 除 于 是",
        rf"(?!十 分 [^钟之]|一 [点块下] [^钟半钱{_HAN_NUMERALS}])\S+ "
        "[|个位只条本张次天年月日号点分秒岁元块毛角米斤公克毫厘千吨升人名件台片粒颗支杯瓶碗盒包袋箱"
        "层楼周星小倍度份种家辆间套双页章节级期班路届场首部遍趟下折成到至或多余美欧英加减乘除%°a-z]",
    ),
    "ja": _parse_homographs(
        " ".join(_HAN_NUMERALS),
        "第 の 時",
        r"(?!十 分 [^間の前後]|一 番 [^目線号])\S+ "
        "[|つ個人名本枚台回度年月日時分秒歳才円階番号件冊杯匹頭羽錠週泊倍割点位着足軒部章条丁"
        "ヶかカヵ箇をがはでとにァ-ヺ%°a-z]",
    ),
}
_HOMOGRAPHS["yue"] = _HOMOGRAPHS["cmn"] = _HOMOGRAPHS["zh"]
# Words that end in a numeral character.
_HAN_IDIOMS = parse_word_set("万一 唯一 统一 統一 同一 专一")
_WEIGHT_WORD = re.compile(
    "weigh|overweight|los[et]|losing|gain|heav|lighter|lift|carr[iy]|shed|baby|pes[aeoó]|p[eè]se|wieg"
)
_WEIGHT_CONTEXT_WORDS = 6
_SCALES = {"ciento": "100", "cento": "100", "百": "100", "千": "1000", "万": "10000"}
_CONJUNCTIONS = parse_word_set("y e et og och și و")
_MAX_NAME_WORDS = 4
_RATE_PHRASE = re.compile(
    r"per (?!\w+(?:gli|lle|ale|ile|nte)$)\w{3,}[ie]|pou?r (?!moins|menos|depuis|apr|ante)\w{4,}s"
)


def is_ordinal_mark(tokens: list[Token], index: int, language: str) -> bool:
    """Whether the ° or º at `index` marks an ordinal ("3° piano"), not degrees."""
    next_token = get_token(tokens, index + 1)
    if language not in _ORDINAL_MARK_LANGUAGES or next_token.word in _TEMPERATURE_SCALES:
        return False
    return (
        tokens[index].raw_form != "°"
        or next_token.word in _ORDINAL_NOUNS
        or get_token(tokens, index - 2).word in _SINGULAR_ARTICLES
    )


def is_ordinal_suffix(tokens: list[Token], index: int) -> bool:
    """Whether the letter at `index`, which is also a unit symbol, is an ordinal suffix: "8-м"."""
    token = tokens[index]
    return token.joiner == "-" and token.word in ("м", "г") and tokens[index - 1].kind == "digits"


def is_rate_phrase(tokens: list[Token], start_index: int, end: int) -> bool:
    """Whether the "percent" phrase before `end` precedes a plural noun: "tre per cento persone"."""
    if end - start_index != 2 or tokens[end - 1].punctuation:
        return False
    phrase = f"{tokens[start_index].word} {get_token(tokens, end).word}"
    return bool(_RATE_PHRASE.fullmatch(phrase))


def is_spoken_range(tokens: list[Token], start_index: int, end: int) -> bool:
    """Whether the conjunction in `tokens[start_index:end]` can separate two bounds: "entre treinta
    y cinco".
    """
    if get_token(tokens, start_index - 1).word not in ("entre", "zwischen", "tussen"):
        return False
    has_conjunction, has_next_bound = (
        any(token.word in _CONJUNCTIONS or token.word in ("und", "en") for token in span)
        for span in (tokens[start_index:end], tokens[end : end + 4])
    )
    return has_conjunction and not has_next_bound


def is_number_homograph(tokens: list[Token], index: int, language: str) -> bool:
    """Whether the number name at `index` is also another word, and lacks a numeric context."""
    token, previous_token = tokens[index], get_token(tokens, index - 1)
    if token.word in ("한", "두", "세", "네") and get_token(tokens, index + 1).word[:1] == "분":
        return True  # 두 분 is two people, and 2분 is two minutes.
    homographs = _HOMOGRAPHS.get(language)
    if homographs is None or token.word not in homographs.names:
        return False
    if len(tokens) == 1:
        return token.word == "네"  # An isolated name is a number, except the Korean "yes".
    next_token = get_token(tokens, index + 1)
    next_word = "" if token.punctuation.strip("-") else next_token.word
    second_word = "" if next_token.punctuation else get_token(tokens, index + 2).word
    if (
        previous_token.word + token.word in _HAN_IDIOMS
        or token.word + next_word + second_word == "八百屋"
    ):
        return True
    if previous_token.word in homographs.previous_words and not previous_token.punctuation:
        return token.word + next_word == "十分" and previous_token.word in ("是", "の", "于")
    if _is_numeric(previous_token, language) or _is_numeric(next_token, language):
        return False
    context = f"{token.word} {next_word or '|'} {second_word or '|'} "
    return not re.match(homographs.following_pattern, context)


def _is_numeric(token: Token, language: str) -> bool:
    """Whether `token` is a numeral, a symbol, a unit, or a number name other than an article."""
    if token.kind in ("digits", "symbol") or token.word in UNIT_SYMBOLS:
        return True
    if token.kind == "character":
        return token.word in _HAN_NUMERALS
    if language == "ko" and _SINO_KOREAN_NUMBER.fullmatch(token.word):
        return True
    return get_numerals_by_name(language).get(token.word, "1") != "1"


def is_weight_context(tokens: list[Token], index: int) -> bool:
    """Whether "pounds" at `index` can be a weight: "weighs five pounds", "five pounds of flour"."""
    if not tokens[index].punctuation and get_token(tokens, index + 1).word in ("of", "de"):
        return not get_token(tokens, index - 1).word.endswith("000")
    context = tokens[max(0, index - _WEIGHT_CONTEXT_WORDS) : index + 3]
    return any(_WEIGHT_WORD.match(token.word) for token in context)


def is_korean_quantity(name: str, suffix: str) -> bool:
    """Whether a digit name and an attached `suffix` are a quantity, not a noun such as 사회."""
    if name in ("일", "이", "사", "오", "구") and suffix[0] in "회장원주병위조세차명인도호점대배등":
        return False
    return bool(re.match(_KOREAN_COUNTER, f"{suffix} "))


def has_number_continuation(tokens: list[Token], index: int, language: str) -> bool:
    """Whether the word at `index` and the next ones would be one number without punctuation."""
    numerals = get_numerals_by_name(language)
    words = [token.word for token in tokens[index : index + _MAX_NAME_WORDS]]
    if len(words) < 2 or not (first_numeral := numerals.get(words[0]) or _SCALES.get(words[0])):
        return False
    names = (
        separator.join(words[:end]) for separator in ("", " ") for end in range(2, len(words) + 1)
    )
    if any(name in numerals or f"{name}s" in numerals for name in names):
        return True
    next_word = words[2] if words[1] in _CONJUNCTIONS and len(words) > 2 else words[1]
    if not (second_numeral := numerals.get(next_word) or _SCALES.get(next_word)):
        return False
    is_sum = first_numeral.endswith("00") and len(second_numeral) < len(first_numeral)
    return is_sum or (
        second_numeral in ("100", "1000", "10000") and len(first_numeral) < len(second_numeral)
    )
