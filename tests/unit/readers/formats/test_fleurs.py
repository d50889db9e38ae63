import shutil

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest
from tests.support.reader_results import read_references

TSV = (
    '101\t111.wav\t"At noon.\tat noon\ta t | n o o n |\t48000\tFEMALE\n'
    '101\t222.wav\t"At noon.\tat noon\ta t | n o o n |\t52000\tMALE\n'
)


def test_split_is_read_with_file_stems_as_ids(write_file, tmp_path):
    path = write_file("test.tsv", TSV)
    assert read_references(path) == {"111": "at noon", "222": "at noon"}
    case, _ = read_manifest(path, columns={"text": "raw_transcription"})
    assert (case.audio, case.reference_text) == (tmp_path / "audio/test/111.wav", '"At noon.')
    assert case.metadata["gender"] == "FEMALE"


def test_audio_is_extracted_from_archive(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("source/test/111.wav", b"one")
    write_file("source/test/222.wav", b"two")
    shutil.make_archive("audio/test", "gztar", "source")
    cases = read_manifest(write_file("test.tsv", TSV))
    assert [case.audio.read_bytes() for case in cases] == [b"one", b"two"]


def test_truncated_row_is_rejected(write_file):
    with pytest.raises(UsageError, match=r"test\.tsv:3: a FLEURS row has 7"):
        read_manifest(write_file("test.tsv", TSV + "102\t333.wav\tBring"))


def test_repeated_sentence_ids_in_json_are_replaced(write_file):
    row = {"id": 101, "num_samples": 1, "transcription": "a", "raw_transcription": "A."}
    path = write_file("m.jsonl", [{**row, "path": f"test/{name}.wav"} for name in (111, 222)])
    assert read_references(path) == {"111": "a", "222": "a"}
