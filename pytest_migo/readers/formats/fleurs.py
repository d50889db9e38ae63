"""FLEURS: a TSV file without a header for each split, with its audio in `audio/SPLIT`."""

import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.directories import is_audio, remove_suffix
from pytest_migo.readers.extracted_audio import extract_audio
from pytest_migo.readers.formats import delimited
from pytest_migo.readers.reader import Reader, Row, Source
from pytest_migo.readers.text_files import BYTES_PER_MB, iterate_lines

MAX_ARCHIVE_MEMBER_MB = 256

_COLUMNS = (
    *("sentence_id", "audio", "raw_transcription", "transcription"),
    *("characters", "num_samples", "gender"),
)
_MAX_SAMPLE_LINES = 20


def _is_fleurs(source: Source) -> bool:
    if not source.is_manifest:
        return False
    rows = (_split_cells(line) for _, line in islice(iterate_lines(source.text), _MAX_SAMPLE_LINES))
    return any(
        len(cells) == len(_COLUMNS) and cells[1].endswith(".wav") and cells[0][:1].isdecimal()
        for cells in rows
    ) and not delimited.get_column_names(source)


def _split_cells(line: str) -> list[str]:
    """Split `line` into cells. If the first is quoted, a spreadsheet has quoted all cells."""
    cells = [cell.strip() for cell in line.split("\t")]
    return [cell[1:-1].replace('""', '"') for cell in cells] if line.startswith('"') else cells


def _read_rows(source: Source) -> Iterator[Row]:
    audio_directory = f"audio/{source.path.name.partition('.')[0]}"
    archive = source.path.parent / f"{audio_directory}.tar.gz"
    is_unpacked = (source.path.parent / audio_directory).is_dir()
    extracted_cells = _extract_archive(archive) if archive.is_file() and not is_unpacked else {}
    for line_number, line in iterate_lines(source.text):
        origin, values = f"{source.path}:{line_number}", _split_cells(line)
        if len(values) != len(_COLUMNS):
            raise UsageError(
                f"{origin}: a FLEURS row has {len(_COLUMNS)} tab-separated cells, "
                f"not {len(values)} cells."
            )
        cells: dict[str, Any] = dict(zip(_COLUMNS, values, strict=True))
        del cells["characters"]
        name = cells["audio"]
        cells["audio"] = extracted_cells.get(name, {}) | {"path": f"{audio_directory}/{name}"}
        # The sentence id is not unique: several speakers read each sentence.
        yield Row(origin, {"id": remove_suffix(name), **cells}, "\t")


def _extract_archive(path: Path) -> dict[str, dict[str, Any]]:
    """Map the base name of each recording in the archive `path` to its audio cell."""
    cells = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.size > MAX_ARCHIVE_MEMBER_MB * BYTES_PER_MB:
                    raise UsageError(
                        f"{path}: the size of the archive member {member.name!r} "
                        f"may be at most {MAX_ARCHIVE_MEMBER_MB} MB."
                    )
                name = posixpath.basename(member.name)
                if member.isfile() and is_audio(name) and (file := archive.extractfile(member)):
                    cells[name] = extract_audio(name, file.read())
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise UsageError(f"{path}: cannot read this archive: {error}.") from error
    return cells


READER = Reader(name="fleurs", suffixes=(".tsv",), detect=_is_fleurs, read=_read_rows)
