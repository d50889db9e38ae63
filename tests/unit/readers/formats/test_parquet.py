import json
import sys
from datetime import date

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest
from tests.support.reader_results import match_hypotheses, read_references

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")


@pytest.fixture
def write_table(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_table(name, rows, create_writer=parquet.ParquetWriter):
        features = {"language": {"_type": "ClassLabel", "names": ["en", "de"]}}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table, path = pyarrow.Table.from_pylist(rows, metadata=metadata), write_file(name)
        with create_writer(str(path), table.schema) as writer:
            writer.write_table(table)
        return path

    return write_table


@pytest.mark.parametrize(
    ("name", "create_writer"),
    [
        ("test.parquet", parquet.ParquetWriter),
        ("test.arrow", pyarrow.ipc.new_stream),
        ("test.arrow", pyarrow.ipc.new_file),
    ],
)
def test_embedded_audio_is_extracted(write_table, tmp_path, name, create_writer):
    row = {"sentence": "Hallo", "language": 1, "recorded": date(2020, 1, 2)}
    cells = [{"bytes": b"one", "path": "../a.flac"}, {"bytes": b"two", "path": None}]
    path = write_table(name, [{**row, "audio": cell} for cell in cells], create_writer)
    first_case, second_case = read_manifest(path)
    assert (first_case.id, second_case.id) == ("../a", "test-2")
    assert (first_case.audio.read_bytes(), second_case.audio.read_bytes()) == (b"one", b"two")
    assert first_case.audio.parent == tmp_path / ".migo/extracted"
    assert (first_case.reference_text, first_case.language) == ("Hallo", "de")
    assert first_case.metadata == {"recorded": "2020-01-02"}
    first_case.audio.write_bytes(b"bad")
    assert read_manifest(path)[0].audio.read_bytes() == b"one"


def test_directory_needs_all_shards_of_one_split(write_table, tmp_path):
    write_table("data/test-00000-of-00002.parquet", [{"id": "a", "text": "one"}])
    with pytest.raises(UsageError, match="2 shards, but the directory contains 1"):
        read_manifest(tmp_path)
    write_table("data/test-00001-of-00002.parquet", [{"id": "b", "text": "two"}])
    assert read_references(tmp_path) == {"a": "one", "b": "two"}
    write_table("data/train-00000-of-00001.parquet", [{"id": "c", "text": "three"}])
    with pytest.raises(UsageError, match="several splits"):
        read_manifest(tmp_path)


def test_table_is_readable_as_saved_output(write_table, create_case):
    path = write_table("out.parquet", [{"id": "a", "pred_text": "one"}])
    assert match_hypotheses(path, create_case("a.wav")) == ["one"]


def test_truncated_file_and_missing_extra_are_usage_errors(write_table, monkeypatch):
    path = write_table("m.parquet", [{"id": "a", "text": "one"}])
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UsageError, match=r"m\.parquet: cannot read this Parquet"):
        read_manifest(path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match="'parquet' extra"):
        read_manifest(path)
