import random

import pytest

from pytest_migo import score
from pytest_migo.alignment.counts import Counts
from pytest_migo.alignment.scorer import Scorer
from pytest_migo.core.errors import CaseError


@pytest.mark.parametrize("normalizer", ["standard", "none"])
@pytest.mark.parametrize(
    ("reference", "hypothesis", "error_count", "word_count"),
    [
        ("the { cat / dog } ran", "the dog ran", 0, 3),
        ("the {cat/big dog} ran", "the big dog ran", 0, 4),
        ("the { cat / dog } ran", "the cow ran", 1, 3),
        ("the { cat / dog } ran", "the cat dog ran", 1, 3),
        ("go { on / @ } now", "go now", 0, 2),
        ("go { on / @ } now", "go off now", 1, 2),
        ("{ a { red / tan } / the } fox", "a tan fox", 0, 3),
        ("{ the / a { red / @ } big } fox", "a big fox", 0, 3),
        ("and/or { x / y }", "and/or y", 0, None),
    ],
)
def test_option_with_fewest_errors_is_selected(
    normalizer, reference, hypothesis, error_count, word_count
):
    result = score(
        reference=reference, hypothesis=hypothesis, alternatives=True, normalizer=normalizer
    )
    assert result.errors == error_count
    assert word_count in (result.words, None)


def test_braces_are_punctuation_if_alternatives_are_disabled():
    assert score(reference="{ cat / dog }", hypothesis="dog").errors == 1


def test_edit_offsets_index_the_raw_reference():
    reference = "{ a / the old } red fox"
    (edit,) = score(reference=reference, hypothesis="the old tan fox", alternatives=True).edits
    assert reference[edit.reference_start : edit.reference_end] == "red"


@pytest.mark.parametrize(
    ("reference", "offset"), [("a { b / c", 2), ("a b } c", 4), ("{" * 50 + "}" * 50, 10)]
)
def test_malformed_braces_raise_case_error_with_offset(reference, offset):
    with pytest.raises(CaseError, match=f"offset {offset}:"):
        score(reference=reference, hypothesis="a", alternatives=True)


def test_all_groups_of_long_reference_are_resolved():
    rng = random.Random(0)
    vocabulary = [
        f"{prefix}{suffix}z" for prefix in "bcdfg" for suffix in ("ar", "ol", "ut", "ing")
    ]
    reference, hypothesis = [], []
    for _ in range(1500):
        word, other_word = rng.sample(vocabulary, 2)
        if rng.random() < 0.2:
            reference.append(f"{{ {word} / {other_word} {word} / @ }}")
            hypothesis.append(rng.choice([word, f"{other_word} {word}", ""]))
        else:
            reference.append(word)
            hypothesis.append(word)
    texts = {"reference": " ".join(reference), "hypothesis": " ".join(hypothesis)}
    assert score(**texts, alternatives=True).errors == 0


def test_nist_sample_counts_match_sclite(data):
    def load_utterances(name):
        lines = (data / "nist" / name).read_text().splitlines()
        return {key.lower(): text for text, _, key in (line.rpartition("(") for line in lines)}

    references, hypotheses = load_utterances("csrnab.ref"), load_utterances("csrnab.hyp")
    scorer = Scorer("builtins:str.lower")  # sclite's only normalization
    total = Counts()
    for key, text in hypotheses.items():
        total += scorer.align_texts(
            reference=references[key], hypothesis=text, language="en", alternatives=True
        ).counts
    assert (total.errors, total.words) == (169, 1406)
