"""Checkpoints that are archives of a configuration and PyTorch weights, as in NeMo and ESPnet."""

import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError

from pytest_migo.core.errors import MigoError, ModelError, UsageError
from pytest_migo.transcription.worker.runner import Setup
from pytest_migo.transcription.worker.runners.load_errors import (
    TRUST_CHECKPOINT_HINT,
    summarize_exception,
)


def is_archive(path: Path) -> bool:
    """Whether the file has a zip or tar signature. Its members are not verified."""
    try:
        return zipfile.is_zipfile(path) or tarfile.is_tarfile(path)
    except EOFError:  # Raised for a truncated compressed file.
        return False


def validate_archive(path: Path, format_name: str) -> None:
    """Raise `UsageError` unless `path` is an archive or a directory."""
    if not (path.is_dir() or is_archive(path)):
        raise UsageError(f"{path} is not {format_name}, or is corrupt. Copy or download it again.")


@contextmanager
def open_checkpoint(setup: Setup, toolkit_name: str) -> Iterator[Path]:
    """Yield the checkpoint's directory, which is temporary if the checkpoint is an archive.

    Also applies `trust_checkpoint` to `torch.load`, and re-raises any exception in the block as a
    `ModelError` that names the checkpoint.
    """
    _configure_unpickling(allow_objects=setup.options.trust_checkpoint)
    path = Path(setup.located.location)
    try:
        with tempfile.TemporaryDirectory() as temporary_directory:
            if path.is_file():
                _extract_archive(path, temporary_directory)
            yield path if path.is_dir() else Path(temporary_directory)
    except Exception as error:  # The toolkits have no common exception type.
        raise ModelError(f"Cannot load {path}: {_describe_error(error, toolkit_name)}") from error


def _extract_archive(path: Path, output_directory: str) -> None:
    # Test for tar first: a .nemo file is a tar whose last member is a zip, so it matches both.
    if tarfile.is_tarfile(path):
        shutil.unpack_archive(path, output_directory, "tar", filter="data")
    else:
        shutil.unpack_archive(path, output_directory, "zip")


def _configure_unpickling(*, allow_objects: bool) -> None:
    # These variables override `weights_only` in every `torch.load` call of the worker process.
    os.environ["TORCH_FORCE_WEIGHTS_ONLY_LOAD"] = str(int(not allow_objects))
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = str(int(allow_objects))
    os.environ["ESPNET_ALLOW_UNSAFE_TORCH_LOAD"] = str(int(allow_objects))


def _describe_error(error: Exception, toolkit_name: str) -> str:
    if isinstance(error, MigoError):
        return str(error)
    if not isinstance(error, UnpicklingError):
        return (
            f"{toolkit_name} failed ({summarize_exception(error)}). The checkpoint is corrupt or "
            f"incompatible with the installed {toolkit_name}. Copy it again, or check the version."
        )
    if "GLOBAL" in str(error):
        return (
            "the checkpoint contains pickled objects, which can execute code. "
            + TRUST_CHECKPOINT_HINT
        )
    return "the weights are corrupt. Copy or download the checkpoint again."
