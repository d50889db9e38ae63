import pytest

from pytest_migo.readers.references import is_same_text, read_reference

SENTENCES = ["The ferry leaves at noon.", "Bring a warm coat.", "Which pier?", "Note: the old one."]


def format_vtt(texts):
    cues = [
        f"{index + 1}\n00:00:0{index}.000 --> 00:00:0{index + 1}.000\n{text}\n\n"
        for index, text in enumerate(texts)
    ]
    return "WEBVTT\n\n" + "".join(cues)


@pytest.mark.parametrize("cue_count", [2, 4])
@pytest.mark.parametrize(
    "names",
    [
        ("Tamsin Quill (she/her)", "Odo Brandt (he/him)"),
        ("Ana de la Torre", "Odo van Dijk"),
        ("Quill, Tamsin", "Brandt, Odo"),
        ("Tamsin's iPhone", "Odo's iPad"),
        ("Tamsin Quill | Acme", "Odo Brandt - Acme"),
        ("tquill", "obrandt"),
        ("tamsin quill", "odo brandt"),
        ("Dr. T. Quill", "+1 555 0100"),
        ("山田 太郎", "[SPEAKER_01]"),
    ],
)
def test_display_names_become_speakers(write_file, names, cue_count):
    pairs = list(zip(names * 2, SENTENCES, strict=True))[:cue_count]
    reference = read_reference(write_file("a.vtt", format_vtt(map(": ".join, pairs))))
    assert [(cue.speaker, cue.text) for cue in reference.segments] == pairs
    assert reference.text == "\n".join(SENTENCES[:cue_count])


@pytest.mark.parametrize(
    "texts",
    [
        ["Step one: Open the box.", "Step two: Close it."],
        ["Breakfast: eggs.", "Lunch: soup."],
        ["Er sagte: Nein.", "Sie sagte: Ja."],
        ["Dear Ann: Hello.", "It rains.", "Goodbye."],
        ["At 10:30 we leave.", "At 10:45 we arrive."],
    ],
)
def test_spoken_text_before_colon_is_kept(write_file, texts):
    assert read_reference(write_file("a.vtt", format_vtt(texts))).text == "\n".join(texts)


@pytest.mark.parametrize(
    "texts",
    [["Odo: One.", "Two.", "Odo:\xa0Three."], ["<v Odo>One.</v>", "Two.", "<v.loud Odo>Three."]],
)
def test_cue_without_label_has_no_speaker(write_file, texts):
    reference = read_reference(write_file("a.vtt", format_vtt(texts)))
    assert reference.text == "One.\nTwo.\nThree."
    assert [cue.speaker for cue in reference.segments] == ["Odo", None, "Odo"]


def test_labelled_plain_text_equals_its_subtitles():
    assert is_same_text("Odo: One.\nAna: Two.", "One.\nTwo.")
    assert not is_same_text("Odo: One.", "Ana: One.")
