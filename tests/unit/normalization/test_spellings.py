import pytest

from pytest_migo import score


@pytest.mark.parametrize(
    ("spellings", "reference", "hypothesis", "errors"),
    [
        ({"Gaap": "gap"}, "non-GAAP sales", "non gap sales", 0),
        ({"Gaap": "gap"}, "non gap sales", "non-GAAP sales", 0),
        ({"ack me": "Acme"}, "Acme, Inc.", "ack me incorporated", 0),
        ({"jon": "john", "john": "johan"}, "jon john", "johan johan", 0),
        ({"jon": "john", "john": "jon"}, "jon john", "john jon", 0),
        ({"york": "new york"}, "new york", "york", 0),
        ({"you know": ""}, "it is, you know, late", "it is late", 0),
        ({"jon": "john"}, "jonas", "johnas", 1),
    ],
)
def test_spellings_define_equivalent_words_and_phrases(spellings, reference, hypothesis, errors):
    assert score(reference=reference, hypothesis=hypothesis, spellings=spellings).errors == errors


@pytest.mark.parametrize("normalizer", ["standard", "whisper", "none"])
def test_spellings_apply_after_any_normalizer(normalizer):
    texts = {"reference": "mir gönd", "hypothesis": "mer gönd", "language": "gsw"}
    assert score(**texts, normalizer=normalizer).errors == 1
    assert score(**texts, normalizer=normalizer, spellings={"mer": "mir"}).errors == 0
