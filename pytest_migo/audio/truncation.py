"""Detects truncated files, which FFmpeg decodes without an error."""

import io
import os
import struct
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_migo.audio import partial_frames
from pytest_migo.audio.data_size import TOLERANCE_BYTES
from pytest_migo.audio.files import open_audio
from pytest_migo.audio.gaps import get_format_name

if TYPE_CHECKING:
    from av import AudioStream, Packet

# Encoders pad and trim a few frames.
_TOLERANCE_SECONDS = 0.1
# The maximum size of an Ogg page and of a PES packet. An ID3v1 tag has 128 bytes.
_TAIL_BYTES_BY_FORMAT = {"ogg": 65_307, "mpeg": 65_541}
# Formats whose header declares a duration. For the others, FFmpeg estimates it from the size.
_FORMATS_WITH_DURATION = {"flac", "wav", "aiff", "au", "nistsphere", "wv", "ape", "tta", "mp3"}
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_CAF_DATA_OF_UNKNOWN_SIZE = b"data" + b"\xff" * 8
_FLV_FILE_SIZE_KEY = b"\0\x08filesize\0"


def is_truncated(
    path: Path,
    stream: "AudioStream",
    last_packet: "Packet[AudioStream] | None",
    *,
    decoded_seconds: float,
    end_timestamp: float,
) -> bool:
    """Return whether the file of `stream`, which has been decoded to its end, is truncated."""
    format_name = get_format_name(stream)
    declared_seconds = (
        float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0
    )
    with open_audio(path) as file:
        size = os.fstat(file.fileno()).st_size
        header = file.read(4096)
        declared_size = _read_declared_size(format_name, header)
        if declared_size > size + TOLERANCE_BYTES:
            return True
        if format_name == "voc":
            return partial_frames.has_invalid_voc_block_size(file, size)
        if last_packet and last_packet.pos is not None:
            if format_name == "flv":
                return partial_frames.is_partial_flv_tag(file, last_packet.pos, size)
            if format_name == "matroska" and not declared_size:
                return partial_frames.is_partial_matroska_block(
                    file, last_packet.pos, last_packet.size, size
                )
        file.seek(max(0, size - _TAIL_BYTES_BY_FORMAT.get(format_name, 128)))
        trailing_bytes = file.read()
    context = stream.codec_context
    has_partial_frame = partial_frames.is_partial_audio_frame(
        bytes(last_packet or b""), context.codec.canonical_name, context.sample_rate
    )
    match format_name:
        case "ogg":
            return partial_frames.is_partial_ogg_page(trailing_bytes)
        case "mpeg":
            return has_partial_frame or partial_frames.is_partial_pes_packet(trailing_bytes)
        case "ac3" | "eac3":
            return has_partial_frame
        case "mpegts":
            return all(size % packet_size for packet_size in (188, 192, 204))
        case "caf":
            return (
                bool(last_packet and last_packet.is_corrupt)
                and _CAF_DATA_OF_UNKNOWN_SIZE not in header
            )
        case "mov":
            # Recorders leave gaps, so the timestamps are compared, not the sample count.
            return declared_seconds - max(end_timestamp, decoded_seconds) > 5 * _TOLERANCE_SECONDS
        case "mp3" if declared_seconds * (context.bit_rate or 0) / 8 <= size + TOLERANCE_BYTES:
            # Without a Xing header the duration is an estimate, which always matches the size.
            has_id3v1_tag = trailing_bytes.startswith(b"TAG")  # The tag is written last.
            return has_partial_frame and not has_id3v1_tag
    return (
        format_name in _FORMATS_WITH_DURATION
        and declared_seconds - decoded_seconds > _TOLERANCE_SECONDS
    )


def _read_declared_size(format_name: str, header: bytes) -> int:
    """Return the file size in `header`, or 0 if unknown, as for a file written to a pipe."""
    if header.startswith(b"RIFF"):
        size = int.from_bytes(header[4:8], "little")
        return 0 if min(abs(size - 2**31), 2**32 - size) < 2**17 else size  # near 2 or 4 GiB
    if format_name == "w64":
        size = int.from_bytes(header[16:24], "little")
    elif format_name == "asf":
        properties = header.partition(_ASF_PROPERTIES)[2]
        is_broadcast = int.from_bytes(properties[72:73]) & 1
        size = 0 if is_broadcast else int.from_bytes(properties[24:32], "little")
    elif format_name == "matroska":
        field = partial_frames.read_ebml_field(io.BytesIO(header.partition(_MATROSKA_SEGMENT)[2]))
        size = partial_frames.parse_ebml_size(field) or 0
    elif format_name == "flv":
        field = header.partition(_FLV_FILE_SIZE_KEY)[2][:8].ljust(8, b"\0")
        (value,) = struct.unpack(">d", field)
        size = int(value) if value.is_integer() else 0
    else:
        return 0
    return size if size < 2**48 else 0  # The maximum value means unknown.
