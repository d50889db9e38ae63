"""The `espnet` backend. Importing this package does not import ESPnet."""

from pytest_migo.transcription.backends.espnet.backend import EspnetBackend

__all__ = ["EspnetBackend"]
