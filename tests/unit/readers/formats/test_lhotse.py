import gzip
import json

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment
from pytest_migo.readers.manifest import read_manifest


def build_cut(**overrides):
    sources = [{"type": "file", "channels": [0, 1], "source": "a.wav"}]
    supervision = {"duration": 1, "speaker": "ann", "language": "en"}
    return {
        "id": "cut-1",
        "start": 10,
        "duration": 5,
        "channel": 1,
        "supervisions": [
            {"start": 2, "text": "b", **supervision},
            {"start": 0, "text": "a", **supervision},
        ],
        "recording": {"id": "rec", "sources": sources},
        "type": "MonoCut",
    } | overrides


def test_cut_is_converted_to_case(write_file, tmp_path):
    [case] = read_manifest(
        write_file("cuts.jsonl.gz", gzip.compress(json.dumps(build_cut()).encode()))
    )
    assert (case.id, case.audio, case.channel) == ("cut-1", tmp_path / "a.wav", 1)
    assert (case.offset, case.duration, case.reference_text, case.speaker) == (10, 5, "a\nb", "ann")
    assert case.language == "en"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"type": "MixedCut"}, "mixed, transformed"),
        ({"recording": {"transforms": [{"name": "Speed"}]}}, "mixed, transformed"),
        ({"recording": {"sources": [{"type": "command", "channels": [1]}]}}, "by a command"),
        ({"supervisions": []}, "no supervision"),
        ({"supervisions": [{"start": 0, "duration": 1}]}, "no text"),
        ({"supervisions": 3}, "not a valid Lhotse cut"),
    ],
)
def test_unsupported_or_invalid_cut_is_rejected(write_file, overrides, message):
    with pytest.raises(UsageError, match=f"cuts.jsonl:1: .*{message}"):
        read_manifest(write_file("cuts.jsonl", [build_cut(**overrides)]))


def test_segments_keep_supervision_speakers(write_file):
    supervisions = [
        {"start": 0, "duration": 1, "text": "a", "speaker": "ann"},
        {"start": 2, "duration": 1, "text": "b", "speaker": 7},
    ]
    [case] = read_manifest(write_file("cuts.jsonl", [build_cut(supervisions=supervisions)]))
    assert case.speaker is None
    assert case.reference.segments == (
        Segment(0, 1, "a", speaker="ann"),
        Segment(2, 3, "b", speaker="7"),
    )


def test_supervisions_are_joined_with_recordings_file(write_file, tmp_path):
    write_file("ami_recordings_dev.jsonl", [build_cut()["recording"]])
    row = {"id": "s1", "recording_id": "rec", "start": 10, "duration": 2, "channel": 1, "text": "a"}
    [case] = read_manifest(write_file("ami_supervisions_dev.jsonl", [row]))
    assert (case.id, case.audio, case.channel) == ("s1", tmp_path / "a.wav", 1)
    assert (case.offset, case.duration, case.reference.segments) == (10, 2, (Segment(0, 2, "a"),))
    with pytest.raises(UsageError, match=":1: the recordings file has no recording 'other'"):
        read_manifest(write_file("ami_supervisions_dev.jsonl", [row | {"recording_id": "other"}]))
