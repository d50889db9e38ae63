"""Token classification, spelling, symbols and compounds in languages other than English."""

import re
import unicodedata
from collections.abc import Iterable

from pytest_migo.normalization import locales
from pytest_migo.normalization.characters import SHARP_S_WORDS, fold_text
from pytest_migo.normalization.chinese import CHINESE_LANGUAGES, simplify_character
from pytest_migo.normalization.english.vocabulary import ROMAN_NUMERALS
from pytest_migo.normalization.hesitations import BACKCHANNEL_SPELLINGS, normalize_hesitation
from pytest_migo.normalization.tables import parse_table, parse_word_set
from pytest_migo.normalization.tokenizer import DECIMAL_POINT_LANGUAGES, UNKNOWN_WORD
from pytest_migo.normalization.tokens import (
    CURRENCY_SIGNS,
    Replacement,
    Token,
    TokenKind,
    get_token,
)

# Symbol names do not collide between languages, so all languages share this table.
SYMBOL_NAMES = {
    "%": """prozent pourcent porciento porcento percento procent prosent prosenttia persen yüzde
        процент процента процентов відсотків بالمئة بالمائة प्रतिशत
        パーセント 퍼센트 เปอร์เซ็นต์""",
    "€": "euro euros евро ユーロ 欧元 유로 يورو",
    "$": "dollar dollars dólar dólares dollaro dollari доллар доллара долларов ドル 美元 달러",
    "r$": "real reais",
    "£": "pfund livre livres libra libras sterline pond",
    "¥": "yen",
    "₹": "रुपए रुपया",
    "₽": "рубль рубля рублей",
    "+": "plus más più mais плюс",
    "-": "minus moins menos meno минус マイナス 负 零下",
    "°": "grad degré degrés grado grados gradi grau graus graden градус градуса градусов 度",
    ".": "punkt point punto ponto punt точка",
    "@": "at arroba arobase chiocciola собака",
    "km": "公里 キロ",
    "kg": "kilo kilos 公斤 キロ",
    "dr": "doktor docteur doctor doutor dokter",
    "prof": "professor professeur profesor professore",
    "mme": "madame",
    "mlle": "mademoiselle",
    "sr": "señor senhor",
    "sra": "señora senhora",
    "nr": "nummer",
    "zb": "zumbeispiel",
    "usw": "undsoweiter",
    "bzw": "beziehungsweise",
    "dh": "dasheisst",
    "ca": "circa zirka",
    "mio": "million millionen",
    "mrd": "milliarde milliarden",
    "st": "sankt saint sint",
    "dra": "doctora doutora",
    "srta": "señorita senhorita",
    "ud": "usted",
    "uds": "ustedes",
    "sig": "signor signore",
    "dott": "dottor dottore",
    "etc": "etcetera etcétera",
    "zł": "złoty złote złotych",
    "₺": "lira tl",
    "tl": "lira",
    "₩": "원",
    "§": "paragraf paragraph",
    "км": "километр километра километров",
    "кг": "килограмм килограмма килограммов",
    "см": "сантиметр сантиметра сантиметров",
    "руб": "рубль рубля рублей",
    "млн": "миллион миллиона миллионов",
    "тд": "такдалее",
}
_LOCAL_NAMES = parse_table("""
    ja¥:円 zh¥:元,块 yue¥:元,蚊 de&:und fr&:et es&:y it&:e pt&:e nl&:en sv&:och da&:og no&:og
    pl&:i ru&:и nl-:min
""")
RANGE_WORDS = parse_table("""
    zh:到,至 yue:到,至 ja:から ko:에서 de:bis fr:à es:a it:a pt:a nl:tot sv:till da:til no:til
    pl:do ru:до tr:ila hi:से ar:إلى,الى
""")
# Units that require a preceding number or degree sign. Other unit names come from CLDR.
UNITS = {
    "h": "heure heures hora horas uhr stunde stunden",
    "c": "celsius centígrados centigradi",
    "м": "метр метра метров",
    "г": "грамм грамма граммов",
}
# Abbreviations that require a trailing period.
DOTTED_ABBREVIATIONS = {"m": "monsieur", "те": "тоесть"}
SHORT_FORMS = frozenset(
    {
        *SYMBOL_NAMES,
        *UNITS,
        *locales.UNIT_SYMBOLS,
        *DOTTED_ABBREVIATIONS,
        *ROMAN_NUMERALS,
        "z",
        "d",
        "т",
    }
    - {"i"}
)
# Before a homorganic consonant, a nasal can be written as anusvara: हिन्दी and हिंदी.
# Anusvara can also replace chandrabindu on a long vowel: माँ and मां.
_HINDI_NASAL = re.compile(
    "ङ्(?=[क-घ])|ञ्(?=[च-झ])|ण्(?=[ट-ढ])|न्(?=[त-ध])|म्(?=[प-भ])|(?<=[\u093e\u0942आऊए])\u0901"
)
# The glide before a final vowel is optional: गयी and गई.
_HINDI_GLIDE = re.compile("(?<=[^\u094d])(?:यी|ये)(?=\u0902?$)")
# The tone mark of a final oa, oe or uy can be on either vowel: hoà and hòa.
_VIETNAMESE_TONE = re.compile("(o(?=[ae])|(?<!q)u(?=y))([aey])([\u0300\u0301\u0303\u0309\u0323])$")
# Languages in which spacing inside a word or phrase is not standardized.
_FREE_SPACING_LANGUAGES = frozenset({"ko", "ur"})
_MAX_AMBIGUOUS_PART_LENGTH = 3
_PERSIAN_PREFIXES = parse_word_set("می نمی بی هم")
_PERSIAN_SUFFIXES = parse_word_set("ها های هایی تر ترین ام ای ایم اید اند اش")
# A one-syllable Korean word joins only to a dependent noun, an auxiliary, a counter or a particle.
_KOREAN_DEPENDENT = re.compile(
    "[수것거게때뿐듯적줄데등중"
    "주줘드보봐있없하해했합할한않싶되된돼됩같개명분년월일원시살층은는을를에의입]"
)
# These modifiers form compounds with another meaning: 큰 집 and 큰집.
_KOREAN_COMPOUND = re.compile("(?:큰|작은|잘|못|안|한|우리|밤|이|그|저|물|산|눈) ")
FRENCH_ROMAN_ORDINAL = re.compile("([ivx]+)(e|ème|er|re|ère)")


