"""Reads and decodes text files, within size limits."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import webencodings

from pytest_migo.core.errors import UsageError

BYTES_PER_MB = 2**20
MAX_RECORD_FILE_MB = 256
MAX_LINE_MB = 16  # A ten-hour transcript is about 0.6 MB.

_NON_BLANK_LINE = re.compile(r"\S[^\n]*")


def check_encoding(encoding: str, origin: str) -> None:
    if webencodings.lookup(encoding) is None:
        raise UsageError(
            f"{origin}: unknown encoding '{encoding}'. "
            "Use a name such as utf-8, utf-16, windows-1252, latin1, shift_jis or gbk."
        )


def read_text(path: Path, *, file_kind: str, max_size_mb: int, encoding: str = "utf-8") -> str:
    """Read a file of at most `max_size_mb`. `file_kind` describes it in error messages."""
    try:
        if path.stat().st_size > max_size_mb * BYTES_PER_MB or path.is_char_device():
            raise _create_size_error(path, file_kind, max_size_mb)
        return _decode_text(path.read_bytes(), path, file_kind, encoding)
    except OSError as error:
        raise _create_read_error(path, file_kind, error) from error


def read_record_file(path: Path, *, file_kind: str, encoding: str = "utf-8") -> str:
    """Read the manifest, saved output or word list at `path`, decompressing a `.gz` file."""
    max_bytes = MAX_RECORD_FILE_MB * BYTES_PER_MB
    try:
        check_regular_file(path, file_kind)
        if path.stat().st_size > max_bytes:
            raise _create_size_error(path, file_kind, MAX_RECORD_FILE_MB)
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as file:
                content = file.read(max_bytes + 1)
        else:
            content = path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise _create_read_error(path, file_kind, error) from error
    # Check the limits first: the decoded text can need four times the memory of the bytes.
    _check_line_lengths(content, path, file_kind)
    if len(content) > max_bytes:
        raise _create_size_error(path, file_kind, MAX_RECORD_FILE_MB)
    text = _decode_text(content, path, file_kind, encoding)
    reject_null_characters(text, path)
    return text


def normalize_line_breaks(text: str) -> str:
    """Convert line breaks to `\\n`, and remove the BOM that concatenation leaves after one."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff")


def check_regular_file(path: Path, file_kind: str) -> None:
    """Raise an error if `path` is a pipe or device, because reading it can block indefinitely."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path}: a {file_kind} must be a regular file.")


def reject_null_characters(text: str, path: Path) -> None:
    if (index := text.find("\0")) >= 0:
        line_number = text.count("\n", 0, index) + 1
        raise UsageError(
            f"{path}:{line_number}: the line contains a null character. "
            "Save the file as UTF-8 text."
        )


def iterate_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the line number and the stripped content of each non-blank line of `text`."""
    line_number, offset = 1, 0
    for match in _NON_BLANK_LINE.finditer(text):
        line_number += text.count("\n", offset, match.start())
        offset = match.end()
        yield line_number, match[0].rstrip()


def _decode_text(content: bytes, path: Path, file_kind: str, encoding: str) -> str:
    """Decode `content` in strict mode. A byte order mark overrides `encoding`."""
    try:
        return normalize_line_breaks(webencodings.decode(content, encoding, errors="strict")[0])
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}:{line_number}: this {file_kind} is not valid {error.encoding}. "
            "Save it as UTF-8."
        ) from error


def _check_line_lengths(content: bytes, path: Path, file_kind: str) -> None:
    start = 0
    while (end := start + MAX_LINE_MB * BYTES_PER_MB + 1) <= len(content):
        line_break = max(content.rfind(b"\n", start, end), content.rfind(b"\r", start, end))
        if line_break < 0:
            line_number = content.count(b"\n", 0, start) + 1
            raise UsageError(
                f"{path}:{line_number}: a line of a {file_kind} may be at most {MAX_LINE_MB} MB."
            )
        start = line_break + 1


def _create_size_error(path: Path, file_kind: str, max_size_mb: int) -> UsageError:
    return UsageError(f"{path}: a {file_kind} may be at most {max_size_mb} MB.")


def _create_read_error(path: Path, file_kind: str, error: Exception) -> UsageError:
    cause = getattr(error, "strerror", None) or error
    return UsageError(f"{path}: cannot read this {file_kind}: {cause}.")
