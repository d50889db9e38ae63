import contextlib
import io
import json
import os
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile

from pytest_migo.audio import recording
from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio, read_audio_duration
from pytest_migo.core.errors import CaseError
from tests.unit.audio.media_files import generate_chirp, write_encoded_file

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:pytest_migo")

FORMATS = {
    "a.wav": ("pcm_s16le", 44_100),
    "adpcm.wav": ("adpcm_ima_wav", 8000),
    "a.flac": ("flac", 22_050),
    "a.mp3": ("libmp3lame", 44_100),
    "a.opus": ("libopus", 48_000),
    "a.m4a": ("aac", 32_000),
    "a.aac": ("aac", 16_000),
    "a.webm": ("libopus", 48_000),
    "a.mkv": ("aac", 22_050),
    "video.mp4": ("aac", 16_000),
}


@pytest.fixture(scope="module")
def encoded_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats")
    return {
        name: write_encoded_file(directory / name, *settings) for name, settings in FORMATS.items()
    }


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_decodes_to_16_khz(encoded_files, name):
    samples = decode_audio(encoded_files[name])
    assert samples.dtype == np.float32
    assert len(samples) / SAMPLE_RATE == pytest.approx(12, abs=0.3)
    assert read_audio_duration(encoded_files[name]) == pytest.approx(12, abs=0.6)
    pitch = np.abs(np.fft.rfft(samples[96_000:97_600], SAMPLE_RATE)).argmax()
    assert pitch == pytest.approx(684, abs=8)


@pytest.mark.parametrize("name", FORMATS)
def test_segment_equals_slice_of_full_decode(encoded_files, name):
    all_samples = decode_audio(encoded_files[name])
    # AAC and Opus decoders synthesize noise. A shift of one sample would give 0.06.
    tolerance = 0.01 if FORMATS[name][0] in ("aac", "libopus") else 1e-5
    for offset in (9.87, 0.3, 5.1234, 11, 2):
        segment = decode_audio(encoded_files[name], offset=offset, duration=0.75)
        expected = all_samples[round(offset * SAMPLE_RATE) :][:12_000]
        assert np.std(segment - expected) < tolerance


@pytest.mark.parametrize("name", ["a.mp3", "a.aac"])
def test_segment_is_independent_of_earlier_reads(encoded_files, name, tmp_path):
    path = tmp_path / name
    path.write_bytes(encoded_files[name].read_bytes())
    first_samples = decode_audio(path, offset=7, duration=1)
    decode_audio(path, offset=9)
    assert np.array_equal(decode_audio(path, offset=7, duration=1), first_samples)


@pytest.mark.parametrize("name", ["long.mp3", "long.flac"])
def test_repeated_seeks_do_not_rescan_file(tmp_path, monkeypatch, name):
    path = write_encoded_file(
        tmp_path / name, "libmp3lame" if "mp3" in name else "flac", 16_000, seconds=300
    )
    read_sizes = []

    class CountingFile(io.FileIO):
        def read(self, size):
            read_sizes.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(recording, "open_audio", CountingFile)
    for offset in range(280, 290):
        decode_audio(path, offset=offset, duration=1)
    assert sum(read_sizes) < 3 * path.stat().st_size


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW"])
def test_samples_equal_soundfile_output(tmp_path, subtype):
    soundfile.write(
        path := tmp_path / "a.wav", generate_chirp(SAMPLE_RATE, 1), SAMPLE_RATE, subtype
    )
    assert np.array_equal(decode_audio(path), soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize(
    ("name", "count"), [("a.wav", 2), ("a.flac", 6), ("a.wav", 16), ("a.ogg", 8)]
)
def test_channels_are_averaged_or_selected(tmp_path, name, count):
    channels = generate_chirp(SAMPLE_RATE, 1)[:, None] * np.linspace(0.1, 1, count)
    soundfile.write(path := tmp_path / name, channels, SAMPLE_RATE)
    stored_samples = soundfile.read(path, dtype="float32")[0]
    assert decode_audio(path) == pytest.approx(stored_samples.mean(axis=1), abs=1e-4)
    assert decode_audio(path, channel=0) == pytest.approx(stored_samples[:, 0], abs=1e-4)
    with pytest.raises(CaseError, match=f"no channel {count}"):
        decode_audio(path, channel=count)


def test_duration_is_accepted_only_within_tolerance(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", generate_chirp(SAMPLE_RATE, 1.004), SAMPLE_RATE)
    assert [len(decode_audio(path, duration=duration)) for duration in (0.9, 1.0, 1.1)] == [
        14_400,
        16_064,
        16_064,
    ]
    for segment in ({"duration": 2}, {"offset": 1.5}, {"offset": 900, "duration": 1}):
        with pytest.raises(CaseError, match=r"ends by 1\.00 s"):
            decode_audio(path, **segment)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "a.aac"])
