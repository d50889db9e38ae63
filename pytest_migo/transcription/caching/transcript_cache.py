"""Stores transcripts on disk, for the processes of a run and for later runs.

transcripts/MODEL/ab/KEY   a checksum line and a transcript
transcripts/MODEL/reads/   the nodes of the model's `InputChain`
outputs/PATH               the state of a file after a model wrote it
runs/RUN/                  failures, and the transcripts of models that are not reusable
locks/ABC                  held while a job that maps to this stripe is transcribed
"""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_migo.core.errors import CaseError, MigoError, ModelError
from pytest_migo.support.filesystem import write_atomically
from pytest_migo.support.hashing import hash_bytes
from pytest_migo.transcription.caching.fingerprints import Fingerprint
from pytest_migo.transcription.caching.input_chain import ROOT_NODE_ID, InputChain
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.transcript import Segment, Transcript, Transcription

if TYPE_CHECKING:
    from pytest_migo.transcription.models import Model

METADATA_FILE_NAME = "model.json"
# Logs and the directories of killed runs are deleted at an age at which no run can still use them.
_MAX_RUN_AGE_SECONDS = 7 * 24 * 3600

Outcome = Transcription | CaseError


class TranscriptCache:
    """The cache entries of a single model."""

    def __init__(self, model: "Model", settings: Settings) -> None:
        self.has_hit = False
        self.model_key = model.key
        self._model = model
        self._settings = settings
        run_directory = get_run_directory(settings)
        self._run_name = run_directory.name
        self._temporary_directory = run_directory / self.model_key[:32]
        persistent_directory = settings.cache / "transcripts" / self.model_key[:32]
        self._directory = persistent_directory if model.is_reusable else self._temporary_directory
        self._has_metadata = False
        self.input_chain = InputChain(
            model.lookup.directory,
            settings.cache,
            partial(self._read_entry, self._directory / "reads"),
            partial(self._write_entry, self._directory / "reads"),
        )

    def update_last_use(self) -> None:
        """Set the timestamp that `migo cache prune` compares."""
        with suppress(OSError):
            if (self._directory / METADATA_FILE_NAME).exists():
                (self._directory / METADATA_FILE_NAME).touch()

    def read_outcome(self, fingerprint: Fingerprint, audio_path: Path) -> Outcome | None:
        if transcription := self._read_transcription(fingerprint):
            self.has_hit = True
            return transcription
        if failure := self._read_entry(self._temporary_directory, f"{fingerprint.key}.failed"):
            return CaseError(failure["error"].replace(failure["audio"], str(audio_path)))
        return None

    def write_failure(self, fingerprint: Fingerprint, audio_path: Path, error: CaseError) -> None:
        failure = {"error": str(error), "audio": str(audio_path)}
        self._write_entry(self._temporary_directory, f"{fingerprint.key}.failed", failure)

    def write_transcription(
        self,
        fingerprint: Fingerprint,
        transcription: Transcription,
        input_node_id: str,
        *,
        is_reusable: bool,
    ) -> None:
        """Store an entry. Without `is_reusable`, only the processes of this run can read it."""
        if not self._has_metadata:
            metadata = {"name": self._model.name, "identity": self._model.identity}
            with translate_write_errors(self._settings.cache):
                write_atomically(self._directory / METADATA_FILE_NAME, json.dumps(metadata))
            self._has_metadata = True
        transcript = transcription.transcript
        entry = {
            "transcript": [
                transcript.text,
                transcript.segments,
                transcript.language,
                transcript.confidence,
            ],
            "audio_seconds": transcription.audio_seconds,
            "inference_seconds": transcription.inference_seconds,
            "run": self._run_name,
            "inputs": input_node_id,
            "is_reusable": is_reusable,
        }
        self._write_entry(self._directory, fingerprint.key, entry)

    def _read_transcription(self, fingerprint: Fingerprint) -> Transcription | None:
        if not (entry := self._read_entry(self._directory, fingerprint.key)):
            return None
        is_fresh, node_id = entry["run"] == self._run_name, entry.get("inputs", ROOT_NODE_ID)
        is_reusable = not self._settings.refresh and entry.get("is_reusable", True)
        if not (is_fresh or (is_reusable and self.input_chain.is_valid(node_id))):
            return None
        if (input_digests := self.input_chain.get_digests(node_id)) is None:
            return None
        text, rows, language, confidence = entry["transcript"]
        return Transcription(
            transcript=Transcript(text, tuple(Segment(*row) for row in rows), language, confidence),
            audio_sha256=fingerprint.audio_sha256,
            audio_seconds=entry["audio_seconds"],
            inference_seconds=entry["inference_seconds"],
            fresh=is_fresh,
            input_digests=input_digests,
        )

    def _read_entry(self, directory: Path, name: str) -> Any:
        try:
            with open(f"{directory}/{name[:2]}/{name}", "rb", buffering=0) as file:
                checksum, _, body = file.read().partition(b"\n")
        except OSError:
            return None
        return json.loads(body) if checksum == self._compute_checksum(name, body) else None

    def _write_entry(self, directory: Path, name: str, value: object) -> None:
        body = json.dumps(value).encode()
        content = self._compute_checksum(name, body) + b"\n" + body
        with translate_write_errors(self._settings.cache):
            write_atomically(directory / name[:2] / name, content)

    def _compute_checksum(self, name: str, body: bytes) -> bytes:
        # Including both keys makes an entry invalid under any other file name.
        return hash_bytes(f"{self.model_key}{name}".encode() + body).encode()


@contextmanager
def translate_write_errors(cache_directory: Path) -> Iterator[None]:
    """Convert a file system error to a `ModelError`, which fails all remaining cases."""
    try:
        yield
    except (OSError, MigoError) as error:
        reason = getattr(error.__cause__ or error, "strerror", None) or error
        raise ModelError(
            f"Cannot write to the cache directory {cache_directory}: {reason}. Free disk space "
            "with `migo cache prune`, or set another directory with --migo-cache."
        ) from error


def get_run_directory(settings: Settings) -> Path:
    return settings.cache / "runs" / f"migo-{hash_bytes(settings.run_id.encode())[:32]}"


def clean_up_run(settings: Settings) -> None:
    """Delete this run's directory, and the expired directories and logs of other runs."""
    shutil.rmtree(get_run_directory(settings), ignore_errors=True)
    for path in (*settings.cache.glob("runs/migo-*"), *settings.cache.glob("logs/migo-*.log")):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _MAX_RUN_AGE_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
