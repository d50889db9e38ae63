import re
from dataclasses import replace

import pytest

from pytest_migo.core.case import Case
from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Transcript
from pytest_migo.readers.manifest import read_manifest
from pytest_migo.readers.saved_output import read_saved_output
from tests.support.reader_results import match_hypotheses

SRT_TEMPLATE = "1\n00:00:01,000 --> 00:00:02,000\n<i>{}</i>\n"


def match_case(path):
    case = Case(
        id="u1",
        origin="plan:1",
        category="calls",
        audio=path.parent / "u1.wav",
        audio_name="u1.wav",
        reference=Transcript("reference"),
    )
    return read_saved_output(path).match_cases([case])[case.key]


@pytest.mark.parametrize("column", ["hypothesis", "ASR text", "pred"])
def test_two_hypothesis_columns_must_be_equal(write_file, column):
    assert match_case(write_file("a.csv", f"id,pred_text,{column}\nu1,a b,a  b\n")).text == "a b"
    with pytest.raises(UsageError, match=rf"a\.csv:3: both 'pred_text' and '{column}'"):
        match_case(write_file("a.csv", f"id,pred_text,{column}\nu0,a,a\nu1,a b,\n"))


@pytest.mark.parametrize("name", ["u1.srt", "u1.lab", "u1.wav.txt", "text"])
def test_two_hypothesis_files_must_be_equal(write_file, tmp_path, name):
    template = {"u1.srt": SRT_TEMPLATE, "text": "u1 {}\n"}.get(name, "{}")
    write_file("out/u1.txt", "one\ntwo\n")
    write_file(f"out/{name}", template.format("one two"))
    assert match_case(tmp_path / "out").text.split() == ["one", "two"]
    write_file(f"out/{name}", template.format("one too"))
    try:
        message = str(match_case(tmp_path / "out"))
    except UsageError as error:
        message = str(error)
    assert "out/u1.txt" in message
    assert f"out/{name}" in message


def test_line_break_in_chinese_subtitles_is_ignored_in_comparison(write_file, tmp_path):
    write_file("out/u1.txt", "今天天气很好")
    write_file("out/u1.srt", SRT_TEMPLATE.format("今天天\n气很好"))
    assert match_case(tmp_path / "out").text == "今天天气很好"


@pytest.mark.parametrize("label", [{"category": "calls"}, {"audio_filepath": "u1.wav"}])
@pytest.mark.parametrize("step", [1, -1])
def test_labelled_and_unlabelled_rows_of_one_case_must_be_equal(write_file, label, step):
    def write_rows(text):
        rows = [{"id": "u1", "pred_text": "one", **label}, {"id": "u1", "pred_text": text}]
        return write_file("out.jsonl", rows[::step])

    assert match_case(write_rows("one")).text == "one"
    assert "could be the transcript of 'u1'" in str(match_case(write_rows("two")))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "out.jsonl",
            [{"id": 17, "text": "reference", "pred_text": "a b"}, {"id": "b", "pred_text": ""}],
        ),
        ("out.jsonl", [{"id": "17", "text": "a b"}, {"id": "b", "text": ""}]),
        ("out.csv", "Run 4\r\nID;Reference;Hypothesis\r\n17;reference;a b\r\nb;reference;\r\n"),
        ("out.tsv", "file\ttranscript\n/gpu/17.flac\ta b\nC:\\x\\b.wav\t\n"),
        ("out.csv", "id,pred_text\n17.0,a b\nb,\n"),
        ("out.csv", "id,start,duration,pred_text\n17,2024-01-05,3,a b\nb,2024-01-06,4,\n"),
        ("out.trn", "a b (17)\n(B)\n"),
        ("out.txt", "17 a b\nb\n"),
        ("out.ctm", "17 1 0.5 0.2 b\n17 1 0.1 0.2 a\nb 1 0 0 @\n"),
        ("out.hyp", "17 1 0.1 0.2 a 0.9\n17 1 0.5 0.2 b 0.8\nb 1 0.0 0.0 @\n"),
    ],
)
def test_every_format_matches_only_its_cases(write_file, create_case, name, content):
    cases = create_case("17.wav"), create_case("audio/b.wav"), create_case("absent.wav")
    assert match_hypotheses(write_file(name, content), *cases) == ["a b", "", None]


def test_text_directory_is_matched_and_hashed_by_content(write_file, create_case, tmp_path):
    write_file("out/a.txt", "one\n")
    write_file("out/a.srt", "1\n00:00:01,000 --> 00:00:02,000\none\n")
    write_file("out/b.wav.txt", "two")
    write_file("out/c.vtt", "WEBVTT\n")
    initial_digest = read_saved_output(tmp_path / "out").digest
    assert match_hypotheses(tmp_path / "out", *map(create_case, ["x/a.wav", "b.wav", "c.wav"])) == [
        "one",
        "two",
        "",
    ]
    write_file("out/b.wav.txt", "changed")
    assert read_saved_output(tmp_path / "out").digest != initial_digest


