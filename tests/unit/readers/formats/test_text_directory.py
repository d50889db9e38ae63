import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest
from tests.support.reader_results import read_references

SRT_TEMPLATE = "1\n00:00:01,000 --> 00:00:02,000\n<i>{}</i>\n"


def test_two_reference_files_must_be_equal(write_file, tmp_path):
    write_file("a.wav")
    write_file("a.txt", "one two")
    write_file("a.srt", SRT_TEMPLATE.format("one\ntwo"))
    assert read_manifest(tmp_path)[0].reference_text == "one two"
    write_file("a.srt", SRT_TEMPLATE.format("one too"))
    with pytest.raises(UsageError, match=r"both a\.txt and a\.srt"):
        read_manifest(tmp_path)


def test_audio_files_are_paired_with_sidecar_texts(write_file, tmp_path):
    for name in ("a.wav", "calls/b.MP3", "calls/c.d.flac", "e.m4a", "f.wav", "._a.wav"):
        write_file(name)
    write_file("a.txt", "one\r\n")
    write_file("calls/B.TXT", "two")
    write_file("calls/c.d.en.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nthree\n")
    write_file("e.m4a.txt", "four")
    write_file("f.txt")
    write_file("README.txt", "Recorded in March.")
    assert read_references(tmp_path) == {
        "a": "one",
        "calls/b": "two",
        "calls/c.d": "three",
        "e": "four",
        "f": "",
    }
    cases = read_manifest(tmp_path, columns={"category": "folder"})
    assert [case.category for case in cases] == ["", "calls", "calls", "", ""]


def test_text_files_may_be_in_separate_subdirectory(write_file, tmp_path):
    write_file("audio/a.wav")
    write_file("transcripts/a.txt", "one")
    assert read_references(tmp_path) == {"audio/a": "one"}


def test_text_directory_needs_no_audio(write_file, tmp_path):
    write_file("a.txt", "one")
    assert read_references(tmp_path) == {"a": "one"}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.wav", "a.txt", "b.wav"], r"b\.wav: this recording has no text"),
        (["a.wav", "a.txt", "b.txt"], r"b\.txt: this text has no recording"),
        (["a.wav", "a.txt", "a.2.txt"], r"a\.2\.txt: this text has no recording"),
        (["x/a.wav", "y/a.wav", "x/a.txt"], r"a\.wav: this recording has no text"),
        (["a.wav", "a.en.txt", "a.de.txt"], "both a.de.txt and a.en.txt"),
        (["clips/a.mp3", "test.tsv", "train.tsv"], "ambiguous.*test.tsv, train.tsv"),
        (["photo.png"], "no cases"),
    ],
)
def test_unpaired_or_ambiguous_files_are_rejected(write_file, tmp_path, names, message):
    for name in names:
        write_file(name)
    with pytest.raises(UsageError, match=message):
        read_manifest(tmp_path)


def test_symbolic_links_are_followed_without_cycles(write_file, tmp_path):
    write_file("external/a.wav")
    write_file("external/a.txt", "one")
    (tmp_path / "set").mkdir()
    (tmp_path / "set/linked").symlink_to(tmp_path / "external")
    (tmp_path / "set/cycle").symlink_to(tmp_path / "set")
    assert read_references(tmp_path / "set") == {"linked/a": "one"}
