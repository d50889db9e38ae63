import json

import pytest

from pytest_migo.core.case import Remote
from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment
from pytest_migo.readers.manifest import read_manifest


def test_two_reference_columns_must_be_equal_unless_one_is_selected(write_file):
    assert read_manifest(write_file("a.csv", "id,text,sentence,raw_text\nu1,a,a,A!\n"))
    assert (
        read_manifest(write_file("a.csv", "id,reference,transcript\nu1,a,b\n"))[0].reference_text
        == "a"
    )
    path = write_file("a.csv", "id,text,sentence\nu1,a,b\n")
    with pytest.raises(UsageError, match="both 'text' and 'sentence'"):
        read_manifest(path)
    assert read_manifest(path, columns={"text": "sentence"})[0].reference_text == "b"


def test_audio_columns_with_different_files_are_rejected(write_file):
    write_file("clean.wav")
    write_file("noisy.wav")
    assert read_manifest(write_file("a.csv", "audio,path,text\nclean.wav,./clean.wav,a\n"))
    with pytest.raises(UsageError, match="both 'audio' and 'path'"):
        read_manifest(write_file("a.csv", "audio,path,text\nclean.wav,noisy.wav,a\n"))


def test_nemo_row_is_converted_to_case(write_file, tmp_path):
    row = {"audio_filepath": "a/b.wav", "text": "hi", "offset": 1.5, "duration": 2, "channel": 1}
    row |= {"category": "calls", "lang": "de", "speaker": 7, "sex": "F", "snr": float("nan")}
    [case] = read_manifest(write_file("m.json", "\n" + json.dumps(row)))
    assert (case.id, case.audio, case.audio_name) == ("a/b@1.5", tmp_path / "a/b.wav", "a/b.wav")
    assert (case.offset, case.duration, case.channel) == (1.5, 2, 1)
    assert (case.category, case.language, case.speaker) == ("calls", "de", "7")
    assert case.metadata == {"sex": "F", "snr": None}
    assert case.origin.endswith("m.json:2")


def test_column_map_overrides_aliases(write_file):
    path = write_file("m.csv", "Clip,text,Said\na.wav,wrong,right\n")
    [case] = read_manifest(path, columns={"audio": "clip", "text": "Said"})
    assert (case.id, case.reference_text, case.metadata) == ("a", "right", {"text": "wrong"})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": "sayd"}, "no such column. Did you mean 'said'"),
        ({"speaker": "who"}, "no such column"),
        ({"txet": "said"}, "Did you mean 'text'"),
        ({"text": "pred_text"}, "never a reference"),
    ],
)
def test_invalid_column_map_is_rejected(write_file, columns, message):
    path = write_file("m.jsonl", [{"id": "a", "text": "x", "said": "y", "pred_text": "z"}])
    with pytest.raises(UsageError, match=message):
        read_manifest(path, columns=columns)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("audio,text,duration\na.wav,x,3\n", (0, None)),
        ("audio,text,offset,duration\na.wav,x,1,3\n", (1, 3)),
        ("audio,text,start,end\na.wav,x,1:01.5,00:01:04\n", (61.5, 2.5)),
        ("audio,text,start,duration\na.wav,x,1,3\n", (1, 3)),
        ("audio,text,start_time,duration\na.wav,x,2024-01-05T10:00:00,3\n", (0, None)),
        ("audio,text,start,end\na.wav,x,1/5/24 10:00,1/5/24 10:01\n", (0, None)),
        ("audio,text,offset,end\na.wav,x,1,3\n", (1, 2)),
        ('{"audio": "a.wav", "text": "x", "start": 1, "duration": 3}', (1, 3)),
        ("audio;text;offset;duration\na.wav;x;1 234,5;2,125\n", (1234.5, 2.125)),
        ('{"audio_filepath": "a.wav", "text": "x", "duration": 3}', (0, 3)),
        ('{"file_name": "a.wav", "text": "x", "duration": 3}', (0, None)),
    ],
)
def test_time_columns_crop_audio_only_in_formats_that_define_it(write_file, content, expected):
    [case] = read_manifest(write_file("manifest", content))
    assert (case.offset, case.duration) == expected


def test_explicit_empty_reference_is_valid(write_file):
    assert read_manifest(write_file("m.csv", "audio,text\na.wav,\n"))[0].reference_text == ""
    assert read_manifest(write_file("m.jsonl", [{"id": 1.0, "text": ""}]))[0].id == "1"


def test_only_true_or_reason_skips_row(write_file):
    values = ["", "FALSE", "0", "no", "FALSCH", "N/A", "TRUE", "clipped"]
    rows = "".join(f"{number},x,{value}\n" for number, value in enumerate(values))
    skip_reasons = [
        case.skip for case in read_manifest(write_file("m.csv", "id,text,skip\n" + rows))
    ]
    assert skip_reasons == [None] * 6 + ["marked to skip in its manifest", "clipped"]


def test_category_uses_most_frequent_spelling(write_file):
    path = write_file("m.csv", "id,text,category\n1,x,Calls\n2,x,calls\n3,x,calls\n4,x,talks\n")
    assert [case.category for case in read_manifest(path)] == ["calls"] * 3 + ["talks"]


def test_subtitle_file_is_sliced_to_row_interval(write_file):
    write_file("a.srt", "1\n0:00:01,0 --> 0:00:02,0\none\n\n2\n0:00:11,0 --> 0:00:12,0\ntwo\n")
    [case] = read_manifest(
        write_file("m.csv", "audio,text_file,offset,duration\na.wav,a.srt,10,5\n")
    )
    assert (case.reference_text, case.reference.segments) == ("two", (Segment(1, 2, "two"),))


def test_manifest_rows_accept_remote_sources(write_file):
    rows = "video_id,url,text\nhttps://youtu.be/EM4odIQZVgw,,\n,https://example.org/a?token=s,hi\n"
    video, page = read_manifest(write_file("m.csv", rows))
    assert (video.id, video.remote) == ("EM4odIQZVgw", Remote("youtube", "EM4odIQZVgw"))
    assert (video.reference_text, page.reference_text) == (None, "hi")
    assert (page.id, page.metadata) == ("https://example.org/a", {})


def test_url_in_row_with_audio_is_metadata(write_file):
    [case] = read_manifest(write_file("m.csv", "audio,text,url,channel\na.wav,x,ftp://h,phone\n"))
    assert (case.remote, case.channel) == (None, None)
    assert case.metadata == {"url": "ftp://h", "channel": "phone"}