def classify_token(
    language: str, surface_form: str, kind: TokenKind
) -> tuple[str, str, TokenKind, bool, bool]:
    if hesitation := normalize_hesitation(surface_form, language):
        return hesitation, surface_form, "hesitation", True, True
    word = _normalize_spelling(surface_form, language)
    needs_context = kind in ("symbol", "digits") or word == UNKNOWN_WORD
    has_marks = kind == "word" and ("'" in word or not word.isascii())
    has_variants = needs_context or has_marks or word in SHORT_FORMS
    has_variants = has_variants or (language == "fr" and bool(FRENCH_ROMAN_ORDINAL.fullmatch(word)))
    return BACKCHANNEL_SPELLINGS.get(word, word), surface_form, kind, needs_context, has_variants


def _normalize_spelling(surface_form: str, language: str) -> str:
    """Return the canonical spelling among the variants of `surface_form` in `language`."""
    word = surface_form if surface_form in SHARP_S_WORDS else surface_form.replace("ß", "ss")
    if language in CHINESE_LANGUAGES:
        word = "".join(map(simplify_character, word)).replace("〇", "零")
    elif language == "ja":
        word = word.replace("〇", "零")
    elif language == "hi":
        word = _HINDI_GLIDE.sub(lambda end: "ई" if end[0] == "यी" else "ए", word)
        word = _HINDI_NASAL.sub("\u0902", word)
    elif language == "it" and word.endswith("chè"):
        word = word[:-1] + "é"
    elif language == "vi" and len(word) < 8:
        parts = _VIETNAMESE_TONE.sub(r"\1\3\2", unicodedata.normalize("NFD", word))
        word = unicodedata.normalize("NFC", parts)
    return word


