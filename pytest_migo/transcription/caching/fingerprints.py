"""Computes the cache key of a job from its audio content and its parameters."""

import time
from pathlib import Path
from typing import NamedTuple

from pytest_migo.audio.degrade import hash_degradation
from pytest_migo.audio.files import get_decoder_key, stat_audio_file
from pytest_migo.core.errors import CaseError, UsageError
from pytest_migo.support.file_states import FileState
from pytest_migo.support.hashing import hash_bytes
from pytest_migo.transcription.caching.digests import MIN_MEMO_AGE_SECONDS, hash_path
from pytest_migo.transcription.transcript import TranscriptionJob


class Fingerprint(NamedTuple):
    key: str  # covers every job parameter that can change the transcript
    audio_sha256: str
    size_bytes: int
    modified_time_ns: int


class AudioHasher:
    """Hashes an unchanged audio file once, regardless of how many cases use it."""

    def __init__(self, cache_directory: Path) -> None:
        self._cache_directory = cache_directory
        self._memos: dict[Path, tuple[FileState, str]] = {}

    def hash_audio(self, path: Path) -> tuple[FileState, str]:
        status = stat_audio_file(path)
        state = FileState.from_stat(status)
        if (memo := self._memos.get(path)) and memo[0] == state:
            return memo
        can_memoize = time.time() - status.st_ctime > MIN_MEMO_AGE_SECONDS
        try:
            digest = hash_path(path, self._cache_directory)
        except UsageError as error:
            raise CaseError(str(error)) from error
        if can_memoize:
            self._memos[path] = state, digest
        return state, digest

    def compute_fingerprint(self, job: TranscriptionJob) -> Fingerprint:
        state, digest = self.hash_audio(job.audio)
        parameters = (
            digest,
            get_decoder_key(job.audio),
            job.language,
            float(job.offset),
            None if job.duration is None else float(job.duration),
            job.channel,
            job.degradation and hash_degradation(job.degradation),
        )
        key = hash_bytes(repr(parameters).encode())
        return Fingerprint(key, digest, state.size, state.mtime_ns)
