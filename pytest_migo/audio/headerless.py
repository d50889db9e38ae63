"""Derives the encoding of a headerless audio file from its suffix."""

import re
from pathlib import Path

from pytest_migo.core.errors import CaseError
from pytest_migo.core.raw_formats import RAW_FORMAT_BY_SUFFIX, RawFormat

# For these, FFmpeg assumes a sample rate or can mistake the samples for another format.
_AMBIGUOUS_SUFFIX = re.compile(
    r"\.(?:raw|pcm|l16|vox|g711|g726|aptx|aptxhd|dfpwm|[su][bwl]|[suf](?:8|16|24|32|64)(?:[lb]e)?)"
)
_CONTAINER_SIGNATURE = re.compile(
    rb"RIF[FX]|riff|RF64|FORM|\.snd|NIST|caff|fLaC|OggS|ID3[\x02-\x04]|\x1aE\xdf\xa3|....ftyp",
    re.DOTALL,
)


def detect_raw_format(path: Path, header: bytes) -> RawFormat | None:
    """Return the raw format of `path`, or None if FFmpeg can probe it. Raise if ambiguous."""
    if _CONTAINER_SIGNATURE.match(header):
        return None
    suffix = path.suffix.lower()
    if suffix not in RAW_FORMAT_BY_SUFFIX and _AMBIGUOUS_SUFFIX.fullmatch(suffix):
        raise CaseError(
            f"{path}: this file has no header, and the suffix {suffix} does not specify its sample "
            "rate and encoding. Convert it to WAV, or rename mono audio to .ul or .al (G.711, "
            "8 kHz), .sln (16-bit little-endian, 8 kHz) or .sln16 (16 kHz)."
        )
    return RAW_FORMAT_BY_SUFFIX.get(suffix)
