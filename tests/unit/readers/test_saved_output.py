import os
import shutil

import pytest

from pytest_migo.core.errors import CaseError, UsageError
from pytest_migo.readers.manifest import read_manifest
from pytest_migo.readers.saved_output import read_saved_output

SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nhello there\n"
# The path that is given, and the file that contains the references.
FORMATS = {
    "ref.trn": ("ref.trn", "hello there (u1)\n"),
    "ref.txt": ("ref.txt", "u1 hello there\n"),
    "kaldi": ("kaldi/text", "u1 hello there\n"),
    "texts": ("texts/u1.txt", "hello there\n"),
    "subtitles": ("subtitles/u1.srt", SUBTITLES),
    "ref.csv": ("ref.csv", "id,text\nu1,hello there\n"),
    "ref.jsonl": ("ref.jsonl", '{"id": "u1", "transcript": "hello there"}\n'),
    "nemo.jsonl": ("nemo.jsonl", '{"audio_filepath": "u1.wav", "text": "hello there"}\n'),
    "ref.stm": ("ref.stm", "u1 A ann 0 1 hello there\n"),
}


def match_texts(path, cases):
    """Return the hypothesis text in `path`, or the error message, for each of `cases`."""
    matches = read_saved_output(path).match_cases(cases).values()
    return [str(match) if isinstance(match, CaseError) else match.text for match in matches]


@pytest.mark.parametrize("duplicate_file", [os.symlink, os.link, shutil.copy])
@pytest.mark.parametrize("source", FORMATS)
def test_link_or_copy_of_references_is_rejected(write_file, tmp_path, source, duplicate_file):
    name, content = FORMATS[source]
    (output := tmp_path / "output" / name).parent.mkdir(parents=True)
    duplicate_file(write_file(name, content), output)
    cases = read_manifest(tmp_path / source)
    try:
        [message] = match_texts(tmp_path / "output" / source, cases)
    except UsageError as error:
        message = str(error)
    assert "reference" in message.replace(str(tmp_path), "")
    labelled_output = write_file("perfect.jsonl", [{"id": cases[0].id, "pred_text": "hello there"}])
    assert match_texts(labelled_output, cases) == ["hello there"]


def test_sorted_copy_is_rejected_but_different_casing_is_accepted(write_file):
    cases = read_manifest(write_file("text", "u2 TWO\nu1 ONE\n"))
    assert "a copy" in match_texts(write_file("copy.txt", "u1 ONE\r\nu2  TWO\r\n"), cases)[0]
    assert match_texts(write_file("output.txt", "u2 two\nu1 one\n"), cases) == ["two", "one"]


def test_single_linked_reference_fails_only_its_case(write_file, tmp_path):
    write_file("references/u1.txt", "one")
    write_file("output/u1.txt", "won")
    (tmp_path / "output/u2.txt").symlink_to(write_file("references/u2.txt", "two"))
    first_outcome, second_outcome = match_texts(
        tmp_path / "output", read_manifest(tmp_path / "references")
    )
    assert first_outcome == "won"
    assert "contains the references" in second_outcome


def test_hypothesis_column_is_not_scored_against_itself(write_file):
    path = write_file("both.csv", "id,label,hypothesis\nu1,one,one\n")
    cases = read_manifest(path, columns={"text": "hypothesis"})
    assert "contains the references" in match_texts(path, cases)[0]
    assert match_texts(path, read_manifest(path, columns={"text": "label"})) == ["one"]


def test_directory_digest_equals_released_value(write_file, tmp_path):
    write_file("out/a.txt", "it's one")
    write_file("out/b.srt", SUBTITLES)
    write_file("out/c.srt", SUBTITLES + "\n2\n00:00:03,000 --> 00:00:04,500\nbye\n")
    expected = "509fb8d0b0c2a7e87de077e11d0c1406ae4cbba07093e3edab79a4fff7bdcf62"
    assert read_saved_output(tmp_path / "out").digest == expected
