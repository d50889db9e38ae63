"""Regression testing for speech recognition."""

# Every pytest run of an environment imports this package, so the API loads on first use.
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pytest_migo.core.errors import MigoError

if TYPE_CHECKING:
    from pytest_migo.alignment.scorer import score
    from pytest_migo.core.transcript import Segment, Transcript
    from pytest_migo.diagnostics.corrections import suggest_corrections
    from pytest_migo.metrics.base import Metric
    from pytest_migo.transcription.backend import Backend

__all__ = [
    "Backend",
    "Metric",
    "MigoError",
    "Segment",
    "Transcript",
    "__version__",
    "score",
    "suggest_corrections",
]
__version__ = "0.2.0"

_MODULE_BY_EXPORT = {
    "Backend": "pytest_migo.transcription.backend",
    "Metric": "pytest_migo.metrics.base",
    "Segment": "pytest_migo.core.transcript",
    "Transcript": "pytest_migo.core.transcript",
    "score": "pytest_migo.alignment.scorer",
    "suggest_corrections": "pytest_migo.diagnostics.corrections",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_EXPORT[name]), name)
