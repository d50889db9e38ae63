import json

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import is_single_transcript, read_manifest


def test_directory_with_kaldi_files_and_manifest_is_ambiguous(write_file, tmp_path):
    write_file("text", "u1 one\n")
    write_file("manifest.jsonl", [{"id": "u1", "text": "two"}])
    with pytest.raises(UsageError, match=r"ambiguous.*manifest\.jsonl, text"):
        read_manifest(tmp_path)


@pytest.mark.parametrize("depth", [40, 100_000])
def test_excessive_nesting_is_rejected(write_file, depth):
    row = '{"id": "a", "text": "b", "x": ' + "[" * depth + "]" * depth + "}"
    with pytest.raises(UsageError, match="at most 32 levels"):
        read_manifest(write_file("m.jsonl", row))


def test_hugging_face_directory_is_read_from_metadata_file(write_file, tmp_path):
    write_file("metadata.csv", "file_name,transcription\ndata/a.mp3,hello\n")
    [case] = read_manifest(tmp_path)
    assert (case.id, case.reference_text, case.speaker) == ("data/a", "hello", None)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.jsonl", '{"id": "a", "text": null}', ":1: this row has no reference"),
        ("m.jsonl", '{"id": "a", "text": NaN}', ":1: this row has no reference"),
        ("m.jsonl", '{"id": "a", "pred_text": "x"}', ":1: this row has no reference"),
        ("m.jsonl", '{"id": "a", "text": "x", "text": "y"}', ":1: the key 'text' is repeated"),
        ("m.jsonl", '{"id": "a", "text": "x"}\n{"id": "b", "te', ":2: this row is not valid JSON"),
        ("m.jsonl", '{"id": "a", "text": ["x"]}', ":1: 'text' must be text"),
        ("m.jsonl", '{"id": "a", "text": "\\ud800"}', ":1: .*surrogate"),
        ("m.jsonl", '{"text": "x"}', ":1: this row has neither an id nor audio"),
        ("m.jsonl", '{"id": "a", "text": "x", "offset": -1}', ":1: 'offset' must be seconds"),
        ("m.jsonl", '{"id": "a", "text_file": "../.env"}', ":1: the text file .* must end in"),
        ("m.jsonl", '{"youtube": "nope"}', ":1: 'nope' is not one YouTube video"),
        ("m.json", '[{"id": "a", "text": "x"},', ":1: .*truncated"),
        ("m.jsonl", "\n", "no cases"),
        ("m.csv", "audio,text\na.wav,yes, please\n", ":2: this row has more cells"),
        ("m.csv", "id,text,note\n1,x,\n2,yes, please,\n3,y,\n", ":3: this row has more cells"),
        ("m.csv", "audio,text\na.wav\n", ":2: this row has no reference"),
        ("m.csv", 'audio,text\na.wav,"Come in\nb.wav,and left"\n', ":2: a quote"),
        ("m.csv", 'audio,text\na.wav,x\nb.wav,"y\n', ":3: a quote"),
        ("m.csv", "audio,text,text\na.wav,x,y\n", ":1: the column 'text' is repeated"),
        ("m.csv", "audio,text,reference\na.wav,x,y\n", "both 'text' and 'reference'"),
        ("m.csv", "a.wav,hello\n", ":1: .*no header"),
        ("m.csv", "a.wav,hello\naudio,text\nb.wav,x\n", ":1: this row precedes the header"),
        ("m.csv", "a1,hello\nid,text\nz1,x\n", ":1: this row precedes the header"),
        ("m.csv", 'id,text\n1,"Come in\n2,and left"\n', ":2: a quote"),
        ("m.txt", "a.wav|Hello there\nb.wav|Bye\n", ":1: cannot detect the format"),
        ("m.csv", "id,audio,text\n1,a.wav,x\n2,,\n", ":3: this row has no audio and no text"),
        ("m.csv", 'audio,text,offset\na.wav,x,"1,234"\n', ":2: .*decimals or thousands"),
        ("m.xlsx", "PK", "Save it as CSV"),
    ],
)
def test_invalid_manifest_error_names_line_and_cause(write_file, name, content, message):
    with pytest.raises(UsageError, match=message):
        read_manifest(write_file(name, content))


def test_every_row_of_real_manifests_becomes_case(data):
    for path in data.glob("speech/*/manifest.jsonl"):
        rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        cases = read_manifest(path)
        assert [case.reference_text for case in cases] == [row["text"] for row in rows]
        assert all(case.audio.is_file() for case in cases)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("The ferry leaves at noon.\nBring a coat.", True),
        ("1984 was a leap year", True),
        ("text, speaker, and so on", True),
        ("it was 1.5 2.5 or so", True),
        ("we left (early)", True),
        ("u1 hello\nu2 bye", False),
        ("u1,hello\nu2,bye", False),
        ("id,text\na,hello", False),
        ("hello (u1)", False),
        ("call A ann 1.5 2.5 hello\ncall A bob 3.0 4.0 bye", False),
        ('{"id": "a", "text": "hello"}', False),
    ],
)
def test_txt_file_is_single_transcript_unless_it_has_ids(write_file, content, expected):
    path = write_file("a.txt", content)
    assert is_single_transcript(path, columns={}, encoding="utf-8") is expected
