import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.manifest import read_manifest
from tests.support.reader_results import read_references


def test_data_directory_with_segments_is_parsed(write_file, tmp_path):
    audio = write_file("corpus/call.sph")
    write_file("data/test/wav.scp", "call-B sph2pipe -f wav -p -c 2 corpus/call.sph |\n")
    write_file("data/test/segments", "u1 call-B 1.1 2.3\nu2 call-B 3 -1\n")
    write_file("data/test/text", "u1 hello there\nu2\n")
    write_file("data/test/utt2spk", "u1 ann\nu2 ann\n")
    first_case, second_case = read_manifest(tmp_path / "data/test")
    assert (first_case.audio, first_case.channel, first_case.offset, first_case.duration) == (
        audio,
        1,
        1.1,
        1.2,
    )
    assert (first_case.reference_text, first_case.speaker) == ("hello there", "ann")
    assert (second_case.reference_text, second_case.duration) == ("", None)


def test_audio_path_is_extracted_from_ffmpeg_command(write_file, tmp_path):
    write_file("wav.scp", "u1 ffmpeg -i clips/a.mp3 -f wav -ar 16000 -ab 16 -ac 1 - |\n")
    write_file("text", "u1 hello\n")
    assert read_manifest(tmp_path)[0].audio == tmp_path / "clips/a.mp3"


def test_wav_scp_command_is_never_executed(write_file, tmp_path):
    write_file("wav.scp", f"u1 touch {tmp_path / 'ran'} |\n")
    write_file("text", "u1 hello\n")
    with pytest.raises(UsageError, match=r"wav\.scp:1: .*never run"):
        read_manifest(tmp_path)
    assert not (tmp_path / "ran").exists()
    assert read_references(tmp_path / "text") == {"u1": "hello"}


@pytest.mark.parametrize(
    ("recordings", "texts", "message"),
    [
        ("u1 a.wav\nu2 b.wav", "u1 x", r"wav\.scp:2: 'u2' has no line in"),
        ("u1 a.wav", "u1 x\nu2 y", r"text:2: 'u2' has no line in wav\.scp"),
        ("u1 a.wav", "u1 x\nu1 y", "text:2: 'u1' is already defined at"),
    ],
)
def test_inconsistent_tables_are_rejected(write_file, tmp_path, recordings, texts, message):
    write_file("wav.scp", recordings)
    write_file("text", texts)
    with pytest.raises(UsageError, match=message):
        read_manifest(tmp_path)


def test_sentences_without_ids_are_rejected(write_file):
    with pytest.raises(UsageError, match=r"ref\.txt:1: cannot detect the format.*'hello there'"):
        read_manifest(write_file("ref.txt", "hello there\ngood morning\n"))


def test_fifth_segment_field_is_channel(write_file, tmp_path):
    write_file("wav.scp", "call a.wav\nright sph2pipe -c 2 a.sph |\n")
    write_file("segments", "u1 call 0 1 0\nu2 call 1 -1 1\nu3 right 0 1 0\n")
    write_file("text", "u1 a\nu2 b\nu3 c\n")
    assert [case.channel for case in read_manifest(tmp_path)] == [0, 1, 1]
