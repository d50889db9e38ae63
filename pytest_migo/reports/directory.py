"""Writes and archives the files of a report directory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.reports.cases_csv import HEADER_START, render_cases_csv
from pytest_migo.reports.html.page import render_html_report
from pytest_migo.reports.junit import is_migo_junit
from pytest_migo.reports.markdown import render_markdown_summary
from pytest_migo.results.files import write_results
from pytest_migo.results.schema import Results
from pytest_migo.support.filesystem import write_atomically

RESULTS_FILENAME = "results.json"
JUNIT_FILENAME = "junit.xml"
_ARCHIVE_DIRECTORY = "previous"
_REPORT_FILENAMES = ("summary.md", "cases.csv", "report.html")


def _get_results_filename(shard: tuple[int, int] | None) -> str:
    return "results-{}-of-{}.json".format(*shard) if shard else RESULTS_FILENAME


def list_report_paths(directory: Path, shard: tuple[int, int] | None = None) -> list[Path]:
    """Every file that a run replaces or moves."""
    names = dict.fromkeys((RESULTS_FILENAME, _get_results_filename(shard), *_REPORT_FILENAMES))
    return [
        parent / name for parent in (directory, directory / _ARCHIVE_DIRECTORY) for name in names
    ]


def archive_reports(
    directory: Path, shard: tuple[int, int] | None = None, *, keep_junit: bool = False
) -> None:
    """Move the last run's reports to `previous/`, so that they are not mistaken for this run's."""
    if not keep_junit:
        archive_junit(directory)
    with _translate_archive_errors(directory):
        _reject_non_report_csv(directory / "cases.csv")
        for path in list_report_paths(directory, shard):
            if path.parent == directory and path.is_file():
                _archive_file(path)


def archive_junit(directory: Path) -> None:
    """Archive only `junit.xml`. It is never a baseline, so this is safe after any usage error."""
    with _translate_archive_errors(directory), suppress(FileNotFoundError):
        if is_migo_junit(directory / JUNIT_FILENAME):
            _archive_file(directory / JUNIT_FILENAME)


def _archive_file(path: Path) -> None:
    (path.parent / _ARCHIVE_DIRECTORY).mkdir(exist_ok=True)
    with suppress(FileNotFoundError):  # a concurrent shard moved it first
        os.replace(path, path.parent / _ARCHIVE_DIRECTORY / path.name)


@contextmanager
def _translate_archive_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MigoError(
            f"Cannot archive the previous reports in {directory}: {error.strerror}."
        ) from error


def _reject_non_report_csv(path: Path) -> None:
    """Raise `UsageError` if `path` is a user's file: manifests are often named `cases.csv`."""
    if path.is_file():
        with path.open("rb") as csv_file:
            first_bytes = csv_file.read(64)
        if first_bytes and HEADER_START not in first_bytes:
            raise UsageError(
                f"The reports would overwrite {path}, which is not a report. "
                "Choose another directory with --migo-report (--report for `migo`)."
            )


def write_reports(
    results: Results, directory: Path, *, history: Path | None = None, embed_audio_mb: float = 0
) -> None:
    """Write `results.json` last, so that its presence implies that all reports are complete."""
    if not results.shard:
        write_atomically(directory / "summary.md", render_markdown_summary(results))
        write_atomically(directory / "cases.csv", render_cases_csv(results))
        page = render_html_report(
            results, directory, history=history, embed_audio_mb=embed_audio_mb
        )
        write_atomically(directory / "report.html", page)
    write_results(results, directory / _get_results_filename(results.shard))
