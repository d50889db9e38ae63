from dataclasses import replace

import pytest

from pytest_migo.evaluation.shortened_audio import find_truncation_error
from pytest_migo.metrics.case_result import AudioInfo

SAVED_AUDIO = AudioInfo(path="/old/a.ul", name="a.ul", sha256="old", decoded_seconds=3)


@pytest.mark.parametrize(
    ("changes", "is_truncated"),
    [
        ({}, True),
        ({"decoded_seconds": 2.9}, False),
        ({"decoded_seconds": None}, False),
        ({"name": "b.ul"}, False),
        ({"offset": 1}, False),
        ({"sha256": "old"}, False),
    ],
)
def test_only_shorter_version_of_same_file_is_truncated(changes, is_truncated):
    audio = replace(SAVED_AUDIO, path="/new/a.ul", sha256="new", decoded_seconds=2)
    error = find_truncation_error(replace(audio, **changes), saved_audio=SAVED_AUDIO)
    assert bool(error) == is_truncated
