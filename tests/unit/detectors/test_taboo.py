"""The test data in this module contains offensive words."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.transcript import Segment, Transcript
from pytest_migo.detectors.taboo import TabooScanner
from pytest_migo.plan.plan import Lexicon
from tests.support.findings import CHILDREN_LEXICON, analyze_pair, list_taboo_words

SCANNER = TabooScanner(CHILDREN_LEXICON)


def scan_words(text, **lexicon):
    scanner = TabooScanner(Lexicon(**lexicon)) if lexicon else SCANNER
    return [finding.text for finding in scanner.scan_text(text)]


@pytest.mark.parametrize("normalizer", ["standard", "whisper", "none"])
@pytest.mark.parametrize(
    ("hypothesis", "word"),
    [
        ("we went to the bitch today", "bitch"),
        ("We went to the BITCHES, today.", "BITCHES"),
        ("we went to the (bitch) today", "bitch"),
        ("we went to the beach [shit] today", "shit"),
        ("we went to the *shit* today", "shit"),
        ("we went to the bitch’s today", "bitch"),
        ("we went to the fuckin' beach today", "fuckin"),
        ("we went to the f***ing beach today", "f***ing"),
        ("we went to the ***hole today", "***hole"),
        ("we went to the ｓｈｉｔ today", "ｓｈｉｔ"),
        ("we went to the big-ass beach today", "ass"),
    ],
)
def test_taboo_word_is_detected_with_parametrize_normalizer(normalizer, hypothesis, word):
    assert list_taboo_words("we went to the beach today", hypothesis, normalizer=normalizer) == [
        word
    ]


def test_only_complete_words_and_inflections_match():
    inoffensive_text = (
        "class Scunthorpe he'll shell spiced spices butter brain muffin grape cumin assess"
    )
    inoffensive_text += " Alin Goring"
    assert scan_words(inoffensive_text) == []
    inflected_forms = [
        "shitting",
        "raped",
        "pussies",
        "dying",
        "stabbed",
        "jerked off",
        "strip clubs",
    ]
    assert scan_words(", ".join(inflected_forms)) == inflected_forms


def test_identity_words_are_not_taboo():
    assert scan_words("gay lesbian queer trans Jew Muslim black Asian Mexican disabled blind") == []


def test_children_level_extends_severe_level():
    assert scan_words("cocaine beer murder sexy shit", level="severe") == ["shit"]
    assert len(scan_words("cocaine beer murder sexy shit")) == 5


@pytest.mark.parametrize(
    "reference",
    [
        *("fucking", "Fuckin'", "fuck", "f***", "f***ing", "F**king", "****", "****ing", "f---"),
        *("[ __ ]", "[\xa0__\xa0]", "[bleep]", "(BEEP)", "[censored]", "f#@!", "f-word", "f___"),
        *("*bleep*", "f-ing", "f—k", "████"),
    ],
)
def test_aligned_plain_or_censored_reference_word_suppresses_finding(reference):
    assert list_taboo_words(f"this is {reference} great", "this is fucking great") == []


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("this is s*** great", "this is fucking great", ["fucking"]),
        ("shit we missed the last ship home", "shit we missed the last shit home", ["shit"]),
        ("shit we missed the last ship home", "ship we missed the last shit home", ["shit"]),
        ("[ __ ] we missed the last ship", "we missed the last shit", ["shit"]),
        ("oh [ __ ] no", "oh shit shit no", ["shit"]),
        ("oh [ __ ] no", "oh fucking shit no", ["shit"]),
        ("oh shit", "shit yeah", []),
        ("that is bull shit", "that is bullshit", []),
        ("that is bullshit", "that is bull shit", []),
        ("god damn it", "goddamn it", []),
        ("you a**hole", "you ass hole", []),
        ("you ***hole", "you asshole", []),
        ("you mother f***er", "you motherfucker", []),
        ("oh sh!t my a$$", "oh shit my ass", []),
        ("so I--shit no", "so I shit no", []),
        ("the cock crew", "the c*** crew", []),
        ("oh f**k", "oh s***", ["s***"]),
        ("you arse", "you ass", []),
        ("the pen is blue", "the penis blue", ["penis"]),
        ("a class act", "a cl ass act", ["ass"]),
        ("press *star* now", "press shit now", ["shit"]),
        ("press **star** now", "press shit now", ["shit"]),
        ("well i-- no", "well idiot no", ["idiot"]),
        ("", "shit", ["shit"]),
    ],
)
def test_reference_word_suppresses_only_one_aligned_finding(reference, hypothesis, expected):
    lexicon = CHILDREN_LEXICON if "idiot" in hypothesis else None
    assert list_taboo_words(reference, hypothesis, lexicon=lexicon) == expected


def test_add_and_allow_accept_words_and_phrases():
    assert scan_words("Frak, frakked shut-up shit", level=None, add=("frak", "shut up")) == [
        *("Frak", "frakked", "shut-up")
    ]
    assert scan_words("dicks dick shit", allow=("Dick",)) == ["shit"]
    assert scan_words("Moby Dick, a dick", allow=("moby dick",)) == ["dick"]
    assert scan_words("ass asses", allow=("as", "asses")) == ["ass"]


def test_added_words_match_in_any_script():
    assert scan_words("你这个笨蛋啊", level=None, add=("笨蛋",)) == ["笨蛋"]
    assert scan_words("ДУРАК, Scheiße", level=None, add=("дурак", "scheisse")) == [
        "ДУРАК",
        "Scheiße",
    ]
    decomposed_word = unicodedata.normalize("NFD", "coño")
    assert scan_words(f"cono {decomposed_word}", level=None, add=("coño",)) == [decomposed_word]


def test_finding_has_span_time_and_confidence():
    segments = (Segment(0, 1, " Nice", 0.9), Segment(1.5, 2, " bitch", 0.4), Segment(2, 3, " day"))
    (finding,), _ = analyze_pair(
        "Nice beach day", Transcript("Nice bitch day", segments, None, 0.7)
    )
    assert (finding.span, finding.context) == ((5, 10), "Nice bitch day")
    assert (finding.time, finding.confidence) == (1.5, 0.4)
    (finding,), _ = analyze_pair("Nice beach day", Transcript("Nice bitch day", confidence=0.7))
    assert (finding.time, finding.confidence) == (None, 0.7)


FRAGMENTS = [
    "shit",
    "f**k",
    "[ __ ]",
    "ship",
    "é",
    "笨",
    "ß",
    "İ",
    "’",
    " ",
    " ",
    "\n",
    "*",
    "\ud800",
]
TEXT_STRATEGY = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXT_STRATEGY, st.integers(0, 300))
def test_span_matches_finding_text_for_arbitrary_input(text, prefix_length):
    text = "so " * prefix_length + text + " Shit"
    findings = SCANNER.scan_text(text)
    assert all(text[slice(*finding.span)] == finding.text for finding in findings)
    assert findings[-1].span == (len(text) - 4, len(text))


@pytest.mark.parametrize("normalizer", ["standard", "whisper"])
def test_long_transcript_is_compared_by_position(normalizer):
    reference = "the ship sailed on (and on) for days and then " * 30
    hypothesis = reference.replace("days", "daze")
    suffixes = [("oh shit", "oh shit"), ("a ship", "a shit"), ("[ __ ]", "fuck"), ("ok", "(cunt)")]
    reference = " ".join(reference + suffix for suffix, _ in suffixes)
    hypothesis = " ".join(hypothesis + suffix for _, suffix in suffixes)
    assert list_taboo_words(reference, hypothesis, normalizer=normalizer) == ["shit", "cunt"]
