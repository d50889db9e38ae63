"""The headerless audio formats whose suffix specifies the encoding and the sample rate."""

from typing import NamedTuple


class RawFormat(NamedTuple):
    demuxer: str
    sample_rate: int | None  # None if the demuxer has a fixed rate


# Telephony conventions, as in SoX and Asterisk. All are mono.
RAW_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".ul", ".ulaw", ".ulw", ".mu", ".mulaw", ".pcmu"), RawFormat("mulaw", 8000)),
    **dict.fromkeys((".al", ".alaw", ".alw", ".pcma"), RawFormat("alaw", 8000)),
    **dict.fromkeys((".sln", ".slin"), RawFormat("s16le", 8000)),
    **{f".sln{khz}": RawFormat("s16le", khz * 1000) for khz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln44": RawFormat("s16le", 44_100),
    ".gsm": RawFormat("gsm", 8000),
    ".g722": RawFormat("g722", None),
}
