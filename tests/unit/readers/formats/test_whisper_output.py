import json

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.references import is_hypothesis_file, read_hypothesis
from pytest_migo.readers.saved_output import read_saved_output
from tests.support.reader_results import match_hypotheses

SEGMENTS = [{"start": 0, "end": 2.5, "text": ' "Hi."'}, {"start": 2.5, "end": 5, "text": " A, b."}]
CPP_SEGMENTS = [
    {"offsets": {"from": item["start"] * 1000, "to": item["end"] * 1000}, "text": item["text"]}
    for item in SEGMENTS
]
FILES = [
    ("a.json", json.dumps({"text": ' "Hi." A, b.', "segments": SEGMENTS, "language": "en"})),
    ("a.json", json.dumps({"segments": SEGMENTS})),
    ("a.json", json.dumps({"result": {}, "transcription": CPP_SEGMENTS}, indent="\t")),
    ("a.tsv", 'start\tend\ttext\n0\t2500\t"Hi."\n2500\t5000\tA, b.\n'),
    ("a.csv", 'start,end,text\n0,2.5,"""Hi."""\n2.5,5,"A, b."\n'),
    ("a.csv", 'start,end,text\n0,2500," ""Hi."""\n2500,5000," A, b."\n'),
]


@pytest.mark.parametrize(("name", "content"), FILES)
def test_output_is_read_alone_and_in_directory(write_file, create_case, name, content):
    path = write_file(f"out/{name}", content)
    assert is_hypothesis_file(path)
    assert [cue[:3] for cue in read_hypothesis(path).segments] == [
        (0, 2.5, '"Hi."'),
        (2.5, 5, "A, b."),
    ]
    for source in (path, path.parent):
        [text] = match_hypotheses(source, create_case("a.wav"))
        assert text.split() == ['"Hi."', "A,", "b."]


def test_all_formats_of_one_recording_must_have_equal_text(write_file, create_case):
    directory = write_file("out/a.txt", '"Hi."\nA, b.\n').parent
    digest = read_saved_output(directory).digest
    for name, content in [*FILES, ("config.json", '{"beam": 5}'), ("log.csv", b"\xff")]:
        write_file(f"out/{name}", content)
    assert read_saved_output(directory).digest == digest
    write_file("out/a.json", '{"text": "Bye."}')
    assert match_hypotheses(directory, create_case("a.wav")) == [None]


@pytest.mark.parametrize("content", ['{"text": "Hi', '{"segments": [{"text": "a"}]}'])
def test_invalid_output_error_names_the_file(write_file, content):
    with pytest.raises(UsageError, match=r"w\.json: .*Whisper"):
        read_hypothesis(write_file("w.json", content))


def test_timestamps_in_pred_text_are_removed(write_file, create_case):
    row = {"id": "a", "pred_text": "[00:00:00.000 --> 00:00:02.500]  Hi."}
    assert match_hypotheses(write_file("out.json", [row]), create_case("a.wav")) == ["Hi."]


def test_explicit_format_overrides_detection_for_saved_output(write_file):
    output = read_saved_output(write_file("out.txt", "u1 hello (laughs)"), format="kaldi")
    assert list(output.iterate_texts()) == [("u1", "hello (laughs)")]
