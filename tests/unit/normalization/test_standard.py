import json
from pathlib import Path

import pytest

from pytest_migo import score
from pytest_migo.alignment.scorer import Scorer

TEST_DIRECTORY = Path(__file__).parent


def load_pairs():
    for line in (TEST_DIRECTORY / "pairs.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind, language = line.strip("[]").split()
        elif line and not line.startswith("#"):
            errors, first_text, second_text = line.replace("\\n", "\n").split(" | ")
            yield pytest.param(language, errors, first_text, second_text, id=f"{kind}-{language}")


def load_cases(filename):
    for line in (TEST_DIRECTORY / filename).read_text("utf-8").splitlines():
        case = json.loads(line)
        yield pytest.param(case, id=case["kind"])


@pytest.mark.parametrize("case", list(load_cases("reported_faults.jsonl")))
def test_reported_normalizer_bug_is_not_reproduced(case):
    texts = {key: case[key] for key in ("reference", "hypothesis", "language")}
    assert score(**texts).errors == case["errors"], case["why"]


@pytest.mark.parametrize("case", list(load_cases("reported_pairs.jsonl")))
def test_reported_pair_has_expected_error_count_in_both_directions(case):
    texts = case["reference"], case["hypothesis"]
    for reference, hypothesis in (texts, texts[::-1]):
        result = score(reference=reference, hypothesis=hypothesis, language=case["language"])
        assert result.errors > 0 if case["errors"] is None else result.errors == case["errors"]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [("5 MW", "5 mW", ("mw", "mW")), ("3/4", "3-4", ("4", "-4")), ("U.S.", "us", ("us", "us*"))],
)
def test_conflict_edit_distinguishes_the_hypothesis_word(reference, hypothesis, expected):
    [edit] = score(reference=reference, hypothesis=hypothesis).edits
    assert (edit.reference, edit.hypothesis) == expected


@pytest.mark.parametrize(("language", "errors", "first_text", "second_text"), list(load_pairs()))
def test_pair_has_expected_error_count(language, errors, first_text, second_text):
    text_pairs = (
        [(first_text, second_text)]
        if errors.endswith(">")
        else [(first_text, second_text), (second_text, first_text)]
    )
    for reference, hypothesis in text_pairs:
        result = score(reference=reference, hypothesis=hypothesis, language=language)
        if errors == "+":
            assert result.errors > 0, (reference, hypothesis)
        else:
            assert result.errors == int(errors.rstrip(">")), (reference, hypothesis, result.edits)
        assert result.words == len(Scorer().normalize_words(reference, language))


def test_edit_offsets_index_the_raw_texts():
    reference = "JOHN: <i>Well</i>, um, it’s $1.5 million — “truly” ｶﾞ"
    hypothesis = "well it is two million dollars (laughs) Really! ガ"
    edits = score(reference=reference, hypothesis=hypothesis).edits
    assert [
        (
            reference[edit.reference_start : edit.reference_end],
            hypothesis[edit.hypothesis_start : edit.hypothesis_end],
        )
        for edit in edits
    ] == [("$1.5 million", "two million"), ("truly", "Really")]


def test_keep_hesitations_counts_hesitations_and_ignores_length():
    def count_errors(hypothesis):
        return score(reference="so um yes", hypothesis=hypothesis, keep_hesitations=True).errors

    assert [count_errors(text) for text in ("so ummm yes", "so yes", "so uh yes")] == [0, 1, 1]


def test_unspaced_script_is_tokenized_by_character():
    assert Scorer().normalize_words("我用iPhone 15打电话", "zh") == [
        "我",
        "用",
        "iphone",
        "15",
        *"打电话",
    ]
    assert score(reference="你好 世界", hypothesis="你好", language="zh").cer == 0.5


def test_regional_language_code_selects_primary_language_rules():
    assert score(reference="ten colours", hypothesis="10 colors", language="en_GB").errors == 0
