import cProfile

import jiwer
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from pytest_migo import score
from pytest_migo.alignment.scorer import Scorer

deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=250)

# Fragments that trigger normalization rules, so that random texts combine the rules.
FRAGMENTS = """
    a an and the of to oh o zero one two five nine ten twelve nineteen twenty ninety hundred
    thousand million billion point first second hundredth half quarter double triple dollar
    dollars cents pounds euro pence percent usd minus march it's it is not don't do 's n't
    e mail email er ER um uh huh mm hmm Dr. St No. US u s 0 00 000 05 1 2 5 15 20 100 2020 1,200
    3.50 .5 0.0 1st 1990s 99999999999999999999999 $ € % & - : / . , ' " ( ) [ ] < > >> # ° k m
    <unk> [music] (laughs) <i> &amp; &#0; JOHN: Paris: ½ ² ㎏ ３ 三 ガ ß İ é \u0301 ำ ﷺ \u200d
    mW MW U.S. us ~ * ′ 髮 发 零 点 XIXe º ª 3/4 12.03.2020 00.00.0000 5' 【 】 ٣ ⑩ ፩
"""
fragments = st.sampled_from([*FRAGMENTS.split(), "\n"])
rule_texts = st.lists(st.tuples(fragments, st.sampled_from([" ", " ", " ", ""])), max_size=12).map(
    lambda parts: "".join(fragment + space for fragment, space in parts)
)
texts = st.one_of(rule_texts, rule_texts, st.text(max_size=30))
languages = st.sampled_from(
    ["en", "en", "en", "de", "fr", "tr", "zh", "he", "es-MX", "ar", "xx-YY", None]
)
plain_texts = st.lists(st.sampled_from(["a", "b", "A", "c,", "dé", ""]), max_size=25).map(" ".join)


@deterministic
@given(texts, languages, st.sampled_from(["standard", "standard", "whisper", "none"]))
@example("a <unk> n't " + "<unk> " * 100, "en", "standard")
def test_identical_texts_have_zero_errors(text, language, normalizer):
    result = score(reference=text, hypothesis=text, language=language, normalizer=normalizer)
    assert result.errors == 0


@deterministic
@given(texts, texts, languages, st.sampled_from(["standard", "standard", "whisper", "none"]))
@example("", "\x1f", "zh", "none")
@example("one é ninety", ".005:00 dollars", "en", "standard")
def test_counts_edits_and_words_are_consistent(reference, hypothesis, language, normalizer):
    scorer = Scorer(normalizer)
    result = scorer.align_texts(reference=reference, hypothesis=hypothesis, language=language)
    reference_words, hypothesis_words = result.reference_words, result.hypothesis_words

    assert reference_words == scorer.normalize_words(reference, language)
    assert all(word.split() == [word] for word in reference_words + hypothesis_words)
    assert result.counts.words == len(reference_words)
    assert (
        result.counts.errors
        == len(result.edits)
        == Levenshtein.distance(reference_words, hypothesis_words)
    )
    edited_words = list(reference_words)
    for edit in reversed(result.edits):
        end = edit.position + (edit.kind != "I")
        edited_words[edit.position : end] = edit.hypothesis.split()
        assert 0 <= edit.reference_start <= edit.reference_end <= len(reference)
        assert 0 <= edit.hypothesis_start <= edit.hypothesis_end <= len(hypothesis)
    assert edited_words == hypothesis_words


@deterministic
@given(plain_texts.filter(str.split), plain_texts)
def test_metrics_match_jiwer_without_normalization(reference, hypothesis):
    actual = score(reference=reference, hypothesis=hypothesis, normalizer="none")
    expected = jiwer.process_words(reference, hypothesis)
    for name in ("hits", "substitutions", "deletions", "insertions", "wer", "mer", "wil", "wip"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name)), name
    assert actual.cer == pytest.approx(jiwer.cer(reference, hypothesis))


def count_calls(function):
    """Count the function calls made by `function`, a deterministic proxy for CPU time."""
    with cProfile.Profile() as profiler:
        function()
    return sum(entry.callcount for entry in profiler.getstats())


@pytest.mark.parametrize(
    "fragment",
    [
        "one ",
        "um ",
        "(a ",
        "[",
        "A: ",
        "1,",
        "1.",
        "a'",
        "a-",
        "$1 ",
        "é\u0301",
        "三",
        "oh ",
        "1/",
        "5' ",
    ],
)
def test_call_count_is_linear_in_text_length(fragment):
    def count_scoring_calls(repeat_count):
        return count_calls(
            lambda: score(
                reference="one 1 a " * (repeat_count // 3), hypothesis=fragment * repeat_count
            )
        )

    count_scoring_calls(30)  # loads the lazy tables
    assert count_scoring_calls(600) < 6 * count_scoring_calls(150)


def test_empty_reference_has_insertions_and_no_rates():
    result = score(reference="[Music]", hypothesis="thank you")
    assert (result.insertions, result.wer, result.cer, result.mer) == (2, None, None, None)


@pytest.mark.parametrize("language", ["en", "EN_us", "eng", "English"])
def test_language_alias_selects_language_rules(language):
    assert score(reference="$25", hypothesis="twenty five dollars", language=language).errors == 0