def test_id_precedes_path_and_path_precedes_stem(write_file, create_case):
    rows = [
        {"id": "one", "pred_text": "by id"},
        {"audio_filepath": "x/a.wav", "pred_text": "x"},
        {"audio_filepath": "y/a.wav", "pred_text": "y"},
    ]
    cases = create_case("x/a.wav", id="one"), create_case("y/a.wav"), create_case("z/a.wav")
    assert match_hypotheses(write_file("out.jsonl", rows), *cases) == ["by id", "y", None]


def test_segments_of_one_file_are_distinguished_by_offset(write_file, create_case):
    rows = [
        {"audio_filepath": "a.wav", "offset": offset, "pred_text": str(offset)}
        for offset in (0, 2.5)
    ]
    cases = [create_case("a.wav", offset=offset, duration=1) for offset in (0, 2.5, 5)]
    assert match_hypotheses(write_file("out.jsonl", rows), *cases) == ["0", "2.5", None]


def test_duplicate_row_is_ambiguous(write_file, create_case):
    path = write_file("out.txt", "a one\na two\n")
    [error] = read_saved_output(path).match_cases([create_case("a.wav")]).values()
    assert re.search(r"out\.txt:1 and .*out\.txt:2", str(error))


def test_row_never_matches_two_recordings(write_file, create_case, tmp_path):
    cases = [
        create_case("a.wav", category=name, audio=tmp_path / name / "a.wav")
        for name in ("clean", "noisy")
    ]

    def write_rows(*overrides):
        return write_file(
            "out.jsonl", [{"id": "a", "pred_text": "x", **fields} for fields in overrides]
        )

    assert match_hypotheses(write_rows({}), *cases) == [None, None]
    assert match_hypotheses(write_rows({"audio_filepath": "a.wav"}), *cases) == [None, None]
    assert match_hypotheses(write_rows({"category": "clean"}), *cases) == ["x", None]
    assert match_hypotheses(write_rows({"audio_filepath": "noisy/a.wav"}), *cases) == [None, "x"]
    path = write_rows({"category": "clean"}, {"category": "noisy", "pred_text": "y"})
    assert match_hypotheses(path, *cases) == ["x", "y"]
    assert match_hypotheses(write_file("out.ctm", "a 1 0 1 x\n"), *cases) == [None, None]
    assert match_hypotheses(
        write_file("out.txt", "a x\n"), create_case("p/a.wav"), create_case("q/a.wav")
    ) == [None, None]


def test_row_matches_same_audio_in_two_categories(write_file, create_case):
    cases = create_case("a.wav", category="all"), create_case("a.wav", category="short")
    assert match_hypotheses(write_file("out.txt", "a x\n"), *cases) == ["x", "x"]


def test_condition_requires_separate_row(write_file, create_case):
    clean_case = create_case("a.wav")
    cases = (
        clean_case,
        replace(clean_case, condition="noise"),
        replace(clean_case, condition="phone"),
    )
    rows = [{"id": "a", "pred_text": "x"}, {"id": "a", "pred_text": "y", "condition": "noise"}]
    assert match_hypotheses(write_file("out.jsonl", rows), *cases) == ["x", "y", None]
    assert match_hypotheses(write_file("out.jsonl", rows[1:]), *cases) == [None, "y", None]
    assert match_hypotheses(write_file("out.ctm", "a 1 0 1 x\n"), *cases) == ["x", None, None]


def test_reference_column_is_never_used_as_hypothesis(write_file, create_case):
    rows = [{"id": "a", "text": "reference", "pred_text": None}, {"id": "b", "text": "reference"}]
    assert match_hypotheses(
        write_file("out.jsonl", rows), create_case("a.wav"), create_case("b.wav")
    ) == [None, None]
    assert match_hypotheses(write_file("out.jsonl", rows[1:]), create_case("b.wav")) == [None]
    for row in ({"audio_filepath": "a.wav", "text": "x"}, {"id": "a", "reference": "x"}):
        with pytest.raises(UsageError, match="needs a `pred_text` column"):
            read_saved_output(write_file("out.jsonl", [row]))


def test_only_detected_language_is_reported(write_file, create_case):
    rows = [{"id": "a", "pred_text": "x", "language": "en"}]
    rows += [{"id": "b", "pred_text": "x", "pred_lang": "de"}]
    matches = read_saved_output(write_file("out.jsonl", rows)).match_cases(
        [create_case("a.wav"), create_case("b.wav")]
    )
    assert [match.language for match in matches.values()] == [None, "de"]


@pytest.mark.parametrize(
    ("references", "output", "count"),
    [
        ("nist/csrnab.ref", "nist/csrnab.hyp", 51),
        ("earnings21/references.jsonl", "earnings21/google.jsonl", 44),
    ],
)
def test_real_output_matches_every_case(data, references, output, count):
    assert (
        sum(map(bool, match_hypotheses(data / output, *read_manifest(data / references)))) == count
    )


def test_integer_and_decimal_ids_stay_distinct(write_file, create_case):
    cases = create_case("a.wav", id="1"), create_case("b.wav", id="1.0")
    assert match_hypotheses(write_file("both.csv", "id,pred_text\n1.0,b\n1,a\n"), *cases) == [
        "a",
        "b",
    ]
    assert match_hypotheses(write_file("one.csv", "id,pred_text\n1,a\n"), *cases) == ["a", None]
