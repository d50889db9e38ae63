import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest
from tests.support.reader_results import match_hypotheses

ROW = {"audio_filepath": "wav/a.wav", "text": "x"}


@pytest.mark.parametrize("value", ["n/a", "NaN", "-", float("nan")])
@pytest.mark.parametrize("column", ["offset", "duration"])
def test_unknown_time_is_rejected(write_file, column, value):
    with pytest.raises(UsageError, match=f":1: '{column}' must be seconds"):
        read_manifest(write_file("m.jsonl", [{**ROW, "offset": 1, column: value}]))


def test_duration_without_offset_may_be_unknown(write_file):
    assert read_manifest(write_file("m.jsonl", [{**ROW, "duration": "n/a"}]))[0].duration is None


def test_skipme_is_skip_reason(write_file):
    rows = [{**ROW, "_skipme": value} for value in ("", 0, False, "low SNR", 1)]
    cases = read_manifest(write_file("m.jsonl", rows))
    expected = [None, None, None, "low SNR", "marked with _skipme in its manifest"]
    assert [case.skip for case in cases] == expected


def test_source_lang_is_language_unless_text_is_translation(write_file):
    path = write_file("m.jsonl", [{**ROW, "source_lang": "de", "target_lang": "de"}])
    assert read_manifest(path)[0].language == "de"
    write_file("m.jsonl", [{**ROW, "source_lang": "de", "target_lang": "en"}])
    with pytest.raises(UsageError, match="is a translation"):
        read_manifest(path)
    assert read_manifest(path, columns={"language": "source_lang"})[0].language == "de"


def test_nemo_path_falls_back_to_working_directory(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, audio = write_file("manifests/m.jsonl", [ROW]), write_file("wav/a.wav")
    assert read_manifest(path)[0].audio == audio
    sibling_audio = write_file("manifests/wav/a.wav")
    assert read_manifest(path)[0].audio == sibling_audio


def test_common_voice_audio_is_resolved_in_audios_directory(write_file, tmp_path):
    audio = write_file("audios/a.mp3")
    write_file("ss-corpus-en.tsv", "client_id\taudio_id\taudio_file\ttranscription\nc\t7\ta.mp3\tx")
    [case] = read_manifest(tmp_path)
    assert (case.id, case.audio, case.reference_text) == ("7", audio, "x")


def test_two_channels_of_one_file_match_their_own_rows(write_file):
    cases = read_manifest(write_file("m.csv", "audio,channel,text\na.wav,0,x\na.wav,1,y\n"))
    assert [case.id for case in cases] == ["a_ch0", "a_ch1"]
    path = write_file("out.csv", "audio,channel,pred_text\na.wav,1,right\na.wav,0,left\n")
    assert match_hypotheses(path, *cases) == ["left", "right"]


def test_unicode_forms_of_speaker_name_are_one_speaker(write_file):
    path = write_file("m.csv", "id,text,speaker\n1,a,Zo\u00eb\n2,b,Zoe\u0308\n")
    assert [case.speaker for case in read_manifest(path)] == ["Zo\u00eb"] * 2
