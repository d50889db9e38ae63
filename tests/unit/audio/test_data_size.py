import numpy as np
import pytest
import soundfile

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio, read_audio_duration
from pytest_migo.core.errors import CaseError
from tests.unit.audio.media_files import generate_chirp

LIST_CHUNK = b"LIST" + (4000).to_bytes(4, "little") + b"INFO" * 1000


def write_pcm(path, seconds, file_format="WAV", endian="FILE"):
    samples = generate_chirp(SAMPLE_RATE, seconds)
    soundfile.write(path, samples, SAMPLE_RATE, "PCM_16", endian, file_format)
    return path.read_bytes()


@pytest.mark.parametrize("declared_seconds", [0, 0.1, 5])
@pytest.mark.parametrize(
    ("file_format", "endian"),
    [("WAV", "BIG")]
    + [(name, "FILE") for name in ("WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "AU", "NIST")],
)
def test_audio_after_declared_size_is_read(tmp_path, file_format, endian, declared_seconds):
    stale_content = write_pcm(path := tmp_path / "audio", declared_seconds, file_format, endian)
    content = write_pcm(path, 6, file_format, endian)
    expected = decode_audio(path)
    path.write_bytes(stale_content + content[len(stale_content) :])
    assert np.array_equal(decode_audio(path), expected)
    assert np.array_equal(decode_audio(path, offset=5.5), expected[88_000:])


def test_final_metadata_is_excluded_from_recovered_audio(tmp_path):
    header = write_pcm(path := tmp_path / "a.wav", 0.1)[:44]
    path.write_bytes(header + write_pcm(path, 1)[44:] + LIST_CHUNK)
    assert read_audio_duration(path) == 1


def test_audio_after_silence_at_declared_size_is_read(tmp_path):
    content = write_pcm(path := tmp_path / "a.wav", 1)
    path.write_bytes(content + bytes(96_000) + content[44:])
    assert len(decode_audio(path)) == 5 * SAMPLE_RATE


@pytest.mark.parametrize(
    "trailer",
    [LIST_CHUNK, LIST_CHUNK[:2000], b"abcd" + LIST_CHUNK[4:], b"ID3\3" + b"x" * 5000, bytes(5000)],
    ids=["list", "truncated-list", "unknown-chunk", "id3", "padding"],
)
def test_trailing_metadata_is_not_audio(tmp_path, trailer):
    content = write_pcm(path := tmp_path / "a.wav", 1)
    path.write_bytes(content + trailer)
    assert len(decode_audio(path)) == SAMPLE_RATE


@pytest.mark.parametrize("separator", [b"", LIST_CHUNK], ids=["adjacent", "list"])
def test_concatenated_wav_files_are_rejected(tmp_path, separator):
    content = write_pcm(path := tmp_path / "a.wav", 1)
    path.write_bytes(content + separator + content)
    with pytest.raises(CaseError, match="second file header"):
        decode_audio(path)


def test_voc_with_understated_block_size_is_rejected(tmp_path):
    header = write_pcm(path := tmp_path / "a.voc", 0.1, "VOC")[:42]
    content = write_pcm(path, 1, "VOC")
    assert len(decode_audio(path)) == SAMPLE_RATE
    path.write_bytes(header + content[42:])
    with pytest.raises(CaseError, match="corrupt"):
        decode_audio(path)
