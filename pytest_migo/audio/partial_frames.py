"""Checks whether the last frame, page or block of a stream is incomplete."""

import os
import re
from typing import BinaryIO

# By bitrate index. MPEG-2 has one table for layers II and III.
_LAYER_2_KBPS = (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0)
_LAYER_3_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_AC3_KBPS = (*_LAYER_3_KBPS[1:-1], 384, 448, 512, 576, 640)
_AC3_SYNC_WORD = b"\x0b\x77"
_PES_START_CODE = re.compile(rb"\x00\x00\x01[\xbb-\xff]")
_FLV_TAG_TYPES = (8, 9, 18)
_MATROSKA_CLUSTER_ID = bytes.fromhex("1f43b675")
# Cluster, its timestamp, SimpleBlock and BlockGroup.
_MATROSKA_MEDIA_IDS = (_MATROSKA_CLUSTER_ID, b"\xe7", b"\xa3", b"\xa0")
# SoX understates the size of a 16-bit block by 8 bytes.
_VOC_TOLERANCE_BYTES = 16


def is_partial_audio_frame(packet: bytes, codec: str, rate: int) -> bool:
    """Whether the MP2, MP3 or AC-3 `packet` is shorter than the size in its frame header."""
    if codec in ("ac3", "eac3") and packet.startswith(_AC3_SYNC_WORD):
        return _is_partial_ac3_frame(packet, rate)
    if codec not in ("mp2", "mp3") or len(packet) < 3 or packet[0] != 0xFF:
        return False
    layer = {0xE2: 3, 0xE4: 2}.get(packet[1] & 0xE6)
    if layer is None:
        return False
    if rate >= 32_000:
        bitrates, frame_samples = _LAYER_2_KBPS if layer == 2 else _LAYER_3_KBPS, 1152
    else:
        bitrates, frame_samples = _MPEG_2_KBPS, 1152 if layer == 2 else 576
    return (len(packet) + 1) * rate <= bitrates[packet[2] >> 4] * 1000 // 8 * frame_samples


def _is_partial_ac3_frame(packet: bytes, rate: int) -> bool:
    if len(packet) < 6:
        return True
    if packet[5] >> 3 > 10:  # The bitstream id of E-AC-3, whose header has the word count.
        word_count = int.from_bytes(packet[2:4]) % 2048 + 1
    elif (index := (packet[4] & 0x3F) >> 1) < len(_AC3_KBPS):
        word_count = _AC3_KBPS[index] * 96_000 // rate + (rate == 44_100 and packet[4] & 1)
    else:
        return False
    # FFmpeg appends an incomplete header to the previous frame.
    remainder = packet[2 * word_count :]
    has_partial_header = remainder.startswith(_AC3_SYNC_WORD) and len(remainder) < 8
    return len(packet) < 2 * word_count or has_partial_header


def is_partial_ogg_page(trailing_bytes: bytes) -> bool:
    page = trailing_bytes[trailing_bytes.rfind(b"OggS\0") :]
    if not page.startswith(b"OggS"):
        return False
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def is_partial_pes_packet(trailing_bytes: bytes) -> bool:
    offset = 0
    while match := _PES_START_CODE.search(trailing_bytes, offset):
        offset = match.end() + 2 + int.from_bytes(trailing_bytes[match.end() : match.end() + 2])
    return offset > len(trailing_bytes)


def is_partial_flv_tag(file: BinaryIO, tag_offset: int, file_size: int) -> bool:
    file.seek(tag_offset)
    while (header := file.read(11)) and header[0] in _FLV_TAG_TYPES:
        if len(header) < 11 or file.seek(int.from_bytes(header[1:4]), os.SEEK_CUR) > file_size:
            return True
        file.seek(4, os.SEEK_CUR)  # PreviousTagSize
    return False


def has_invalid_voc_block_size(file: BinaryIO, file_size: int) -> bool:
    """Whether the VOC blocks of `file` end before or after `file_size`."""
    file.seek(20)
    offset = int.from_bytes(file.read(2), "little")
    while file_size - offset > _VOC_TOLERANCE_BYTES:
        file.seek(offset)
        header = file.read(4)
        if not 1 <= header[0] <= 9:  # 0 is the terminator, which padding may follow.
            return bool(file.read(1 << 20).strip(b"\0\x1a"))
        offset += 4 + int.from_bytes(header[1:], "little")
    return offset > file_size + 1


def is_partial_matroska_block(
    file: BinaryIO, block_offset: int, payload_size: int, file_size: int
) -> bool:
    """Check the elements after the last complete audio block, whose data is at `block_offset`."""
    file.seek(block_offset)
    read_ebml_field(file)  # the track number
    if int.from_bytes(file.read(3)) & 0b110:
        return False  # With lacing, `payload_size` is not the size of the block.
    file.seek(payload_size, os.SEEK_CUR)
    while element_id := read_ebml_field(file):
        size_field = read_ebml_field(file)
        size = parse_ebml_size(size_field)
        end = file.tell() + (size or 0)
        if not size_field or end > file_size:
            return element_id in _MATROSKA_MEDIA_IDS
        file.seek(end)  # An element of unknown size is followed by its children.
    return False


def read_ebml_field(file: BinaryIO) -> bytes:
    """Read a variable-size integer from `file`. Return empty bytes if invalid or incomplete."""
    first_byte = file.read(1)
    # The position of the first set bit is the width in bytes.
    width = 9 - int.from_bytes(first_byte).bit_length()
    field = first_byte + file.read(width - 1)
    return field if len(field) == width <= 8 else b""


def parse_ebml_size(field: bytes) -> int | None:
    """Return the size in `field`, or None for an unknown size, in which all value bits are set."""
    modulus = 1 << 7 * len(field)
    size = int.from_bytes(field) % modulus
    return None if size == modulus - 1 else size
