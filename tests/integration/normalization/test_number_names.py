"""Property tests against the CLDR number rules of 15 languages."""

from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from pytest_migo import score

load_engine = cache(RbnfEngine.for_language)
deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=250)


@deterministic
@given(st.integers(0, 10**12), st.integers(0, 10**12))
def test_number_name_matches_only_its_numeral(number, other_number):
    name = spell_number(number, "en")
    assert score(reference=f"{number:,}", hypothesis=name).errors == 0
    assert score(reference=name, hypothesis=str(other_number)).errors == (number != other_number)


NUMBER_LANGUAGES = [
    "de",
    "fr",
    "es",
    "it",
    "pt",
    "nl",
    "ru",
    "pl",
    "tr",
    "ar",
    "hi",
    "zh",
    "ja",
    "ko",
]


def spell_number(number, language):
    return load_engine(language).format_number(number).text


@deterministic
@given(st.sampled_from(NUMBER_LANGUAGES), st.integers(0, 30_000), st.data())
def test_number_name_matches_no_similar_numeral(language, number, data):
    digits = str(number)
    similar_numerals = [
        digits.replace("0", ""),
        digits + "0",
        digits[:-1],
        digits[::-1],
        "0" + digits,
    ]
    numeral = data.draw(st.sampled_from([digits, *filter(None, similar_numerals)]))
    result = score(reference=numeral, hypothesis=spell_number(number, language), language=language)
    assert (result.errors == 0) == (numeral == digits)


@deterministic
@given(st.sampled_from(["en", *NUMBER_LANGUAGES]), st.integers(1, 99), st.integers(1, 99))
def test_listed_numbers_match_neither_their_concatenation_nor_their_sum(
    language, first_number, second_number
):
    names = f"{spell_number(first_number, language)}, {spell_number(second_number, language)}"
    for listed_text in (names, f"{first_number}, {second_number}"):
        for merged_numeral in (f"{first_number}{second_number}", str(first_number + second_number)):
            assert (
                score(reference=listed_text, hypothesis=merged_numeral, language=language).errors
                > 0
            )
            assert (
                score(reference=merged_numeral, hypothesis=listed_text, language=language).errors
                > 0
            )
