"""Opens a media file with FFmpeg, and selects its audio stream."""

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from pytest_migo.audio.data_size import PatchedFile, find_size_patch
from pytest_migo.audio.headerless import detect_raw_format
from pytest_migo.core.errors import CaseError

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer


def open_container(path: Path, file: BinaryIO) -> tuple["InputContainer", bool]:
    """Return the container of `file`, and whether the data size in its header was corrected."""
    import av

    if not (header := file.read(8)):
        raise CaseError(f"{path}: this audio file is empty (0 bytes). Replace the file.")
    # FFmpeg gets an open file and no protocol, so a playlist cannot open other resources.
    options = {"protocol_whitelist": "none"}
    if header.startswith(b"RIFF"):
        # Probing WAV data for an embedded codec takes ten times as long as decoding it.
        options["max_probe_packets"] = "1"
    raw_format = detect_raw_format(path, header)
    if raw_format and raw_format.sample_rate:
        options["sample_rate"] = str(raw_format.sample_rate)
    patch = find_size_patch(path, file, header[:4])
    file.seek(0)
    container = av.open(
        PatchedFile(file, patch) if patch else file,
        "r",
        format=raw_format.demuxer if raw_format else None,
        container_options=options,
    )
    return container, patch is not None


def select_audio_stream(
    path: Path, container: "InputContainer", channel: int | None
) -> tuple["AudioStream", int | None]:
    """Return a stream and the index of `channel` in it. Channels are numbered across streams."""
    streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
    if not streams:
        raise CaseError(f"{path}: this file has no audio stream that can be decoded.")
    # MPEG-TS can declare streams that have no packets.
    streams = [stream for stream in streams if stream.codec_context.layout.nb_channels] or streams[
        :1
    ]
    if channel is None:
        if len(streams) > 1:
            raise CaseError(
                f"{path}: this file has {len(streams)} audio streams: {_describe_streams(streams)}"
                ". Set the case's `channel`, or export one stream as its own file."
            )
        return streams[0], None
    for stream in streams[:-1]:
        if channel < stream.codec_context.layout.nb_channels:
            return stream, channel
        channel -= stream.codec_context.layout.nb_channels
    return streams[-1], channel


def _describe_streams(streams: list["AudioStream"]) -> str:
    descriptions, first_channel = [], 0
    for stream in streams:
        last_channel = first_channel + stream.codec_context.layout.nb_channels - 1
        description = (
            f"channels {first_channel} to {last_channel}"
            if last_channel > first_channel
            else f"channel {first_channel}"
        )
        descriptions.append(description + (f" ({stream.language!r})" if stream.language else ""))
        first_channel = last_channel + 1
    return ", ".join(descriptions)
