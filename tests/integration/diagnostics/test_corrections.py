import pytest

import pytest_migo
from pytest_migo.core.errors import UsageError
from pytest_migo.detectors.taboo import TabooScanner
from pytest_migo.diagnostics import language_models
from tests.support.findings import CHILDREN_LEXICON


@pytest.fixture
def suggest_corrections():
    for package in ("torch", "transformers", "pocketsphinx"):
        pytest.importorskip(package)
    return pytest_migo.suggest_corrections


@pytest.mark.models
@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("We built a sand castle on the Bitch, by the sea.", "bitch", "beach"),
        ("the pirates sailed their shit across the ocean", "shit", "ship"),
        ("i like butter on my porn on the cob <mask>", "porn", "corn"),
        ("so " * 5000 + "the pirates sailed their shit across the ocean " * 500, "SHIT", "ship"),
    ],
    ids=["beach", "ship", "corn", "long"],
)
def test_expected_word_is_in_top_three_and_no_suggestion_is_taboo(
    suggest_corrections, text, word, expected
):
    suggestions = suggest_corrections(text, word)
    assert expected in suggestions[:3]
    assert len(set(suggestions)) == 10
    assert TabooScanner(CHILDREN_LEXICON).scan_text(", ".join(suggestions)) == []


@pytest.mark.models
def test_context_adds_out_of_vocabulary_candidates(suggest_corrections):
    text = "and here comes captain fucko with his friends"
    assert "fubko" not in suggest_corrections(text, "fucko")
    assert "fubko" in suggest_corrections(
        text, "fucko", ["hello captain Fubko", "go fubko with us"] * 3
    )


def test_word_absent_from_text_raises_usage_error(suggest_corrections):
    with pytest.raises(UsageError, match=r"`word`.*'ass'"):
        suggest_corrections("a class act", "ass")


def test_missing_package_error_names_extra(monkeypatch):
    monkeypatch.setattr(language_models, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match="'corrections' extra"):
        pytest_migo.suggest_corrections("a bitch ball", "bitch")
