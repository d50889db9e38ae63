"""Hosted speech services: `base.py` has the HTTP client, and each vendor's format is one module."""

from pytest_migo.transcription.backends.api.openai import ApiBackend

__all__ = ["ApiBackend"]
