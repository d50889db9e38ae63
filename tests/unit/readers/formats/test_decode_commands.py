import pytest

from pytest_migo.readers.formats.decode_commands import parse_decode_command


@pytest.mark.parametrize(
    ("command", "name", "channel"),
    [
        ("flac -c -d -s a.flac |", "a.flac", None),
        ("/opt/sph2pipe -f wav -p -c 2 a.sph|", "a.sph", 1),
        ("sph2pipe -f wav -c 2 a.sph | sox -t wav - -r 16000 -c 1 -t wav - |", "a.sph", 1),
        ("sox a.mp3 -r 8k -e signed-integer -b 16 -c1 -t wav - |", "a.mp3", None),
        ("sox -R -t flac 'my calls/a.flac' -t wav - remix 2 rate 16k |", "my calls/a.flac", 1),
        ("ffmpeg -v 8 -nostdin -i a.m4a -acodec pcm_s16le -f wav pipe:1 |", "a.m4a", None),
        ("ffmpeg -i a.mp4 -vn -map_channel 0.0.1 -f wav - 2>/dev/null |", "a.mp4", 1),
        ('ffmpeg -i a.mp4 -af "pan=mono|c0=c1" -f wav - |', "a.mp4", 1),
    ],
)
def test_file_and_channel_are_extracted(command, name, channel):
    assert parse_decode_command(command)[:2] == (name, channel)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "sox a.wav -t wav - speed 1.1 |",
        "sox -v 0.5 a.wav -t wav - |",
        "sox a.wav b.wav -t wav - |",
        "sox -t raw -r 8000 a.raw -t wav - |",
        "sph2pipe -t 1:2 a.sph |",
        "ffmpeg -ss 3 -i a.mp3 -f wav - |",
        "cat a.wav | wav-reverberate - - |",
        "cat a.wav | cat b.wav |",
        "cat $DATA/a.wav |",
        "cat 'a.wav |",
    ],
)
def test_command_that_changes_audio_is_rejected(command):
    assert parse_decode_command(command) is None
