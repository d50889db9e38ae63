import numpy as np
import pytest

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.core.errors import CaseError
from tests.unit.audio.media_files import write_encoded_file


@pytest.mark.parametrize("gap_seconds", [0.02, 0.4, 3])
@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.webm", "libopus", 16_000),
        ("a.mkv", "flac", 16_000),
        ("video.mp4", "alac", 16_000),
        ("a.flv", "libmp3lame", 22_050),
    ],
)
def test_timestamp_gap_decodes_to_silence(tmp_path, name, codec, rate, gap_seconds):
    continuous_samples = decode_audio(write_encoded_file(tmp_path / name, codec, rate, seconds=6))
    path = write_encoded_file(
        tmp_path / name, codec, rate, 6, lambda time: gap_seconds * (time > 1)
    )
    samples = decode_audio(path)
    assert (len(samples) - len(continuous_samples)) / SAMPLE_RATE == pytest.approx(
        gap_seconds, abs=0.002
    )
    assert np.count_nonzero(samples[8000:] == 0) / SAMPLE_RATE > gap_seconds - 0.005
    for offset in (1.2, 4.1, 5.3):
        segment, start = (
            decode_audio(path, offset=offset, duration=0.5),
            round(offset * SAMPLE_RATE),
        )
        # FLV rounds the timestamp of each frame to 1 ms, and a gap shifts the frame grid.
        shifts = range(-16, 17) if name == "a.flv" else [0]
        errors = [np.std(segment - samples[start + shift :][:8000]) for shift in shifts]
        assert min(errors) < (0.05 if name == "a.flv" else 0.01)


def test_ogg_timestamp_gap_decodes_to_silence(tmp_path):
    path = write_encoded_file(
        tmp_path / "a.opus", "libopus", 16_000, 5, lambda time: 2 * (time > 2)
    )
    assert len(decode_audio(path)) / SAMPLE_RATE == pytest.approx(7, abs=0.03)


def test_timestamp_jitter_is_not_a_gap(tmp_path):
    path = tmp_path / "a.mka"
    expected = decode_audio(write_encoded_file(path, "flac", 16_000, 3))
    write_encoded_file(path, "flac", 16_000, 3, lambda time: 0.03 * (1 < time < 1.3))
    assert np.array_equal(decode_audio(path), expected)


def test_gap_over_limit_is_rejected(tmp_path):
    path = write_encoded_file(tmp_path / "a.mka", "flac", 16_000, 2, lambda time: 4000 * (time > 1))
    with pytest.raises(CaseError, match="gap of 4000 s near 1 s, and the limit is 3600 s"):
        decode_audio(path)


def test_lost_transport_stream_packets_are_not_silence(tmp_path):
    content = write_encoded_file(path := tmp_path / "a.ts", "mp2", 16_000, 6).read_bytes()
    boundary = len(content) // 188 // 3 * 188
    path.write_bytes(content[:boundary] + content[2 * boundary :])
    with pytest.raises(CaseError, match=r"missing near|complete"):
        decode_audio(path)
