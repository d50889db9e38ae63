"""Encodes samples as a compressed audio file."""

import io
import struct
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from pytest_migo.audio.decode import SAMPLE_RATE, Samples

if TYPE_CHECKING:
    from av import Packet


def encode_audio(
    samples: Samples, *, encoder: str, container: str, rate: int, bitrate_kbps: int
) -> bytes:
    """Encode `samples` with the FFmpeg `encoder` and `container`. FFmpeg's errors propagate."""
    import av

    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream: Any = output.add_stream(encoder, rate=rate, layout="mono")
        stream.codec_context.bit_rate = bitrate_kbps * 1000
        packets = []
        for start in range(0, len(samples), SAMPLE_RATE):
            block = samples[None, start : start + SAMPLE_RATE]
            frame = av.AudioFrame.from_ndarray(block, format="flt", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            frame.time_base = Fraction(1, SAMPLE_RATE)
            packets += stream.encode(frame)
        packets += stream.encode(None)
        if container == "mp3" and packets:
            _set_skip_samples(packets[0], stream.codec_context.initial_padding)
        output.mux(packets)
    return file.getvalue()


def _set_skip_samples(packet: "Packet[Any]", sample_count: int) -> None:
    """Set the skip-samples side data of `packet` to the entire encoder delay.

    FFmpeg 9.1 splits the delay over packets, but its MP3 muxer writes only the first part to the
    Xing header. Below 32 kHz, where a frame has 576 samples, decoded audio starts 529 samples late.
    """
    if packet.has_sidedata("skip_samples"):
        side_data = packet.get_sidedata("skip_samples")
        side_data.update(struct.pack("<I", sample_count) + bytes(side_data)[4:])
        packet.set_sidedata(side_data)
