import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest

CANONICAL_CSV = 'audio,text,speaker\na/1.wav,"Hello, café",17\na/2.wav,bye,ann\n'
EXPECTED = [("a/1", "Hello, café", "17"), ("a/2", "bye", "ann")]


def summarize_cases(cases):
    return [(case.id, case.reference_text, case.speaker) for case in cases]


def test_ten_hour_transcript_fits_in_one_cell(write_file):
    [case] = read_manifest(write_file("m.csv", "id,text\na," + "word " * 100_000))
    assert len(case.reference_text.split()) == 100_000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", CANONICAL_CSV),
        ("m.csv", CANONICAL_CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("m.csv", CANONICAL_CSV.replace("\n", "\r")),
        ("m.csv", "Test set, March\n,,\n" + CANONICAL_CSV.replace("a/2", ",,\n  \na/2")),
        ("m.csv", CANONICAL_CSV.replace("a/2", "audio,text,speaker\na/2")),
        ("m.csv", CANONICAL_CSV.replace("\n", ",,\n").replace("a/", "a\\")),
        ("m.csv", "sep=;\nFile Name;SENTENCE;Speaker ID\na/1.wav;Hello, café;17\na/2.wav;bye;ann"),
        ("m.csv", 'audio, text, speaker\na/1.wav, "Hello, café", 17\na/2.wav , bye, ann\n'),
        (
            "m.txt",
            'path\ttext\tspeaker\na/1.wav\t"Hello, café"\t17\na/2.wav\tbye\tann'.encode("utf-16"),
        ),
        ("m.json", json.dumps(list(csv.DictReader(io.StringIO(CANONICAL_CSV))), indent=2)),
        (
            "m.jsonl",
            "# dev\n" + "\n\n".join(map(json.dumps, csv.DictReader(io.StringIO(CANONICAL_CSV)))),
        ),
    ],
)
def test_formatting_variants_yield_same_cases(write_file, name, content):
    assert summarize_cases(read_manifest(write_file(name, content))) == EXPECTED


def test_legacy_encoding_must_be_specified(write_file):
    path = write_file("m.csv", CANONICAL_CSV.encode("cp1252"))
    with pytest.raises(UsageError, match=r"m\.csv:2: .*UTF-8"):
        read_manifest(path)
    assert summarize_cases(read_manifest(path, encoding="windows-1252")) == EXPECTED


def test_unbalanced_common_voice_quotes_preserve_rows(write_file, tmp_path):
    write_file("clips/1.mp3")
    sentences = ['"Come in,', "she said", 'and left."', '"Yes."']
    rows = "".join(f"c\t{index}.mp3\t{text}\ten\n" for index, text in enumerate(sentences))
    cases = read_manifest(write_file("test.tsv", "client_id\tpath\tsentence\tlocale\n" + rows))
    assert [case.reference_text for case in cases] == sentences
    assert (cases[1].audio, cases[1].language) == (tmp_path / "clips/1.mp3", "en")


def test_unquoted_tsv_preserves_rows(write_file):
    cases = read_manifest(write_file("m.tsv", 'id\ttext\n1\t"Come in\n2\tand left"\n'))
    assert [case.reference_text for case in cases] == ['"Come in', 'and left"']


@pytest.mark.parametrize("line", ["well, 2 of us", "2023, though, was bad", "1,000 people came"])
def test_quoted_cell_may_contain_multiple_lines(write_file, line):
    [case] = read_manifest(write_file("m.csv", f'id,text\n1,"Hello,\n{line}"\n'))
    assert case.reference_text == f"Hello,\n{line}"


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text("ab \"',;é", max_size=12), min_size=1), st.sampled_from(",;\t"))
def test_csv_writer_output_round_trips(write_file, texts, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    cases = read_manifest(write_file("m.csv", buffer.getvalue()))
    assert [case.reference_text for case in cases] == [text.strip() for text in texts]
