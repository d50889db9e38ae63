import json

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.core.transcript import Segment
from pytest_migo.readers.references import (
    parse_subtitles,
    read_reference,
    slice_reference,
)

SRT = """\
1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>Tom &amp; I</i>
met in

2
00:00:03,000 --> 00:00:04,000
1984
"""
VTT = """\
WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start
<v Ann><c.loud>Tom</c> &amp;<00:01.500> I
met&nbsp;in</v>

NOTE checked twice,
by ear

00:03.000 --> 00:04.000
<ruby>1984<rt>year</rt></ruby>
"""
ASS = """\
[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\\p1}m 0 0 l 9 9{\\p0}1984
Comment: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,not said
Dialogue: 0,0:00:01.00,0:00:02.50,Default,Ann,0,0,0,,{\\i1}Tom & I{a note}\\Nmet\\hin
Dialogue: 1,0:00:01.00,0:00:02.50,Default,Ann,0,0,0,,Tom & I\\Nmet in
"""
EVENTS = [
    {"tStartMs": 0, "dDurationMs": 9000, "id": 1},
    {"tStartMs": 1000, "dDurationMs": 1500, "segs": [{"utf8": "Tom &"}, {"utf8": " I\nmet in"}]},
    {"tStartMs": 2500, "aAppend": 1, "segs": [{"utf8": "\n"}]},
    {"tStartMs": 3000, "dDurationMs": 1000, "segs": [{"utf8": "1984"}]},
]
CUES = (Segment(1, 2.5, "Tom & I\nmet in"), Segment(3, 4, "1984"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", SRT),
        ("a.vtt", VTT),
        ("a.ass", ASS),
        ("a.json3", json.dumps({"events": EVENTS})),
        ("a.SRT", SRT.replace("\n", "\r\n").encode("utf-16")),
        ("a.srt", SRT.replace("\n", "\r\r\n")),
        ("a.srt", SRT.replace("\n\n2", "\n42").replace("1\n", "41\n", 1)),
        ("a.srt", "Episode one\n\n" + SRT.replace(",000 --> ", ".0 -> ")),
        ("a.srt.txt", SRT),
    ],
)
def test_every_subtitle_format_yields_same_text_and_times(write_file, name, content):
    reference = read_reference(write_file(name, content))
    cues = tuple(cue._replace(speaker=None) for cue in reference.segments)
    assert (reference.text, cues) == ("Tom & I\nmet in\n1984", CUES)


def test_slice_selects_cues_by_midpoint():
    reference = parse_subtitles(SRT, "srt", origin="talk")
    assert slice_reference(reference, 0, 2).segments == (Segment(1, 2, "Tom & I\nmet in"),)
    assert slice_reference(reference, 2, None).segments == (Segment(1, 2, "1984"),)
    assert slice_reference(reference, 9, 1).text == ""


def test_plain_text_is_not_sliced_or_cleaned(write_file):
    reference = read_reference(write_file("a.txt", "\ufeffA &amp; <i>b\r\n"))
    assert slice_reference(reference, 5, 1).text == "A &amp; <i>b"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", SRT.replace("00:00:04,000", "soon"), r"a\.srt:7: cannot parse the timestamps"),
        ("a.srt", "1\nhello\n\n" + SRT, r"a\.srt:1: cue 1 has no times"),
        ("a.srt", "just words", "no cues"),
        ("a.vtt", "WEBVTT\n", "no cues"),
        ("a.json3", '{"events": 3}', "not valid json3"),
        ("a.txt", "hi".encode("utf-16-le"), "null character"),
    ],
)
def test_malformed_subtitles_are_rejected(write_file, name, content, message):
    with pytest.raises(UsageError, match=message):
        read_reference(write_file(name, content))


def test_real_subtitles_equal_manifest_text(data):
    for manifest in data.glob("speech/longform-*/manifest.jsonl"):
        for row in map(json.loads, manifest.read_text(encoding="utf-8").splitlines()):
            reference = read_reference(manifest.parent / row["subtitles"])
            assert reference.text.split() == row["text"].split()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ass", ASS.replace("Name, MarginL, MarginR, MarginV, Effect, ", ""), ":5: an ASS event"),
        ("a.ass", ASS + "Dialogue: 0,0:00:05.00,0:00:06.00,Default,bye", ":10: an ASS event"),
        ("a.sbv", "0:00:01.000,0:00:02.000\nhello\n", "from a .sbv file"),
        ("a.json", '{"text": "hello", "segments": []}', "from a .json file"),
    ],
)
def test_unsupported_layout_or_format_is_rejected(write_file, name, content, message):
    with pytest.raises(UsageError, match=message):
        read_reference(write_file(name, content))


@pytest.mark.filterwarnings("error")
def test_ssa_is_parsed_like_ass(write_file):
    content = ASS.replace("Dialogue: ", "Dialogue: Marked=").replace("[Events]", "")
    assert read_reference(write_file("a.ssa", content)).segments == CUES
