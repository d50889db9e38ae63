"""Opens and stats audio files without decoding them."""

import os
import stat
from io import BufferedReader
from pathlib import Path

from pytest_migo.core.errors import CaseError
from pytest_migo.core.raw_formats import RAW_FORMAT_BY_SUFFIX, RawFormat

# Increment this when a file that was accepted decodes to other samples, or is rejected.
_DECODER_REVISION = 2


def stat_audio_file(path: Path) -> os.stat_result:
    """Raise `CaseError` unless `path` is a regular file: reading a pipe or device can block."""
    try:
        stat_result = os.stat(path)
    except (OSError, ValueError) as error:
        raise _create_read_error(path, error) from error
    if not stat.S_ISREG(stat_result.st_mode):
        raise CaseError(f"{path}: this is not a regular file. Specify the path of an audio file.")
    return stat_result


def open_audio(path: Path) -> BufferedReader:
    stat_audio_file(path)
    try:
        return open(path, "rb")
    except OSError as error:
        raise _create_read_error(path, error) from error


def get_decoder_key(path: Path) -> tuple[int, RawFormat | None]:
    """Return the cache key component for the decoder settings that the name of `path` selects."""
    return _DECODER_REVISION, RAW_FORMAT_BY_SUFFIX.get(path.suffix.lower())


def _create_read_error(path: Path, error: Exception) -> CaseError:
    reason = getattr(error, "strerror", None) or error
    return CaseError(f"{path}: cannot read this audio file: {reason}. Check the case's path.")
