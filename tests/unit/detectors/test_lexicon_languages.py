import pytest

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.detectors.finding_detector import FindingDetector
from pytest_migo.detectors.taboo import TabooScanner
from pytest_migo.plan.plan import Lexicon, Rules
from tests.support.findings import CHILDREN_LEXICON, list_taboo_words


def list_covered_languages(languages, *, plan_languages=(), **lexicon_fields):
    detector = FindingDetector(Rules(lexicon=Lexicon(**lexicon_fields)), Scorer(), plan_languages)
    return [language for language in languages if detector.can_detect_taboo(language, "")]


def test_built_in_lists_apply_only_to_english():
    assert list_taboo_words("der Hund", "die Hund", lexicon=CHILDREN_LEXICON, language="de") == []
    assert list_covered_languages([None, "en-GB", "de"]) == [None, "en-GB"]
    assert list_covered_languages(["en"], level=None) == []


@pytest.mark.parametrize("level", ["severe", None])
@pytest.mark.parametrize(
    ("language", "entry"),
    [
        *[("en", "frak"), ("de", "mist"), ("de-AT", "Scheiße"), ("rus", "дурак"), ("zh", "笨蛋")],
        *[("yue", "笨蛋"), ("ja", "ばか"), ("ko", "바보"), ("sr", "budala"), ("sr", "будала")],
        *[("hi", "बेवकूफ"), ("ar", "غبي"), ("no-such-language", "frak"), ("x", "frak")],
    ],
)
def test_unprefixed_entry_covers_single_language_plan(level, language, entry):
    languages = [language]
    actual = list_covered_languages(languages, plan_languages=languages, level=level, add=(entry,))
    assert actual == languages


def test_unprefixed_entry_does_not_cover_other_scripts():
    assert list_covered_languages(["en", "ru", "zh", "ja", "ar"], add=("shut up",)) == ["en"]
    assert list_covered_languages(["de", "ru", "zh"], add=("дурак",)) == ["ru"]


@pytest.mark.parametrize(
    ("languages", "entries", "expected"),
    [
        (["en", "de"], ("shut up",), ["en"]),
        ([None, "de"], ("shut up",), [None]),
        (["de", "fr"], ("Mist",), []),
        (["de", "de-CH"], ("Mist",), ["de", "de-CH"]),
        (["de", "ru", "zh"], ("Mist", "дурак", "笨蛋"), ["de", "ru", "zh"]),
        (["en", "de", "fr"], ("de:Mist", "fr:merde"), ["en", "de", "fr"]),
    ],
)
def test_languages_that_share_a_script_require_prefixes(languages, entries, expected):
    assert list_covered_languages(languages, plan_languages=languages, add=entries) == expected


@pytest.mark.parametrize("entry", ["de:Mist", "de: Mist", "deu:Mist", "de-AT:Mist"])
def test_prefixed_entry_covers_only_its_language(entry):
    assert list_covered_languages(["de-CH", "fr"], add=("shut up", entry)) == ["de-CH"]


def test_prefixed_entry_matches_only_in_its_language():
    lexicon = Lexicon(add=("de:Mist",))
    assert list_taboo_words("Most", "Mist", lexicon=lexicon, language="de") == ["Mist"]
    assert list_taboo_words("most", "mist", lexicon=lexicon, language="en") == []
    assert [finding.text for finding in TabooScanner(lexicon).scan_text("so ein Mist")] == ["Mist"]


def test_allowed_or_wordless_entry_covers_no_language():
    assert list_covered_languages(["de"], add=("Mist", "de:Mist", "de:!!"), allow=("mist",)) == []
