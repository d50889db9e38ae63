import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.transcript import Segment
from pytest_migo.readers.references import read_reference
from pytest_migo.readers.subtitles.timed_text import parse_timed_text

FIRST_SENTENCE, SECOND_SENTENCE = "The ferry leaves at noon.", "Bring a warm coat."


@pytest.mark.parametrize(
    "template",
    [
        "[00:00:00.000 --> 00:00:02.500]   {}\n[00:00:02.500 --> 00:00:05.000]   {}\n",
        "main: processing\n\n[00:00.000 --> 00:02.500] {}\n{}\nwhisper_print_timings: 5 ms",
        "[00:00.000 --> 00:02.500]\xa0\x1b[38;5;71m{}\x1b[0m\n{}",
        "[0.00s -> 2.50s] {}\n[2.50s -> 5.00s] {}",
        "[Tamsin Quill] 10:02:11\n{}\n\n[Odo Brandt] 10:02:15\n{}",
        "10:02:11 {}\n10:02:15 {}",
        "Speaker 1  0:00\n{}\n\nSpeaker 2  0:03\n{}",
        "Speaker 1 0:00\n{}\n\nOdo Brandt 0:03\n{}",
        "Odo Brandt (00:00):\n{}\n\nAna (00:03): {}",
        "0:00\n{}\n0:03\n{}",
        "12:00\n{}\n12:03\n{}",
        "0:00 {}\n0:03 - {}",
        "[00:00:00] {}\n[00:00:03] {}",
    ],
)
def test_timestamps_and_names_are_not_words(write_file, template):
    path = write_file("a.txt", template.format(FIRST_SENTENCE, SECOND_SENTENCE))
    assert read_reference(path).text == f"{FIRST_SENTENCE}\n{SECOND_SENTENCE}"


@pytest.mark.parametrize(
    "text",
    [
        "10:30",
        "10:30 works for me\n11:00 is better",
        "See you at 10:30\nFine\nOr at 11:00",
        "When?\n10:30\nGood.",
        "Monday 10:30\nDentist\nTuesday 11:00\nBarber",
        "John 3:16\nFor God so loved the world\nJohn 3:17\nFor God sent",
        "a -> b",
    ],
)
def test_spoken_times_are_not_parsed_as_timestamps(write_file, text):
    assert read_reference(write_file("a.txt", text)).text == text


def test_segments_have_times_and_speakers():
    assert parse_timed_text("Ana  0:01\nOne.\nOdo  1:03\nTwo.").segments == (
        Segment(1, 63, "One.", speaker="Ana"),
        Segment(63, 63, "Two.", speaker="Odo"),
    )
    assert parse_timed_text("[Ana] 10:02:11\nOne.").segments == ()


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(
        st.sampled_from([FIRST_SENTENCE, SECOND_SENTENCE, "10:30", "[BLANK_AUDIO]"]), min_size=1
    )
)
def test_interval_lines_keep_all_words_including_repeats(lines):
    text = "\n".join(f"[00:00:00.000 --> 00:00:00.000]  {line}" for line in lines)
    assert parse_timed_text(text).text == "\n".join(lines)
