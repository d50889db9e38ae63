import gzip
import os
from pathlib import Path

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest
from pytest_migo.readers.references import read_reference
from pytest_migo.readers.saved_output import read_saved_output
from pytest_migo.readers.text_files import read_record_file

BYTES_PER_MB = 2**20


@pytest.mark.parametrize("read_file", [read_manifest, read_saved_output])
def test_oversized_line_is_rejected(write_file, read_file):
    content = b'{"id": "a", "text": "b"}\n' + b"x" * 17 * BYTES_PER_MB
    with pytest.raises(UsageError, match=r"m\.jsonl:2: a line .* at most 16 MB"):
        read_file(write_file("m.jsonl", content))
    with pytest.raises(UsageError, match=r"m\.jsonl\.gz:2: a line .* at most 16 MB"):
        read_file(
            write_file("m.jsonl.gz", gzip.compress(content + b"x" * BYTES_PER_MB, compresslevel=1))
        )


@pytest.mark.parametrize(
    ("actual_encoding", "declared_encoding"), [("cp1252", "windows-1252"), ("utf-16", "utf-8")]
)
def test_gzip_file_is_decoded_like_uncompressed_file(
    write_file, actual_encoding, declared_encoding
):
    path = write_file(
        "m.csv.gz", gzip.compress("id,text\r\na,café\rb,thé\r\n".encode(actual_encoding))
    )
    assert [case.reference_text for case in read_manifest(path, encoding=declared_encoding)] == [
        "café",
        "thé",
    ]


@pytest.mark.parametrize(
    ("read_file", "name", "max_size_mb"),
    [(read_reference, "a.srt", 32), (read_manifest, "m.csv", 256)],
)
def test_oversized_file_is_rejected(write_file, read_file, name, max_size_mb):
    path = write_file(name)
    os.truncate(path, max_size_mb * BYTES_PER_MB + 1)
    with pytest.raises(UsageError, match=f"at most {max_size_mb} MB"):
        read_file(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("read_file", [read_manifest, read_saved_output, read_reference])
def test_named_pipe_is_rejected_without_blocking(tmp_path, read_file):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="regular file"):
        read_file(tmp_path / "pipe")


@pytest.mark.parametrize("read_file", [read_manifest, read_saved_output, read_reference])
def test_missing_file_error_names_path(read_file):
    with pytest.raises(UsageError, match=r"absent\.txt: cannot read"):
        read_file(Path("absent.txt"))


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_boms_of_concatenated_files_are_removed(write_file, line_break):
    path = write_file("a.txt", f"\ufeffone{line_break}\ufefftwo")
    assert read_record_file(path, file_kind="manifest") == read_reference(path).text == "one\ntwo"


@pytest.mark.parametrize("line_break", ["\n", "\r"])
def test_line_limit_does_not_apply_to_total_size(write_file, line_break):
    path = write_file("a.txt", ("x" * 9 * BYTES_PER_MB + line_break) * 2)
    assert read_record_file(path, file_kind="manifest").count("\n") == 2
