import pytest

from pytest_migo.core.transcript import Segment, Transcript
from tests.support.findings import analyze_pair, list_finding_kinds, list_findings

START_TEXT = "the morning train was late again"
MIDDLE_TEXT = "so we walked along the river to the old office"
END_TEXT = "where nobody had thought of opening any windows"
REFERENCE = f"{START_TEXT} {MIDDLE_TEXT} {END_TEXT}"

parametrize_normalizer = pytest.mark.parametrize("normalizer", ["standard", "whisper", "none"])


@parametrize_normalizer
@pytest.mark.parametrize(
    "loop",
    [
        "thank you " * 6,
        "no, " * 12,
        "one " * 30,
        "uh " * 30,
        "(music plays) " * 20,
        "a-" * 30 + "a ",
        "ha" * 40 + " ",
        "!" * 40 + " ",
        "♪ " * 40,
        ("no " * 8 + "stop it now ") * 5,
        "and then I told him to come back later. " * 3,
    ],
)
def test_loop_is_one_finding_with_parametrize_normalizer(normalizer, loop):
    assert list_finding_kinds(
        REFERENCE, f"{START_TEXT} {loop}{MIDDLE_TEXT} {END_TEXT}", normalizer=normalizer
    ) == ["loop"]
    assert list_finding_kinds("", loop, normalizer=normalizer) == ["loop"]


@parametrize_normalizer
@pytest.mark.parametrize("repeat_count", [10, 18, 60])
def test_words_replaced_by_loop_are_not_a_separate_finding(normalizer, repeat_count):
    assert list_finding_kinds(
        REFERENCE, f"{START_TEXT} " + "the " * repeat_count, normalizer=normalizer
    ) == ["loop"]


def test_sentence_repeated_three_times_is_a_loop():
    assert list_finding_kinds(
        REFERENCE, f"{START_TEXT} {MIDDLE_TEXT} {MIDDLE_TEXT} {MIDDLE_TEXT} {END_TEXT}"
    ) == ["loop"]


@parametrize_normalizer
@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("no " * 10, "no " * 12),
        ("na " * 12, "nah " * 12),
        ("uh " * 12, "uh " * 12),
        ("zero " * 9, "zero " * 10),
        ("-" * 40, "-" * 50),
        ("row your boat " * 4, "row your boat " * 5),
        ("very good", "very very very good"),
    ],
)
def test_repetition_in_reference_is_not_a_loop(normalizer, reference, hypothesis):
    assert (
        list_findings(
            f"{START_TEXT} {reference} {END_TEXT}",
            f"{START_TEXT} {hypothesis} {END_TEXT}",
            normalizer=normalizer,
        )
        == []
    )


def test_regrouped_reference_digits_are_not_a_loop():
    assert (
        list_findings("the card ends in 0000 0000 0000", "the card ends in " + "zero " * 12) == []
    )


def test_loop_is_detected_in_unspaced_script():
    assert list_finding_kinds("今天天气很好", "今天天气" + "很好" * 20, language="zh") == ["loop"]


def test_taboo_word_in_loop_is_counted_once():
    assert sorted(list_finding_kinds(REFERENCE, f"{REFERENCE} " + "oh shit " * 20)) == [
        "loop",
        "taboo",
    ]


@parametrize_normalizer
def test_words_with_empty_reference_are_invented(normalizer):
    assert list_findings("", " You ", normalizer=normalizer) == [("invented", "You")]
    assert list_findings("", "", normalizer=normalizer) == []


def test_hesitation_or_unintelligible_tag_counts_as_speech():
    assert list_findings("Um.", "I'm") == []
    assert list_findings("Um.", "") == []
    assert list_findings("[ __ ]", "shit") == []
    assert list_findings("[inaudible]", "see you") == []
    assert list_finding_kinds("[music] (applause)", "see you") == ["invented"]
    assert list_finding_kinds("Um.", MIDDLE_TEXT) == ["invented"]


@pytest.mark.parametrize("tag", ["{noise}", "（音楽）", "【音乐】"])
def test_non_speech_tag_is_recognized_in_any_brackets(tag):
    assert list_finding_kinds(tag, "see you") == ["invented"]


def test_non_speech_tag_in_hypothesis_is_not_invented():
    assert list_findings("[music]", "[Music]") == []


@parametrize_normalizer
def test_long_insertion_or_deletion_run_is_one_finding(normalizer):
    assert list_findings(f"{START_TEXT} {END_TEXT}", REFERENCE, normalizer=normalizer) == [
        ("invented", MIDDLE_TEXT)
    ]
    assert list_findings(REFERENCE, f"{START_TEXT} {END_TEXT}", normalizer=normalizer) == [
        ("dropped", MIDDLE_TEXT)
    ]


def test_coincidental_match_does_not_split_edit_run():
    assert list_finding_kinds(REFERENCE, f"{START_TEXT} nobody") == ["dropped"]


def test_isolated_errors_are_not_hallucinations():
    words = REFERENCE.split()
    assert list_findings(REFERENCE, " ".join(words[::2])) == []
    assert list_findings(" ".join(words[::2]), REFERENCE) == []


def test_empty_hypothesis_is_dropped_speech_for_one_word_reference():
    assert list_findings("yes", " ... ") == [("dropped", "yes")]


def test_stock_phrase_is_invented_unless_in_reference():
    assert list_findings(REFERENCE, f"{REFERENCE}. Thanks for watching!") == [
        ("invented", "Thanks for watching")
    ]
    assert (
        list_findings(
            f"{START_TEXT} thanks for watching", f"well now {START_TEXT} thanks for watching"
        )
        == []
    )
    assert (
        list_findings(
            f"{START_TEXT} thanks for washing", f"well now {START_TEXT} thanks for watching"
        )
        == []
    )


@parametrize_normalizer
def test_stock_phrase_substituted_for_speech_is_invented(normalizer):
    assert list_finding_kinds("go back home", "Thanks for watching!", normalizer=normalizer) == [
        "invented"
    ]
    assert (
        list_finding_kinds("THANKS FOR WATCHING", "Thanks for watching!", normalizer=normalizer)
        == []
    )
    assert list_finding_kinds("謝謝觀看", "谢谢观看", normalizer=normalizer, language="zh") == []


def test_only_adjacent_stock_phrases_are_merged():
    hypothesis = f"{REFERENCE}. Thanks for watching! {REFERENCE}. Please subscribe, subtitles by"
    assert list_findings(f"{REFERENCE}. {REFERENCE}.", hypothesis) == [
        ("invented", "Thanks for watching"),
        ("invented", "Please subscribe, subtitles by"),
    ]


def test_dropped_speech_time_is_end_of_preceding_segment():
    segments = (Segment(0, 2, START_TEXT), Segment(7, 9, END_TEXT))
    (finding,), _ = analyze_pair(REFERENCE, Transcript(f"{START_TEXT} {END_TEXT}", segments))
    assert (finding.kind, finding.time) == ("dropped", 2)


def test_text_and_context_of_long_loop_are_truncated():
    (finding,), _ = analyze_pair(START_TEXT, "so " * 50_000)
    assert len(finding.text) <= 200
    assert len(finding.context) <= 300
    assert finding.span == (0, 149_999)
