import av
import numpy as np
import pytest
import soundfile

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.core.errors import CaseError
from tests.unit.audio.media_files import generate_chirp


def write_channels(path, *channels, rate=SAMPLE_RATE):
    soundfile.write(path, np.stack(channels, axis=1), rate, "FLOAT")
    return path


@pytest.mark.parametrize("gains", [(1, -1), (0.8, -1), (1, -1, 1, -1), (0, 1, -1)])
def test_opposite_phase_channels_do_not_cancel(tmp_path, gains):
    signal = generate_chirp(SAMPLE_RATE, 1)
    path = write_channels(tmp_path / "a.wav", *(gain * signal for gain in gains))
    assert np.allclose(decode_audio(path), signal * np.abs(gains).mean(), atol=1e-6)


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_polarity_is_independent_of_offset(tmp_path, rate):
    signal = generate_chirp(rate, 9)
    right_channel = np.where(np.arange(len(signal)) < 6.2 * rate, signal, -signal)
    path = write_channels(tmp_path / "a.wav", signal, right_channel, rate=rate)
    samples = decode_audio(path)
    assert samples[-2 * SAMPLE_RATE :].std() == pytest.approx(signal.std(), rel=0.01)
    for offset in (0.3, 6.1, 6.3, 6.45, 8):
        expected = samples[round(offset * SAMPLE_RATE) :][:8000]
        assert np.allclose(decode_audio(path, offset=offset, duration=0.5), expected, atol=1e-5)


def test_in_phase_stereo_downmix_equals_channel_mean(tmp_path):
    first_signal, second_signal = (
        np.random.default_rng(0).uniform(-0.3, 0.3, (2, 20_000)).astype(np.float32)
    )
    for left_channel, right_channel in [
        (first_signal, second_signal),
        (first_signal, 0 * first_signal),
        (first_signal, second_signal - first_signal),
        (first_signal / 99 + 0.5, first_signal / 99 - 0.5),
    ]:
        path = write_channels(tmp_path / "a.wav", left_channel, right_channel)
        assert np.array_equal(decode_audio(path), (left_channel + right_channel) / 2)


def test_several_streams_require_channel(tmp_path):
    with av.open(path := tmp_path / "a.mka", "w") as container:
        streams = {
            (0.125, 0.25): container.add_stream("pcm_s16le", rate=SAMPLE_RATE, layout="stereo"),
            (0.5,): container.add_stream("pcm_s16le", rate=SAMPLE_RATE, layout="mono"),
        }
        for levels, stream in streams.items():
            samples = np.outer(levels, np.ones(800)).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(
                samples, format="fltp", layout=stream.codec_context.layout.name
            )
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux(stream.encode(frame) + stream.encode(None))
    with pytest.raises(CaseError, match="2 audio streams: channels 0 to 1, channel 2"):
        decode_audio(path)
    assert [decode_audio(path, channel=index).mean() for index in range(3)] == [0.125, 0.25, 0.5]
    with pytest.raises(CaseError, match=r"no channel 3.* has 3"):
        decode_audio(path, channel=3)
