"""The formats of manifests and saved output, and the selection of a reader."""

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.readers.formats import (
    delimited,
    fleurs,
    json_lines,
    kaldi,
    lhotse,
    librispeech,
    nist,
    parquet,
    text_directory,
    whisper,
)
from pytest_migo.readers.reader import Reader, Source
from pytest_migo.readers.text_files import iterate_lines

# In detection order: a specific format precedes a general one that would also match.
READERS = (
    lhotse.READER,
    whisper.READER,
    json_lines.READER,
    fleurs.READER,
    delimited.READER,
    nist.TRN_READER,
    nist.STM_READER,
    nist.CTM_READER,
    kaldi.TEXT_READER,
    parquet.FILE_READER,
    kaldi.DIRECTORY_READER,
    librispeech.READER,
    parquet.DIRECTORY_READER,
    text_directory.READER,
)

_BINARY_TABLE_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")


def select_reader(source: Source, format: str | None = None) -> Reader:
    """Return the reader for `format` if specified, else detect it by suffix, then by content."""
    readers = {reader.name: reader for reader in _list_readers(source)}
    if format is not None:
        if format not in readers:
            source_kind = "directory" if source.is_directory else "file"
            raise UsageError(
                f"{source.path}: unknown format '{format}' for a {source_kind}. "
                + format_suggestion(format, readers)
            )
        return readers[format]
    if reader := detect_reader(source):
        return reader
    line_number, line = next(iterate_lines(source.text), (1, ""))
    raise UsageError(
        f"{source.path}:{line_number}: cannot detect the format of this {source.role}, which "
        f"starts with '{line[:40]}'. Start each line with an id (`utt1 some text`), add a header "
        f"row (`id,text`), or set the `format` option to one of: {', '.join(sorted(readers))}."
    )


def detect_reader(source: Source) -> Reader | None:
    readers = _list_readers(source)
    if candidates := [reader for reader in readers if source.suffix in reader.suffixes]:
        *specific_readers, general_reader = candidates
        return next(
            (reader for reader in specific_readers if reader.detect(source)), general_reader
        )
    if not source.is_directory and source.suffix in _BINARY_TABLE_SUFFIXES:
        raise UsageError(
            f"{source.path}: cannot read {source.suffix} files. Save it as CSV in UTF-8."
        )
    return next((reader for reader in readers if reader.detect(source)), None)


def _list_readers(source: Source) -> list[Reader]:
    return [reader for reader in READERS if reader.is_directory_reader == source.is_directory]
