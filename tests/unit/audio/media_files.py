"""Generates audio files."""

import av
import numpy as np


def generate_chirp(rate, seconds=12):
    """Return a linear chirp of `seconds` at the sample `rate`. Every segment is unique."""
    time = np.arange(round(rate * seconds)) / rate
    return (np.sin(2 * np.pi * (200 + 40 * time) * time) / 2).astype(np.float32)


def write_encoded_file(path, codec, rate, seconds=12, get_delay=None, **options):
    """Encode a file at `path`. `get_delay` maps a packet's time to a timestamp shift in seconds."""
    with av.open(str(path), "w", container_options=options) as container:
        if path.stem == "video":
            video = container.add_stream("mpeg4", rate=1, width=16, height=16)
        stream = container.add_stream(codec, rate=rate, layout="mono")
        if codec == "wmav2":
            stream.codec_context.bit_rate = 64_000
        for frame_index in range(seconds + 3 if path.stem == "video" else 0):
            video_frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), frame_index, np.uint8))
            container.mux(video.encode(video_frame))
        frame = av.AudioFrame.from_ndarray(
            generate_chirp(rate, seconds)[None], format="flt", layout="mono"
        )
        frame.sample_rate, frame.pts = rate, 0
        for packet in stream.encode(frame) + stream.encode(None):
            if get_delay:
                delay = get_delay(float(packet.pts * packet.time_base))
                packet.pts = packet.dts = packet.pts + round(delay / packet.time_base)
            container.mux(packet)
    return path
