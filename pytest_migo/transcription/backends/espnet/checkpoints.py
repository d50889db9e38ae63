"""Locates and reads packed ESPnet models without importing ESPnet."""

import csv
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.transcription.backend import Located, Lookup
from pytest_migo.transcription.backends.toolkit_options import (
    read_model_card_languages,
    resolve_languages,
)
from pytest_migo.transcription.checkpoints import locate_checkpoint
from pytest_migo.transcription.environments.environment import locate_installed_file
from pytest_migo.transcription.published import fetch_checkpoint
from pytest_migo.transcription.worker.runners.archives import validate_archive
from pytest_migo.transcription.worker.runners.espnet_loading import META_FILE, MISSING_META_MESSAGE

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".gz", ".bz2", ".xz")


def read_zoo_table(search_path: Sequence[str] | None = None) -> dict[str, dict[str, str]]:
    """Read espnet_model_zoo's table, keyed by tag. As in the zoo, the last duplicate is used."""
    path = locate_installed_file("espnet_model_zoo", "espnet_model_zoo/table.csv", search_path)
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    return {row["name"]: row for row in rows}


def locate_espnet_checkpoint(lookup: Lookup) -> Located:
    """Resolve `lookup.target` as a local path, a model zoo tag or a Hub id.

    The zoo's `ModelDownloader` is not used: it caches a local file by path, so it returns stale
    weights after the file is replaced.
    """
    target, declared_codes = _resolve_target(lookup)
    located = locate_checkpoint(replace(lookup, target=target))
    path = Path(located.location)
    validate_archive(path, "a packed ESPnet model")
    if path.is_dir() and not (path / META_FILE).is_file():
        raise UsageError(f"'{lookup.target}' {MISSING_META_MESSAGE}")
    if not declared_codes and "repository" in (located.identity or {}):
        declared_codes = read_model_card_languages(path)
    return replace(located, languages=resolve_languages(lookup.options, declared_codes))


def _resolve_target(lookup: Lookup) -> tuple[str, list[str]]:
    """Return a path or Hub id, and the language codes in the zoo's table. May download a file."""
    target = lookup.target
    path = lookup.directory / os.path.expanduser(target)
    if os.path.exists(path):
        return target, []
    table = read_zoo_table(lookup.search_path)
    asr_tags = [tag for tag, row in table.items() if row["task"].startswith("asr")]
    if target in asr_tags:
        row = table[target]
        if not row["url"].removeprefix("https://").startswith("huggingface.co"):
            target = str(fetch_checkpoint(row["url"], lookup).absolute())
        return target, [row["lang"]]
    if target in table:
        raise UsageError(
            f"'{target}' in ESPnet's model zoo is not an ASR model: its task is "
            f"'{table[target]['task']}'. Specify the tag of an ASR model."
        )
    if target.endswith(_ARCHIVE_SUFFIXES):
        return str(path.absolute()), []
    if "/" not in target or " " in target:
        raise UsageError(
            f"'{target}' is neither a path in {lookup.directory} nor a tag in ESPnet's model zoo. "
            + format_suggestion(target, asr_tags)
        )
    return target, []
