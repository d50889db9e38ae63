"""The `nemo` backend. Importing this package does not import NeMo."""

from pytest_migo.transcription.backends.nemo.backend import NemoBackend

__all__ = ["NemoBackend"]
