"""Fetches the audio and subtitles of one remote source, from the cache or from its host."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from threading import Event

from pytest_migo.core.case import Remote
from pytest_migo.core.errors import CaseError, UnavailableError
from pytest_migo.download.cache import AudioFile, DownloadCacheEntry, Subtitles, Unavailability
from pytest_migo.download.downloader import Downloader
from pytest_migo.download.lock_file import LockEntry
from pytest_migo.download.page import MediaPage
from pytest_migo.download.subtitles import fetch_human_subtitles
from pytest_migo.support.filesystem import ensure_directory
from pytest_migo.support.urls import get_public_url

MAX_PARALLEL_DOWNLOADS = 4
ANY_LANGUAGE = "auto"

_POLL_INTERVAL_SECONDS = 0.05


@dataclass(frozen=True, slots=True, kw_only=True)
class FetchedMedia:
    path: Path
    audio: AudioFile
    subtitles: Subtitles | None


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteSource:
    remote: Remote
    track: str  # the requested subtitle language; empty if no subtitles are needed
    cache_entry: DownloadCacheEntry
    lock_entry: LockEntry | None
    run_id: str
    offline: bool
    refresh: bool  # ignore the records of earlier runs

    def is_cached(self) -> bool:
        """Whether the cache has the files, or a record that the source is unavailable."""
        return bool(
            self._get_unavailability()
            or (self._get_audio() and (not self.track or self._get_subtitles()))
        )

    def read_cache(self) -> FetchedMedia | None:
        audio, subtitles = self._get_audio(), self._get_subtitles()
        if audio and (subtitles or not self.track) and self.cache_entry.is_intact(audio):
            return FetchedMedia(
                path=self.cache_entry.get_path(audio), audio=audio, subtitles=subtitles
            )
        if unavailability := self._get_unavailability():
            raise UnavailableError(unavailability.reason)
        return None

    def download_media(self, downloader: Downloader, cancel_event: Event) -> FetchedMedia:
        with _acquire_any_lock([self.cache_entry.lock_path], cancel_event):
            if media := self.read_cache():  # Another process held the lock first.
                return media
            slot_paths = [
                self.cache_entry.lock_path.with_name(f"slot-{index}")
                for index in range(MAX_PARALLEL_DOWNLOADS)
            ]
            try:
                with (
                    _acquire_any_lock(slot_paths, cancel_event),
                    self.cache_entry.create_temporary_directory() as temporary_directory,
                ):
                    media = downloader.read_page(
                        self.remote,
                        self._download_missing_media,
                        temporary_directory=temporary_directory,
                        preferred_format=self.lock_entry.audio_format if self.lock_entry else None,
                    )
            except UnavailableError as error:
                self.cache_entry.write_record(
                    Unavailability(reason=str(error)), self.run_id, self.track
                )
                raise
            self.cache_entry.delete_record(Unavailability, self.track)
            return media

    def verify_lock_entry(self, media: FetchedMedia, lock_file_path: Path) -> None:
        if self.refresh:
            return
        if self._has_digest_mismatch(media.audio):
            change_description = "its audio was replaced or re-encoded"
        elif media.subtitles and self._has_digest_mismatch(media.subtitles):
            change_description = "its subtitles were changed"
        else:
            return
        raise CaseError(
            f"{get_public_url(self.remote)}: {change_description} "
            f"since {lock_file_path.name} was written. "
            "Use the cache that the lock file was made with, or accept the change "
            "with `migo fetch --update` and save a new baseline."
        )

    def _download_missing_media(self, page: MediaPage) -> FetchedMedia:
        audio, subtitles = self._get_audio(), self._get_subtitles()
        if audio and not self.cache_entry.is_intact(audio):
            audio = None
        # Subtitles first: if they are unavailable, the audio download is skipped.
        if self.track and not subtitles:
            language = None if self.track == ANY_LANGUAGE else self.track
            subtitles = fetch_human_subtitles(page, language, (audio or page).language)
        if not audio:
            audio = self.cache_entry.store_audio(
                page.download_audio(), format_id=page.format_id, language=page.language
            )
            self.cache_entry.write_record(audio, self.run_id)
        if subtitles:
            self.cache_entry.write_record(subtitles, self.run_id, self.track)
        return FetchedMedia(path=self.cache_entry.get_path(audio), audio=audio, subtitles=subtitles)

    def _get_audio(self) -> AudioFile | None:
        record = self.cache_entry.read_record(AudioFile)
        return record.content if record and self._is_valid(record.content, record.run_id) else None

    def _get_subtitles(self) -> Subtitles | None:
        record = self.cache_entry.read_record(Subtitles, self.track) if self.track else None
        return record.content if record and self._is_valid(record.content, record.run_id) else None

    def _get_unavailability(self) -> Unavailability | None:
        """Return the unavailability record. Online, earlier runs' records expire: videos can
        return.
        """
        record = self.cache_entry.read_record(Unavailability, self.track)
        return record.content if record and self._is_authoritative(record.run_id) else None

    def _is_valid(self, content: AudioFile | Subtitles, run_id: str) -> bool:
        """Whether the cached `content` is usable. Online, a lock file mismatch forces a new
        download.
        """
        return self._is_authoritative(run_id) or not (
            self.refresh or self._has_digest_mismatch(content)
        )

    def _is_authoritative(self, run_id: str) -> bool:
        return self.offline or run_id == self.run_id

    def _has_digest_mismatch(self, content: AudioFile | Subtitles) -> bool:
        if self.lock_entry is None:
            return False
        if isinstance(content, AudioFile):
            return content.sha256 != self.lock_entry.audio_sha256
        return self.lock_entry.subtitles_sha256.get(self.track, content.sha256) != content.sha256


@contextmanager
def _acquire_any_lock(paths: list[Path], cancel_event: Event) -> Iterator[None]:
    """Hold the first available file lock of `paths`. Processes that share the cache share them."""
    from filelock import FileLock, Timeout

    ensure_directory(paths[0].parent)
    for attempt, lock in enumerate(cycle(map(FileLock, paths))):
        if cancel_event.wait(_POLL_INTERVAL_SECONDS if attempt >= len(paths) else 0):
            raise CaseError("The download was cancelled.")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
    try:
        yield
    finally:
        lock.release()
