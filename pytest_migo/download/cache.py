"""The download cache. A record is written after its file, so the file is always complete."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from pytest_migo.core.case import Remote
from pytest_migo.core.transcript import Transcript
from pytest_migo.support.filesystem import ensure_directory, write_atomically
from pytest_migo.support.hashing import hash_bytes, hash_file, hash_value
from pytest_migo.support.urls import get_public_url
from pytest_migo.support.variables import UnsetVariableError, expand_variables


@dataclass(frozen=True, slots=True, kw_only=True)
class AudioFile:
    file: str
    sha256: str
    size: int
    format: str | None = None  # yt-dlp's format id
    language: str | None = None


def _migrate_cues(reference: Any) -> Any:
    """Rename the `cues` key of a version 0.1 `reference` to `segments`. Records are migrated
    because a deleted video cannot be downloaded again.
    """
    if isinstance(reference, dict) and "cues" in reference:
        return {"text": reference.get("text"), "segments": reference["cues"]}
    return reference


@dataclass(frozen=True, slots=True, kw_only=True)
class Subtitles:
    language: str
    reference: Annotated[Transcript, BeforeValidator(_migrate_cues)]

    @property
    def sha256(self) -> str:
        """The digest of the words and start times, which are equal for both subtitle libraries."""
        cues = self.reference.segments
        return hash_value([(round(cue.start * 1000), cue.text.split()) for cue in cues])


@dataclass(frozen=True, slots=True, kw_only=True)
class Unavailability:
    reason: str


@dataclass(frozen=True, slots=True)
class CacheRecord[Content: (AudioFile, Subtitles, Unavailability)]:
    content: Content
    run_id: str
    target: str | None  # the digest of the public URL after variable expansion


_ADAPTER_BY_TYPE: dict[type, TypeAdapter[Any]] = {
    AudioFile: TypeAdapter(CacheRecord[AudioFile]),
    Subtitles: TypeAdapter(CacheRecord[Subtitles]),
    Unavailability: TypeAdapter(CacheRecord[Unavailability]),
}
# Released caches use these file names.
_FILE_STEM_BY_TYPE = {AudioFile: "audio", Subtitles: "subtitles", Unavailability: "gone"}


class DownloadCacheEntry:
    """The cached audio file and records of one remote source.

    `track` is the requested subtitle language, or empty if no subtitles are needed.
    """

    def __init__(self, cache_directory: Path, remote: Remote) -> None:
        # The digest also distinguishes video ids on case-insensitive file systems.
        prefix = remote.address if remote.kind == "youtube" else "url"
        name = f"{prefix}-{hash_bytes(remote.address.encode())[:16]}"
        self._root = cache_directory.absolute() / "downloads"
        self._directory = self._root / name
        self.lock_path = self._root / ".locks" / name
        self._url_digest = None
        with suppress(UnsetVariableError):
            url = get_public_url(Remote(remote.kind, expand_variables(remote.address)))
            self._url_digest = hash_bytes(url.encode())

    def read_record[Content: (AudioFile, Subtitles, Unavailability)](
        self, content_type: type[Content], track: str = ""
    ) -> CacheRecord[Content] | None:
        """Return the cached record, or None if it is missing, corrupt, or from another URL."""
        try:
            record: CacheRecord[Content] = _ADAPTER_BY_TYPE[content_type].validate_json(
                self._get_record_path(content_type, track).read_bytes()
            )
            audio = record.content
            if isinstance(audio, AudioFile) and self.get_path(audio).stat().st_size != audio.size:
                return None
        except (OSError, ValidationError):
            return None
        return record if self._url_digest in (None, record.target) else None

    def write_record[Content: (AudioFile, Subtitles, Unavailability)](
        self, content: Content, run_id: str, track: str = ""
    ) -> None:
        record = asdict(CacheRecord(content, run_id, self._url_digest))
        write_atomically(self._get_record_path(type(content), track), json.dumps(record))

    def delete_record(self, content_type: type, track: str = "") -> None:
        self._get_record_path(content_type, track).unlink(missing_ok=True)

    def get_path(self, audio: AudioFile) -> Path:
        return self._directory / Path(audio.file).name

    def is_intact(self, audio: AudioFile) -> bool:
        return hash_file(self.get_path(audio)) == audio.sha256

    def store_audio(self, path: Path, *, format_id: str | None, language: str | None) -> AudioFile:
        """Move the downloaded file at `path` into the cache, under a content-addressed name."""
        sha256 = hash_file(path)
        audio = AudioFile(
            file=f"{sha256[:16]}{path.suffix}",
            sha256=sha256,
            size=path.stat().st_size,
            format=format_id,
            language=language,
        )
        ensure_directory(self._directory)
        os.replace(path, self.get_path(audio))
        return audio

    @contextmanager
    def create_temporary_directory(self) -> Iterator[Path]:
        """Yield an empty directory, replacing that of a killed run. The caller holds the lock."""
        directory = self._root / ".partial" / self._directory.name
        shutil.rmtree(directory, ignore_errors=True)
        ensure_directory(directory)
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)

    def _get_record_path(self, content_type: type, track: str) -> Path:
        suffix = "-" + re.sub(r"[^\w-]", "_", track).lower() if track else ""
        return self._directory / f"{_FILE_STEM_BY_TYPE[content_type]}{suffix}.json"
