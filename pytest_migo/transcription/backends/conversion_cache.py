"""Caches the conversion of a transformers checkpoint to the format of an inference engine."""

import gc
import os
import shutil
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from pytest_migo.core.errors import ModelError
from pytest_migo.support.filesystem import ensure_directory
from pytest_migo.support.hashing import hash_value
from pytest_migo.transcription.backend import Lookup, Setup
from pytest_migo.transcription.backends.transformers_format import (
    CONFIG_PATTERNS,
    locate_pretrained,
)
from pytest_migo.transcription.caching.digests import hash_path

# Increment this whenever the output of a conversion changes.
_CONVERSION_REVISION = 3
_DIGEST_FILE = ".digest"


def convert_checkpoint(
    setup: Setup,
    convert: Callable[[str, Path], None],
    *,
    runtimes: Sequence[str],
    config_patterns: Sequence[str] = CONFIG_PATTERNS,
) -> Path:
    """Return the directory written by `convert(location, output_directory)`.

    The result is cached by the checkpoint's identity and the versions of transformers and of the
    distributions in `runtimes`. `config_patterns` must be the value passed to `locate_pretrained`.
    """
    from filelock import FileLock

    versions = {name: version(name) for name in ("transformers", *runtimes)}
    identity = dict(setup.located.identity or {})
    cache_key = hash_value([identity, config_patterns, versions, _CONVERSION_REVISION])[:32]
    output_directory = setup.cache / "converted" / cache_key
    ensure_directory(output_directory.parent)
    with FileLock(output_directory.with_suffix(".lock")):
        if _has_valid_digest(output_directory, setup.cache):
            return output_directory
        staging_directory = output_directory.with_suffix(".partial")
        for stale_directory in (output_directory, staging_directory):
            shutil.rmtree(stale_directory, ignore_errors=True)
        try:
            staging_directory.mkdir()
            convert(setup.located.location, staging_directory)
            _verify_checkpoint_unchanged(setup, config_patterns)
            digest = _hash_converted_files(staging_directory, setup.cache)
            (staging_directory / _DIGEST_FILE).write_text(digest)
            os.rename(staging_directory, output_directory)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
    gc.collect()  # Reference cycles keep the torch model in memory.
    return output_directory


def _has_valid_digest(directory: Path, cache_directory: Path) -> bool:
    # Corrupt weights would load without an error and be evaluated as the model.
    digest_path = directory / _DIGEST_FILE
    return (
        digest_path.is_file()
        and digest_path.read_bytes() == _hash_converted_files(directory, cache_directory).encode()
    )


def _hash_converted_files(directory: Path, cache_directory: Path) -> str:
    return hash_path(directory, cache_directory, patterns=["[!.]*"])


def _verify_checkpoint_unchanged(setup: Setup, config_patterns: Sequence[str]) -> None:
    """Prevent weights that a trainer saved during the run from being cached under the old key."""
    expected_digest = (setup.located.identity or {}).get("sha256")
    if expected_digest is None:
        return
    lookup = Lookup(
        target=setup.located.location,
        directory=setup.directory,
        options=setup.options,
        cache=setup.cache,
        offline=True,
    )
    identity = locate_pretrained(lookup, config_patterns=config_patterns).identity or {}
    if identity["sha256"] != expected_digest:
        raise ModelError(
            f"The checkpoint {lookup.target} changed during the run. Run again after it is saved."
        )
