from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.transcript import Segment
from pytest_migo.diagnostics.reference_audit.suspects import find_suspect_references
from pytest_migo.diagnostics.reference_audit.tokenized_text import tokenize_hypothesis
from pytest_migo.plan.plan import Rules
from tests.support.scored_cases import REFERENCES, create_correct_cases, score_case

SPEECH = "They walked along the river for an hour before the rain began to fall on the hills."
UNRELATED_TEXT = "Most of the money was spent on a new roof which the owner had wanted for years."


def get_evidence(reference, *hypotheses, seconds=6, **fields):
    runs = [
        [*create_correct_cases(), score_case("x", reference, text, seconds=seconds, **fields)]
        for text in hypotheses
    ]
    findings = find_suspect_references(runs)
    assert findings.keys() <= {("talks", "x")}
    return findings["talks", "x"].text if findings else None


@pytest.mark.parametrize("model_count", [1, 2])
@pytest.mark.parametrize(
    ("reference", "expected_text"),
    [
        ("funny cats, best pranks, top ten, minecraft, viral, unboxing", "Keyword stuffing"),
        ("Они шли вдоль реки целый час, пока не начался дождь.", "Another language"),
        ("Sie gingen eine Stunde am Fluss entlang, bevor es regnete.", "another language"),
        ("They walked along the river for an hour", "Partial"),
        ("had wanted for many long years. They walked along the river for an hour", "Out of step"),
        (UNRELATED_TEXT, "Not what is said"),
    ],
)
def test_evidence_names_the_mismatch_kind(reference, expected_text, model_count):
    hypotheses = [SPEECH, SPEECH.replace("rain", "reign")][:model_count]
    assert expected_text in get_evidence(reference, *hypotheses)


def test_evidence_for_misaligned_row_names_the_neighbor():
    assert "the reference of '5'" in get_evidence(UNRELATED_TEXT, REFERENCES[5])


@pytest.mark.parametrize(
    "hypothesis", ["", "you", "Thank you for watching!", "[Music]", "la " * 50]
)
def test_missing_speech_requires_a_description_or_a_second_model(hypothesis):
    assert "No speech" in get_evidence(
        "Relaxing sounds of the rain, recorded at night.", hypothesis
    )
    assert "stuffing" in get_evidence("cats, dogs, best pranks, top ten, minecraft", hypothesis)
    assert get_evidence(SPEECH, hypothesis) is None
    assert "No speech" in get_evidence(SPEECH, hypothesis, "")


def test_scene_caption_is_flagged_for_hallucinated_but_not_empty_hypothesis():
    caption = "A woman chops wood and stacks it by the cabin."
    assert "No speech" in get_evidence(caption, "Woo! " * 30)
    assert get_evidence(caption, "") is None


@pytest.mark.parametrize(
    "hypothesis",
    [
        "They walked along the river",
        "They walked along " + "the river and " * 30,
        SPEECH + " I'm sorry, I'm sorry, I'm sorry, I'm sorry, I'm sorry.",
        SPEECH + " Thank you for watching, and please subscribe.",
        f"{SPEECH} {UNRELATED_TEXT}",
        "Day wall tall long thrive or foreign our be four terrain big and two full under ills.",
    ],
)
def test_single_model_failure_does_not_flag_the_reference(hypothesis):
    assert get_evidence(SPEECH, hypothesis) is None


def test_removal_of_overlapping_stock_phrases_preserves_other_words():
    case = score_case("x", "good morning", "please subscribe to my channel good morning")
    assert tokenize_hypothesis(case).words == ["good", "morning"]


def test_empty_reference_is_flagged_only_by_two_models():
    assert get_evidence("", "Woo! " * 40, seconds=90) is None
    assert get_evidence("", SPEECH) is None
    assert "Partial" in get_evidence("", SPEECH, SPEECH)


def test_one_matching_hypothesis_confirms_the_reference():
    assert get_evidence(SPEECH, UNRELATED_TEXT, UNRELATED_TEXT, SPEECH) is None


def test_conflicting_hypotheses_do_not_flag_the_reference():
    assert (
        get_evidence(
            SPEECH, UNRELATED_TEXT, "Nobody could explain why his uncle kept bees upstairs."
        )
        is None
    )


def test_long_reference_is_flagged_only_at_an_implausible_speaking_rate():
    assert get_evidence(f"{SPEECH} {UNRELATED_TEXT}", SPEECH, SPEECH, seconds=12) is None
    assert "Too long" in get_evidence(f"{SPEECH} {UNRELATED_TEXT}", SPEECH, SPEECH, seconds=5)


def test_unreliable_model_flags_no_reference():
    assert not find_suspect_references(
        [[score_case(index, text, UNRELATED_TEXT) for index, text in enumerate(REFERENCES)]]
    )


def test_two_models_can_flag_every_reference():
    run = [score_case(index, REFERENCES[index - 1], text) for index, text in enumerate(REFERENCES)]
    assert len(find_suspect_references([run, run])) == len(REFERENCES)


def test_duplicate_runs_count_as_one_model():
    run = [
        score_case(index, text, text.replace("the", "a", 1))
        for index, text in enumerate(REFERENCES)
    ]
    run.append(score_case("x", SPEECH, ""))
    assert not find_suspect_references([run, run])


def test_letter_case_difference_is_not_flagged():
    assert get_evidence(SPEECH.upper(), SPEECH, SPEECH, rules=Rules(normalizer="none")) is None


def test_case_with_condition_inherits_findings_and_is_not_evidence():
    noisy_cases = [
        score_case(name, SPEECH, UNRELATED_TEXT, condition="noise") for name in ("0", "x")
    ]
    findings = find_suspect_references(
        [[*create_correct_cases(), score_case("x", UNRELATED_TEXT, SPEECH), *noisy_cases]]
    )
    assert findings.keys() == {("talks", "x"), ("talks@noise", "x")}


@pytest.mark.parametrize(
    ("lag", "expected_text"), [(0, None), (1, None), (9, "9 s after"), (-6, "6 s before")]
)
def test_subtitle_lag_above_tolerance_is_flagged(lag, expected_text):
    segments = tuple(
        Segment(10 + 5 * index, 15 + 5 * index, text) for index, text in enumerate(REFERENCES)
    )
    cues = tuple(
        Segment(segment.start + lag, segment.end + lag, segment.text) for segment in segments
    )
    case = score_case("x", " ".join(REFERENCES), " ".join(REFERENCES), cues=cues, segments=segments)
    evidence_texts = [finding.text for finding in find_suspect_references([[case]]).values()]
    assert expected_text in evidence_texts[0] if expected_text else not evidence_texts
    synchronized_case = replace(case, hypothesis=replace(case.hypothesis, segments=cues))
    assert not find_suspect_references([[case], [synchronized_case]])


TEXTS = st.lists(st.sampled_from([*SPEECH.split(), "中文", "1", ",", "[", "\n", "é"])).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(TEXTS, TEXTS, TEXTS)
def test_reference_equal_to_a_hypothesis_is_never_flagged(reference, first, second):
    get_evidence(reference, first, second)
    assert get_evidence(reference, first, reference) is None
