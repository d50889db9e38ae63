import pytest

from tests.support.findings import analyze_pair


def get_keyword_counts(reference, hypothesis, *keywords, **options):
    return analyze_pair(reference, hypothesis, keywords=keywords, **options)[1]


def test_only_occurring_keywords_are_counted():
    assert get_keyword_counts(
        "Acme takes a credit card, says ACME.",
        "acne takes a credit card says acme zenith",
        *("Acme", "credit card", "Zenith", "absent", "car"),
    ) == {"Acme": (2, 1, 1), "credit card": (1, 1, 1), "Zenith": (0, 1, 0)}


def test_keyword_at_different_position_is_not_recognized():
    reference, hypothesis = (
        "acme sells many good things to them",
        "they sells many good things to acme",
    )
    assert get_keyword_counts(reference, hypothesis, "acme") == {"acme": (1, 1, 0)}


def test_only_insertion_inside_phrase_prevents_recognition():
    assert get_keyword_counts("my credit card", "my credit big card", "credit card")[
        "credit card"
    ] == (1, 0, 0)
    assert get_keyword_counts("credit card", "a credit card now", "credit card")["credit card"] == (
        1,
        1,
        1,
    )


def test_overlapping_keywords_are_counted_and_duplicates_are_merged():
    assert get_keyword_counts("credit card", "credit cart", "credit", "credit card", "CREDIT") == {
        "credit": (1, 1, 1),
        "credit card": (1, 0, 0),
    }


def test_keywords_are_normalized_like_transcripts():
    assert get_keyword_counts("it is Formula 1", "it is formula one", "Formula One") == {
        "Formula One": (1, 1, 1)
    }
    assert get_keyword_counts("我在北京", "我在背景", "北京", language="zh") == {"北京": (1, 0, 0)}


@pytest.mark.parametrize("normalizer", ["standard", "whisper"])
def test_possessive_form_of_keyword_is_counted(normalizer):
    reference, hypothesis = (
        "Acme’s fee is the credit card's fee",
        "Acne's fee is the credit card's fee",
    )
    assert get_keyword_counts(
        reference, hypothesis, "Acme", "credit card", normalizer=normalizer
    ) == {
        "Acme": (1, 0, 0),
        "credit card": (1, 1, 1),
    }