def test_truncated_file_is_rejected(encoded_files, name, tmp_path):
    full_content = encoded_files[name].read_bytes()
    (path := tmp_path / name).write_bytes(full_content[: len(full_content) * 2 // 3])
    with pytest.raises(CaseError, match=r"truncated|complete"):
        decode_audio(path)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("short.wav", "pcm_mulaw", {}),
        ("a.w64", "pcm_s16le", {}),
        ("a.caf", "pcm_s16be", {}),
        ("a.ts", "mp2", {}),
        ("a.mp3", "libmp3lame", {"write_xing": "0"}),
        ("a.wma", "wmav2", {}),
        ("video.avi", "pcm_s16le", {}),
        ("video.mkv", "aac", {}),
        ("a.flv", "libmp3lame", {}),
        ("a.flv", "libmp3lame", {"flvflags": "no_duration_filesize"}),
        ("a.mpg", "mp2", {}),
        ("a.vob", "ac3", {}),
        ("a.vob", "pcm_s16be", {}),
        ("a.mp2", "mp2", {}),
        ("a.ac3", "ac3", {}),
        ("a.eac3", "eac3", {}),
        ("a.voc", "pcm_s16le", {}),
        ("a.mka", "aac", {"live": "1"}),
        ("a.webm", "libopus", {"live": "1"}),
    ],
)
def test_truncation_is_detected_without_declared_duration(tmp_path, name, codec, options):
    path = write_encoded_file(
        tmp_path / name, codec, 48_000 if "opus" in codec else 44_100, seconds=2, **options
    )
    assert len(decode_audio(path)) / SAMPLE_RATE == pytest.approx(2, abs=0.3)
    full_content = path.read_bytes()
    path.write_bytes(full_content[: len(full_content) * 2 // 3 + 1])
    with pytest.raises(CaseError, match=r"truncated|complete"):
        decode_audio(path)


def test_truncation_in_cluster_of_unknown_size_is_detected(tmp_path):
    """Browsers write neither the size of the segment nor that of a cluster."""
    path = write_encoded_file(tmp_path / "a.webm", "libopus", 48_000, seconds=2, live="1")
    expected = decode_audio(path)
    header, *clusters = path.read_bytes().split(cluster_id := bytes.fromhex("1f43b675"))
    content = header + b"".join(
        cluster_id + b"\xff" + cluster[9 - cluster[0].bit_length() :] for cluster in clusters
    )
    path.write_bytes(content)
    assert np.array_equal(decode_audio(path), expected)
    path.write_bytes(content[:-50])
    with pytest.raises(CaseError, match="truncated"):
        decode_audio(path)


@pytest.mark.parametrize(
    ("name", "rate"), [("a.mp2", 48_000), ("a.mp2", 24_000), ("a.ac3", 48_000)]
)
def test_truncation_between_frames_is_detected_by_duration(tmp_path, name, rate):
    path = write_encoded_file(tmp_path / name, name[2:], rate, seconds=1.92)
    content = path.read_bytes()
    path.write_bytes(content[: content.index(content[:2], len(content) // 2)])
    assert len(decode_audio(path)) / SAMPLE_RATE == pytest.approx(1, abs=0.05)
    with pytest.raises(CaseError, match="the audio ends by"):
        decode_audio(path, duration=1.92)
    path.write_bytes(content[:-20])
    with pytest.raises(CaseError, match="truncated"):
        decode_audio(path)


@pytest.mark.parametrize("codec", ["ac3", "eac3"])
def test_truncation_in_ac3_frame_header_is_detected(tmp_path, codec):
    path = write_encoded_file(tmp_path / f"a.{codec}", codec, 44_100, seconds=1)
    content = path.read_bytes()
    path.write_bytes(content + content[:4])
    with pytest.raises(CaseError, match=r"truncated|complete"):
        decode_audio(path)


def test_caf_with_unknown_data_size_is_accepted(tmp_path):
    path = write_encoded_file(tmp_path / "a.caf", "pcm_s16be", 16_000, seconds=2.1)
    header, marker, data_chunk = path.read_bytes().partition(b"data")
    path.write_bytes(header + marker + struct.pack(">q", -1) + data_chunk[8:])
    assert len(decode_audio(path)) == 33_600


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s24le", "pcm_mulaw"])
@pytest.mark.parametrize("factor", [0.5, 2])
def test_incorrect_byte_rate_does_not_shift_segment(tmp_path, codec, factor):
    path = write_encoded_file(tmp_path / "a.wav", codec, 16_000)
    expected = decode_audio(path, offset=7)
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, 28, int(struct.unpack_from("<I", content, 28)[0] * factor))
    (modified_path := tmp_path / "wrong.wav").write_bytes(content)
    assert np.array_equal(decode_audio(modified_path, offset=7), expected)


@pytest.mark.parametrize("name", ["a.flac", "a.opus", "a.webm"])
def test_zeroed_range_fails_only_overlapping_segment(encoded_files, name, tmp_path):
    content = bytearray(encoded_files[name].read_bytes())
    range_size = len(content) // 10
    content[2 * range_size : 3 * range_size] = bytes(range_size)
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(CaseError, match=r"missing near|complete"):
        decode_audio(path, duration=5)
    assert len(decode_audio(path, duration=0.5)) == SAMPLE_RATE // 2


def test_flac_bit_flip_is_rejected(encoded_files, tmp_path):
    content = bytearray(encoded_files["a.flac"].read_bytes())
    content[len(content) // 2] ^= 1
    (path := tmp_path / "a.flac").write_bytes(content)
    with pytest.raises(CaseError):
        decode_audio(path)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_streamed_wav_with_unknown_size_is_accepted(tmp_path, size):
    soundfile.write(path := tmp_path / "a.wav", generate_chirp(SAMPLE_RATE, 1), SAMPLE_RATE)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", size)
    path.write_bytes(content)
    assert len(decode_audio(path)) == SAMPLE_RATE


def test_tagged_and_concatenated_mp3_files_are_accepted(encoded_files, tmp_path):
    without_xing = write_encoded_file(
        tmp_path / "plain.mp3", "libmp3lame", 22_050, write_xing="0"
    ).read_bytes()
    full_content = encoded_files["a.mp3"].read_bytes()
    variants = [
        (without_xing, 12),
        (full_content + b"TAG" + bytes(125), 12),
        (full_content + b"junk" * 999, 12),
    ]
    for content, seconds in [*variants, (full_content * 2, 24), (full_content + without_xing, 24)]:
        (path := tmp_path / "a.mp3").write_bytes(content)
        assert len(decode_audio(path)) / SAMPLE_RATE == pytest.approx(seconds, abs=0.3)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.m4a", "a.mkv"])
def test_non_utf8_metadata_is_ignored(tmp_path, name):
    path = write_encoded_file(tmp_path / name, *FORMATS[name], seconds=1)
    expected = decode_audio(path)
    content = path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", b"L\xe4\xff\xfe"))
    assert np.array_equal(decode_audio(path), expected)


def test_non_audio_file_is_rejected(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "page.mp3").write_text("<html>Not found</html>")
    (tmp_path / "words.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    (tmp_path / "directory.wav").mkdir()
    soundfile.write(tmp_path / "nan.wav", np.array([0, np.nan, 0]), SAMPLE_RATE, "FLOAT")
    soundfile.write(tmp_path / "inf.wav", np.full(999, np.inf), 8000, "FLOAT")
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.wav")
    for path in (*tmp_path.iterdir(), tmp_path / "missing.wav"):
        with pytest.raises(CaseError, match=path.name):
            decode_audio(path)


def test_file_without_samples_decodes_to_empty_array(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros(0), SAMPLE_RATE)
    assert len(decode_audio(path)) == 0


def test_peak_memory_is_bounded_by_output_size(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros((8000 * 300, 2), np.int16), 8000)
    tracemalloc.start()
    samples = decode_audio(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * samples.nbytes


def test_real_recordings_match_manifest_durations(data):
    for manifest in (data / "speech").glob("*/manifest.jsonl"):
        row = json.loads(manifest.read_text().splitlines()[0])
        samples = decode_audio(manifest.parent / row["audio_filepath"], duration=row["duration"])
        assert len(samples) / SAMPLE_RATE == pytest.approx(row["duration"], abs=0.02)


@pytest.mark.parametrize("name", FORMATS)
def test_fuzzed_header_returns_samples_or_raises_case_error(tmp_path, name):
    full_content = write_encoded_file(tmp_path / name, *FORMATS[name], seconds=1).read_bytes()
    rng = np.random.default_rng(0)
    for _ in range(20):
        content = np.frombuffer(full_content, np.uint8)[
            : rng.choice([9, 50, 999, len(full_content)])
        ].copy()
        content[rng.integers(0, min(200, len(content)), 3)] = rng.integers(0, 256, 3)
        content.tofile(tmp_path / name)
        with contextlib.suppress(CaseError):
            assert np.isfinite(decode_audio(tmp_path / name)).all()
            assert read_audio_duration(tmp_path / name) >= 0
