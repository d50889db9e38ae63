import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest


def test_ids_and_speakers_are_preserved(write_file, tmp_path):
    write_file("84/12/84-12.trans.txt", "84-12-0000 GO ON\n")
    audio = write_file("84/12/84-12-0000.flac")
    [case] = read_manifest(tmp_path)
    assert (case.id, case.audio, case.speaker, case.reference_text) == (
        "84-12-0000",
        audio,
        "84",
        "GO ON",
    )
    write_file("84/12/84-12-0001.flac")
    with pytest.raises(UsageError, match=r"0001\.flac: this recording has no line"):
        read_manifest(tmp_path)
