"""Context-free classification and spelling normalization of English tokens."""

import re
from functools import cache, lru_cache

from pytest_migo.normalization.english.abbreviations import FULL_FORMS, SHORT_FORMS, SYMBOLS
from pytest_migo.normalization.english.contractions import (
    INFORMAL_CONTRACTIONS,
    is_missing_apostrophe,
)
from pytest_migo.normalization.english.numbers import CARDINAL_VALUES, NUMBER_WORDS, SMALL_ORDINALS
from pytest_migo.normalization.hesitations import BACKCHANNEL_SPELLINGS, normalize_hesitation
from pytest_migo.normalization.homographs import CASED_UNITS
from pytest_migo.normalization.tables import parse_word_set
from pytest_migo.normalization.tokenizer import UNKNOWN_WORD
from pytest_migo.normalization.tokens import TokenKind

ROMAN_NUMERALS = {
    ten + unit: 10 * tens + value
    for tens, ten in enumerate(("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"))
    for value, unit in enumerate(("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"))
}
BRITISH_ISE = re.compile(r"(?<=\w{3}[iy])s(?=(?:e[sdr]?|ers|ing|able|ations?|ational)$)")
# Productive British stems, which form more words than a table can list.
_BRITISH_STEMS = {
    "(?:(?<=col|lab|hum|vap|tum|arm|fav|hon)|(?<=ighb|havi|flav|harb))our": "or",
    "(?<=h)ae(?=m)|(?<=p)ae(?=di)|(?<=[kn])ae(?=mi|sth|co)|(?<=pal|hal)ae(?=o)": "e",
    "^oe(?=de|s[ot])": "e",
    "(?<=met|lit)re(?=s?$)|(?<=fib)re|(?<=cent)re(?=[^ds])": "er",
    "(?:(?<=label|model|level|equal|rival|ancel|ravel)|(?<=fuel))l(?=ed|ing)": "",
    "(?<=lik|liv|siz|mov|lov)e(?=abl)": "",
    "(?<=^gr)e(?=y[^h])": "a",
}
_BRITISH_STEM = re.compile("|".join(f"({stem})" for stem in _BRITISH_STEMS))
_AMERICAN_LETTERS = ["", *_BRITISH_STEMS.values()]
_BRITISH_PREFILTER = re.compile("our|[ao]e|[tbg]re|ll[ei]|eabl")
_CASED_UNIT_WORDS = frozenset(map(str.lower, CASED_UNITS))
CLITICS = parse_word_set("'s 'd 'm 'll 're 've n't")

# Additions and corrections to Whisper's table of British spellings.
_VARIANTS = """
    ok:okay okey:okay archaeology:archeology pummelled:pummeled pummelling:pummeling
    snowploughs:snowplows flier:flyer fliers:flyers adviser:advisor advisers:advisors
    acknowledgement:acknowledgment doughnut:donut doughnuts:donuts whisky:whiskey barbeque:barbecue
    focussed:focused focussing:focusing benefitted:benefited benefitting:benefiting blonde:blond
    adaptor:adapter adaptors:adapters kerb:curb liquorice:licorice goodby:goodbye
    enquiry:inquiry enquiries:inquiries enquire:inquire philtre:philter philtres:philters
    racquet:racket racquets:rackets skilful:skillful wilful:willful lasagne:lasagna amuck:amok
    duffle:duffel imposter:impostor protestor:protester protestors:protesters lynchpin:linchpin
    collectable:collectible collectables:collectibles adrenalin:adrenaline hiccough:hiccup
    tho:though thru:through til:till 'til:till 'em:em 'cause:cause ohh:oh ohhh:oh woah:whoa
    maam:ma'am shew:show shewn:shown shewed:showed oer:o'er neer:ne'er
"""
_FALSE_VARIANTS = parse_word_set("tonne tonnes groyne groynes analyses paralyses")
_OTHER_WORDS_WITH_VARIANTS = (
    parse_word_set("dollar dollars euro euros pound pounds cent cents") | ROMAN_NUMERALS.keys()
)


@cache
def _load_spellings() -> dict[str, str]:
    from whisper_normalizer.english import EnglishSpellingNormalizer

    table: dict[str, str] = EnglishSpellingNormalizer().mapping
    table |= (pair.partition(":")[::2] for pair in _VARIANTS.split())
    # A tonne is not a ton.
    return {word: table[word] for word in table.keys() - _FALSE_VARIANTS}


def _convert_to_american_spelling(word: str) -> str:
    if (american_spelling := _load_spellings().get(word)) or not _BRITISH_PREFILTER.search(word):
        return american_spelling or word
    return _BRITISH_STEM.sub(lambda stem: _AMERICAN_LETTERS[stem.lastindex or 0], word)


@cache
def _get_words_with_variants() -> frozenset[str]:
    return frozenset(
        {*SHORT_FORMS, *FULL_FORMS, *INFORMAL_CONTRACTIONS, *_OTHER_WORDS_WITH_VARIANTS} - {"i"}
    )


@lru_cache(maxsize=50_000)
def classify_token(surface_form: str, kind: TokenKind) -> tuple[str, str, TokenKind, bool, bool]:
    if kind == "digits":
        word = surface_form.replace("'", "")
        word = SMALL_ORDINALS.get(word) or ("0" + word if word[0] == "." else word)
        return word, surface_form, kind, True, True
    if kind == "symbol":
        return SYMBOLS.get(surface_form, (surface_form,))[0], surface_form, kind, True, True
    if surface_form in NUMBER_WORDS:
        return (
            str(CARDINAL_VALUES.get(surface_form, surface_form)),
            surface_form,
            "number",
            True,
            True,
        )
    if surface_form in CLITICS or surface_form == UNKNOWN_WORD:
        return surface_form, surface_form, kind, True, True
    if surface_form[0] in "uhmea" and (hesitation := normalize_hesitation(surface_form, "en")):
        return hesitation, surface_form, "hesitation", True, True
    word = (
        FULL_FORMS.get(surface_form)
        or BACKCHANNEL_SPELLINGS.get(surface_form)
        or _convert_to_american_spelling(surface_form)
    )
    if "'" in word:
        stem, _, suffix = word.rpartition("'")
        return (
            f"{FULL_FORMS.get(stem) or _convert_to_american_spelling(stem)}'{suffix}",
            surface_form,
            kind,
            False,
            True,
        )
    has_variants = (
        surface_form in _get_words_with_variants()
        or surface_form in _CASED_UNIT_WORDS
        or is_missing_apostrophe(word)
        or not word.isascii()
        or (("is" in word or "ys" in word) and BRITISH_ISE.search(word) is not None)
    )
    if not has_variants and len(surface_form) > 3:
        surface_form = word  # so that "colour blind" concatenates to "colorblind"
    return word, surface_form, kind, surface_form in ("oh", "o", "double", "triple"), has_variants
