import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.transcript import Segment
from pytest_migo.readers.references import (
    build_reference,
    parse_subtitles,
)


def clean_texts(*texts):
    cues = [Segment(2 * index, 2 * index + 2, text) for index, text in enumerate(texts)]
    return build_reference(cues).text.replace("\n", " ")


def test_text_resembling_markup_is_preserved():
    assert (
        clean_texts("x < y and z > 1, <unk> R&notes &lt;i&gt;")
        == "x < y and z > 1, <unk> R&notes <i>"
    )


def test_youtube_rolling_captions_preserve_spoken_repetitions():
    lines, blocks, previous_line = ["so we said", "no", "no", "no", "and left"], [], " "
    for index, line in enumerate(lines):
        blocks.append(f"00:0{index}.000 --> 00:0{index}.990\n{previous_line}\n<c>{line}</c>")
        blocks.append(f"00:0{index}.990 --> 00:0{index + 1}.000\n{line}\n ")
        previous_line = line
    reference = parse_subtitles("\n\n".join(["WEBVTT", *blocks]), "vtt", origin="talk")
    assert reference.text.split("\n") == lines


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["a", "a\nb", "a\nb\nc", "b\nc\nd", "c\nd"], "a b c d"),
        (["we", "we went", "we went home", "went home early", "then"], "we went home early then"),
        (["No.", "No.", "No.", "No."], "No. No. No. No."),
        (["go\ngo", "go\ngo"], "go go go go"),
        (["a\nb", "c\nd", "d\ne", "f\ng"], "a b c d d e f g"),
        (["Run!", "Run!\nNow!"], "Run! Run! Now!"),
        (["I said", "I said it twice", "and left"], "I said I said it twice and left"),
    ],
)
def test_repetitions_are_removed_only_from_rolling_track(texts, expected):
    assert clean_texts(*texts) == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["no", "yes", "go on"]), max_size=12))
def test_cleaning_inverts_line_rolling(extra_lines):
    lines = ["well", "then", "so", *extra_lines]
    cue_texts = ["\n".join(lines[max(index - 1, 0) : index + 1]) for index in range(len(lines))]
    assert clean_texts(*cue_texts) == " ".join(lines)


@pytest.mark.parametrize("template", ["<u>{}</u>", '<font color="#00ff00">{}</font>'])
def test_karaoke_cues_are_merged(template):
    texts = [f"{template.format('Thank')} you", "Thank you", f"Thank {template.format('you')}"]
    cues = [
        Segment(start_seconds, start_seconds + 1, text)
        for start_seconds, text in enumerate(texts * 2)
    ]
    assert build_reference(cues).segments == (
        Segment(0, 3, "Thank you"),
        Segment(3, 6, "Thank you"),
    )


def test_highlighted_first_word_does_not_merge_distant_repetition():
    cues = [Segment(0, 1, "<u>Go</u> away"), Segment(60, 61, "Go away")]
    assert build_reference(cues).segments == (
        Segment(0, 1, "Go away"),
        Segment(60, 61, "Go away"),
    )
