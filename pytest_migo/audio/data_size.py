"""Corrects the data size in a WAV, RF64, W64, AIFF, CAF or AU header that was never finalized."""

import io
import os
import re
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from pytest_migo.core.errors import CaseError

# Some writers miscount their own header, or append padding.
TOLERANCE_BYTES = 1024
_MAX_CHUNK_COUNT = 1000
_TAIL_BYTES = 1 << 16
_RF64_DATA_SIZE_OFFSET = 28
_AU_DATA_SIZE_OFFSET = 8
_CHUNK_ID = re.compile(rb"[ -~]{4}")
# Recognized without a valid size. The optional byte is the padding of an odd-sized chunk.
_METADATA_ID = re.compile(rb"\0?(?:LIST|JUNK|id3 |ID3|TAG|APETAGEX|bext|iXML|cue )")


class _Layout(NamedTuple):
    first_chunk_offset: int
    data_id: bytes
    byte_order: Literal["little", "big"]
    id_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counted_header_bytes: int = 0  # the part of a chunk's header that its size includes


_LAYOUT_BY_SIGNATURE = {
    **dict.fromkeys((b"RIFF", b"RF64", b"BW64"), _Layout(12, b"data", "little")),
    b"RIFX": _Layout(12, b"data", "big"),
    b"FORM": _Layout(12, b"SSND", "big"),
    b"caff": _Layout(8, b"data", "big", size_bytes=8, alignment=1),
    b"riff": _Layout(40, b"data", "little", 16, 8, alignment=8, counted_header_bytes=24),
}


class SizePatch(NamedTuple):
    offset: int
    content: bytes


class PatchedFile(io.RawIOBase):
    """A read-only view of `file` with `patch` applied."""

    def __init__(self, file: BinaryIO, patch: SizePatch) -> None:
        self._file, self._patch = file, patch

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        content = bytearray(self._file.read(size))
        for index, byte in enumerate(self._patch.content, self._patch.offset - start):
            if 0 <= index < len(content):
                content[index] = byte
        return bytes(content)


def find_size_patch(path: Path, file: BinaryIO, signature: bytes) -> SizePatch | None:
    """Return the corrected size field if audio continues after the declared data end in `file`."""
    if signature == b".snd":
        # FFmpeg reads AU to its end whatever the data size, but rejects a size of 0.
        file.seek(_AU_DATA_SIZE_OFFSET)
        return None if any(file.read(4)) else SizePatch(_AU_DATA_SIZE_OFFSET, b"\xff" * 4)
    layout = _LAYOUT_BY_SIGNATURE.get(signature)
    return _ChunkReader(path, file, signature, layout).find_size_patch() if layout else None


class _ChunkReader:
    def __init__(self, path: Path, file: BinaryIO, signature: bytes, layout: _Layout) -> None:
        self._path, self._file, self._signature, self._layout = path, file, signature, layout
        self._file_size = os.fstat(file.fileno()).st_size
        self._header_bytes = layout.id_bytes + layout.size_bytes

    def find_size_patch(self) -> SizePatch | None:
        layout, offset = self._layout, self._layout.first_chunk_offset
        for _ in range(_MAX_CHUNK_COUNT):
            if self._read_bytes(offset, 4) in (layout.data_id, b""):
                break
            offset = self._get_chunk_end(offset)
        else:
            return None
        field_offset, field_bytes = offset + layout.id_bytes, layout.size_bytes
        if self._signature in (b"RF64", b"BW64"):
            field_offset, field_bytes = _RF64_DATA_SIZE_OFFSET, 8
        start = offset + self._header_bytes - layout.counted_header_bytes
        size = int.from_bytes(self._read_bytes(field_offset, field_bytes), layout.byte_order)
        end = start + size
        if (
            self._file_size - end <= TOLERANCE_BYTES
            or self._is_metadata(end + -size % layout.alignment)
            or self._is_metadata(end)
            or self._is_zero_padding(end)
        ):
            return None
        size = min(self._find_audio_end(end) - start, 256**field_bytes - 1)
        return SizePatch(field_offset, size.to_bytes(field_bytes, layout.byte_order))

    def _read_bytes(self, offset: int, count: int) -> bytes:
        self._file.seek(min(offset, self._file_size))
        return self._file.read(count)

    def _get_chunk_end(self, offset: int) -> int:
        layout = self._layout
        field = self._read_bytes(offset + layout.id_bytes, layout.size_bytes)
        size = max(0, int.from_bytes(field, layout.byte_order) - layout.counted_header_bytes)
        return offset + self._header_bytes + size + -size % layout.alignment

    def _is_metadata(self, offset: int) -> bool:
        """Whether metadata starts at `offset`. Samples can resemble one chunk header, but not a
        known id or a sequence of chunks.
        """
        has_known_id, chunk_count = bool(_METADATA_ID.match(self._read_bytes(offset, 9))), 0
        while chunk_count < _MAX_CHUNK_COUNT and _CHUNK_ID.match(
            chunk_id := self._read_bytes(offset, 4)
        ):
            if chunk_id == self._signature:
                raise CaseError(
                    f"{self._path}: a second file header starts at byte {offset:,}, so this is a "
                    "concatenation of audio files. Join them with an audio converter."
                )
            offset = self._get_chunk_end(offset)
            if offset > self._file_size + self._layout.alignment:
                return has_known_id or chunk_count > 0
            chunk_count += 1
        return (
            has_known_id or chunk_count > 1 or (chunk_count > 0 and self._is_zero_padding(offset))
        )

    def _is_zero_padding(self, offset: int) -> bool:
        return not any(
            self._read_bytes(start, _TAIL_BYTES).strip(b"\0")
            for start in range(offset, self._file_size, _TAIL_BYTES)
        )

    def _find_audio_end(self, declared_end: int) -> int:
        """Return the end offset of the audio data, excluding a final metadata chunk."""
        tail_start = max(declared_end, self._file_size - _TAIL_BYTES)
        for match in re.finditer(rb"LIST|id3 |ID3 ", self._read_bytes(tail_start, _TAIL_BYTES)):
            if self._get_chunk_end(offset := tail_start + match.start()) <= self._file_size + 1:
                return offset
        return self._file_size
