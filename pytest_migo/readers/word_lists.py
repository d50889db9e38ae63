"""Reads lists of keywords, taboo words and speakers."""

from pathlib import Path

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.text_files import iterate_lines, read_record_file


def read_word_list(path: Path, *, file_kind: str) -> tuple[str, ...]:
    """Return the unique lines of `path`, in order. `# ` starts a comment line."""
    lines = (line.split() for _, line in iterate_lines(read_record_file(path, file_kind=file_kind)))
    entries = tuple(dict.fromkeys(" ".join(words) for words in lines if words[0] != "#"))
    if not entries:
        raise UsageError(f"{path}: this {file_kind} is empty. Write one entry per line.")
    return entries
