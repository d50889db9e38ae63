"""Converts the exceptions that toolkits raise while loading a checkpoint to `ModelError`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError

from pytest_migo.core.errors import MigoError, ModelError

TRUST_CHECKPOINT_HINT = "If you trust its author, set the model option `trust_checkpoint: true`."
_MAX_SUMMARY_CHARACTERS = 300


def summarize_exception(error: Exception) -> str:
    """The type and message of `error`, truncated to one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_SUMMARY_CHARACTERS]


@contextmanager
def wrap_load_errors(location: str) -> Iterator[None]:
    """Suppress warnings, and re-raise a toolkit's exception as a one-line `ModelError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except MigoError:
        raise
    except UnpicklingError as error:
        raise ModelError(
            f"Cannot load {location}: the weights are corrupt or contain pickled objects, which "
            "can execute code. Save them again as plain tensors."
        ) from error
    except Exception as error:
        raise ModelError(
            f"Cannot load {location} ({summarize_exception(error)}). "
            "Check that the checkpoint is complete and in this backend's format."
        ) from error
