"""User-facing errors, which are reported without a traceback."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pytest_migo.support.redaction import redact_paths

# The latest Python that an extra's packages support. On a later one, its markers install nothing.
MAX_PYTHON_BY_EXTRA = {"ray": (3, 14)}


class MigoError(Exception):
    """Base class of all expected errors. Secret paths are redacted from the message."""

    def __str__(self) -> str:
        return redact_paths(super().__str__())


class UsageError(MigoError):
    """An invalid plan, file, option or model name. The exit code is 4."""


class CaseError(MigoError):
    """A case cannot be scored. The remaining cases still run."""


class UnavailableError(CaseError):
    """A remote case is permanently unavailable."""


class TransientError(CaseError):
    """A retryable failure. `retry_after_seconds` is the delay that the server requested."""

    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ModelError(MigoError):
    """A model cannot run, so none of its cases can be scored."""


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Suggest the closest of `valid_names`, or list them if none is close."""
    from difflib import get_close_matches

    names = sorted(valid_names)
    if matches := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{matches[0]}'?"
    choices = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"Choose from: {choices}." if names else ""


def get_required_python(extra: str) -> str | None:
    """Return the latest Python version that `extra` supports, if the running one is later."""
    max_version = MAX_PYTHON_BY_EXTRA.get(extra)
    if max_version is None or sys.version_info[:2] <= max_version:
        return None
    return f"{max_version[0]}.{max_version[1]}"


def create_missing_extra_error(feature: str, extra: str) -> UsageError:
    """Return the error for a `feature` whose optional dependencies are not installed."""
    if version := get_required_python(extra):
        return UsageError(
            f"{feature} needs Python {version}: the packages of the '{extra}' extra "
            f"(pytest-migo[{extra}]) do not support Python {sys.version_info[0]}."
            f"{sys.version_info[1]}. Create an environment with `python{version} -m venv`, "
            f'and install the extra there: pip install ".[{extra}]" in a clone.'
        )
    return UsageError(
        f"{feature} needs the '{extra}' extra (pytest-migo[{extra}]). Reinstall pytest-migo "
        f'with it: pip install ".[{extra}]" in a clone, or add [{extra}] to the package name.'
    )


@contextmanager
def prefix_usage_errors(origin: str) -> Iterator[None]:
    """Prefix the message of a `UsageError` from the block with `origin`, such as `file:line`."""
    try:
        yield
    except UsageError as error:
        if str(error).startswith(redact_paths(origin)):
            raise
        raise UsageError(f"{origin}: {error}") from error
