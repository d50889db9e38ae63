from pathlib import Path

import numpy as np
import pytest
import soundfile

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio, read_audio_duration
from pytest_migo.audio.files import get_decoder_key
from pytest_migo.core.errors import CaseError
from tests.unit.audio.media_files import generate_chirp, write_encoded_file


@pytest.mark.parametrize(
    ("suffix", "subtype", "rate"),
    [
        (".ul", "ULAW", 8000),
        (".ULAW", "ULAW", 8000),
        (".al", "ALAW", 8000),
        (".alaw", "ALAW", 8000),
        (".sln", "PCM_16", 8000),
        (".sln16", "PCM_16", 16_000),
    ],
)
def test_headerless_file_equals_wav(tmp_path, suffix, subtype, rate):
    raw_path, wav_path = tmp_path / f"a{suffix}", tmp_path / "a.wav"
    soundfile.write(raw_path, generate_chirp(rate, 6), rate, subtype, "LITTLE", "RAW")
    soundfile.write(wav_path, generate_chirp(rate, 6), rate, subtype)
    for offset in (0, 5):
        expected = decode_audio(wav_path, offset=offset)
        assert np.array_equal(decode_audio(raw_path, offset=offset), expected)
    assert read_audio_duration(raw_path) == pytest.approx(6)


def test_headerless_telephone_codecs_have_correct_duration(tmp_path):
    soundfile.write(tmp_path / "a.gsm", generate_chirp(8000, 1), 8000, "GSM610", format="RAW")
    write_encoded_file(tmp_path / "a.g722", "g722", 16_000, seconds=1)
    assert [len(decode_audio(path)) for path in tmp_path.iterdir()] == [SAMPLE_RATE] * 2


@pytest.mark.parametrize("suffix", [".raw", ".pcm", ".sw", ".ub", ".s16le", ".vox"])
def test_headerless_file_of_unknown_rate_is_rejected(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(bytes(range(256)) * 20)
    with pytest.raises(CaseError, match="does not specify its sample rate"):
        decode_audio(path)


@pytest.mark.parametrize("suffix", [".ul", ".pcm"])
def test_header_overrides_suffix(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    soundfile.write(path, generate_chirp(32_000, 1), 32_000, format="WAV")
    assert len(decode_audio(path)) == SAMPLE_RATE


def test_decoder_key_depends_only_on_headerless_suffix():
    mu_law, alias, a_law, wav, flac = (
        get_decoder_key(Path(f"a.{suffix}")) for suffix in ("ul", "ulaw", "al", "wav", "flac")
    )
    assert (mu_law, wav) == (alias, flac)
    assert len({mu_law, a_law, wav}) == 3