def rewrite_tokens(
    language: str, tokens: list[Token], index: int, cursor: int
) -> Replacement | None:
    """Move a currency sign after its amount (the spoken order), and merge groups: "1 200"."""
    token = tokens[index]
    previous_token, next_token = get_token(tokens, index - 1), get_token(tokens, index + 1)
    is_brazilian_real = (previous_token.word, token.joiner, token.word) == ("r", "", "$")
    if is_brazilian_real and index > cursor and next_token.kind == "digits":
        sign = token._replace(word="r$", surface_form="r$")
        return Replacement(index - 1, index + 2, [next_token, sign])
    start_index = index + (token.kind == "symbol" and token.word in CURRENCY_SIGNS)
    if get_token(tokens, start_index).kind != "digits":
        return None
    if start_index > index and previous_token.kind == "digits" and next_token.joiner != "":
        return None  # 5 € 10 €
    end, digits = start_index + 1, tokens[start_index].word
    if len(digits) <= 3 and digits.isdigit() and language not in DECIMAL_POINT_LANGUAGES:
        while (
            end < len(tokens)
            and end - start_index < 5
            and _is_thousands_group(*tokens[end - 1 : end + 1])
        ):
            if _is_modifier(tokens, end):
                break
            digits += tokens[end].word
            end += 1
    if end == index + 1:
        return None
    number = tokens[end - 1]._replace(
        word=digits,
        surface_form=digits,
        joiner=tokens[start_index].joiner if start_index == index else None,
    )
    return Replacement(index, end, [number, *tokens[index:start_index]])


def _is_modifier(tokens: list[Token], index: int) -> bool:
    """Whether the digit group at `index` starts a compound: "2 100-Euro-Scheine"."""
    next_token = get_token(tokens, index + 1)
    return next_token.joiner == "-" and next_token.kind == "word" and tokens[index].word[0] != "0"


def _is_thousands_group(previous_token: Token, token: Token) -> bool:
    is_spaced = (
        token.joiner is None
        and not previous_token.punctuation.strip()
        and previous_token.word.isdigit()
    )
    is_repetition = token.word == previous_token.word != "000"  # a repetition loop
    return (
        is_spaced
        and not is_repetition
        and token.kind == "digits"
        and len(token.word.partition(".")[0]) == 3
    )


def get_symbol_names(symbol: str, language: str, locale: str) -> list[str]:
    if symbol == "$" and locales.is_peso_locale(locale):
        return ["peso", "pesos"]
    return [*SYMBOL_NAMES.get(symbol, "").split(), *_LOCAL_NAMES.get(language + symbol, ())]


def join_letters(names: Iterable[str], language: str) -> tuple[str, ...]:
    """Return each of `names` in normalized spelling, without spaces, hyphens or apostrophes."""
    folded_parts = (re.split("[ '-]", fold_text(name, language)[0]) for name in names)
    return tuple(
        "".join(_normalize_spelling(word, language) for word in name) for name in folded_parts
    )


def can_join(parts: list[Token], language: str) -> bool:
    """Whether `parts` equal their compound. False by default: "sobre todo" is not "sobretodo"."""
    if language == "ar" and len(parts) == 2 and parts[0].word == "و":
        return True  # the conjunction is written with or without a space
    if language == "de":
        return all(
            part.case == "title" and len(part.word) > _MAX_AMBIGUOUS_PART_LENGTH for part in parts
        )
    if language == "fa":
        return parts[0].word in _PERSIAN_PREFIXES or parts[-1].word in _PERSIAN_SUFFIXES
    if language == "ko" and _KOREAN_COMPOUND.match(" ".join(part.word for part in parts)):
        return False
    if language == "ko" and any(len(part.word) == 1 for part in parts):
        return all(_KOREAN_DEPENDENT.match(part.word) for part in parts[1:])
    return language in _FREE_SPACING_LANGUAGES
