"""Resolves remote cases to local files in background threads."""

from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from threading import Event, Lock

from pytest_migo.core.case import Case, Remote
from pytest_migo.core.errors import CaseError, MigoError, UsageError
from pytest_migo.download.cache import DownloadCacheEntry
from pytest_migo.download.downloader import Downloader
from pytest_migo.download.lock_file import LockEntry, get_lock_file_path, read_lock_file
from pytest_migo.download.network import (
    DEFAULT_TIMEOUT_SECONDS,
    NetworkConfig,
    require_youtube_extra,
)
from pytest_migo.download.source import (
    ANY_LANGUAGE,
    MAX_PARALLEL_DOWNLOADS,
    FetchedMedia,
    RemoteSource,
)
from pytest_migo.plan.plan import Plan
from pytest_migo.readers.references import slice_reference
from pytest_migo.support.threads import DaemonThreadPool
from pytest_migo.support.urls import get_public_url
from pytest_migo.support.variables import expand_variables

_FEATURE = "Downloading `youtube:` and `url:` cases"

_FetchKey = tuple[Remote, str]  # the source, and the subtitle language or an empty string


class Fetcher:
    """Downloads a plan's remote cases. `refresh` bypasses the cache and lock file verification."""

    def __init__(
        self,
        plan: Plan,
        *,
        cache: Path,
        offline: bool,
        run_id: str,
        refresh: bool = False,
        timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        self._plan = plan
        self._cache_directory = cache
        self._offline = offline
        self._run_id = run_id
        self._refresh = refresh
        self._timeout_seconds = timeout_seconds
        self._futures: dict[_FetchKey, Future[FetchedMedia]] = {}
        self._lock = Lock()
        self._cancel_event = Event()
        # A separate pool, so that cache hits are not queued behind downloads.
        self._cache_pool = DaemonThreadPool(2)
        self._download_pool = DaemonThreadPool(MAX_PARALLEL_DOWNLOADS)

    def check_preconditions(self) -> None:
        """Raise `UsageError` if the remote cases cannot be fetched. Sends no request."""
        keys = dict.fromkeys(
            _get_fetch_key(case, case.remote)
            for case in self._plan.cases
            if case.remote and not case.skip
        )
        missing_remotes = list(
            dict.fromkeys(key[0] for key in keys if not self._create_source(key).is_cached())
        )
        if not missing_remotes:
            return
        if self._offline:
            remote_count = len({remote for remote, _ in keys})
            raise UsageError(
                f"{self._plan.path}: the run is offline, and the cache {self._cache_directory} "
                f"lacks {len(missing_remotes)} of the plan's {remote_count} downloads, such as "
                f"{get_public_url(missing_remotes[0])}. Run `migo fetch {self._plan.path}` with "
                "network access, and copy its cache to this machine."
            )
        require_youtube_extra(_FEATURE)
        try:
            for remote in missing_remotes:
                expand_variables(remote.address)
            _ = self._downloader
        except UsageError as error:
            raise UsageError(f"{self._plan.path}: cannot download its cases. {error}") from None

    def submit_case(self, case: Case) -> Future[Case]:
        """Return a future of `case` with local audio and a reference. It may raise `CaseError`."""
        case_future: Future[Case] = Future()
        if case.remote is None:
            case_future.set_result(case)
            return case_future
        key = _get_fetch_key(case, case.remote)
        with self._lock:
            if key not in self._futures:
                source = self._create_source(key)
                pool = self._cache_pool if source.is_cached() else self._download_pool
                self._futures[key] = pool.submit(partial(self._fetch_media, source))
        self._futures[key].add_done_callback(partial(_resolve_case, case, case_future))
        return case_future

    def close(self) -> None:
        self._cancel_event.set()
        self._download_pool.close()
        self._cache_pool.close()

    def get_lock_entries(self) -> dict[Remote, LockEntry]:
        """Return the lock file's entries, updated with every completed fetch."""
        entries = dict(self._lock_entries)
        for (remote, track), future in self._futures.items():
            if future.done() and not future.cancelled() and not future.exception():
                media = future.result()
                subtitles = dict(entries[remote].subtitles_sha256) if remote in entries else {}
                if media.subtitles:
                    subtitles[track] = media.subtitles.sha256
                entries[remote] = LockEntry(
                    audio_sha256=media.audio.sha256,
                    audio_format=media.audio.format,
                    subtitles_sha256=subtitles,
                )
        return entries

    @cached_property
    def _lock_entries(self) -> dict[Remote, LockEntry]:
        return read_lock_file(self._plan)

    @cached_property
    def _downloader(self) -> Downloader:
        require_youtube_extra(_FEATURE)
        network = NetworkConfig.from_settings(
            self._plan.download, self._plan.path.parent, self._timeout_seconds
        )
        return Downloader(network, self._cancel_event)

    def _create_source(self, key: _FetchKey) -> RemoteSource:
        remote, track = key
        return RemoteSource(
            remote=remote,
            track=track,
            cache_entry=DownloadCacheEntry(self._cache_directory, remote),
            lock_entry=self._lock_entries.get(remote),
            run_id=self._run_id,
            offline=self._offline,
            refresh=self._refresh,
        )

    def _fetch_media(self, source: RemoteSource) -> FetchedMedia:
        url = get_public_url(source.remote)
        try:
            media = source.read_cache()
            if media is None and self._offline:
                raise CaseError(
                    f"{url}: the run is offline, and the cached file is missing or corrupt. "
                    "Run `migo fetch` with network access."
                )
            media = media or source.download_media(self._downloader, self._cancel_event)
        except CaseError:
            raise
        except MigoError as error:
            raise CaseError(f"{url}: {error}") from None
        except OSError as error:
            raise CaseError(
                f"{url}: cannot use the cache {self._cache_directory}: {error.strerror}."
            ) from None
        source.verify_lock_entry(media, get_lock_file_path(self._plan))
        return media


def _get_fetch_key(case: Case, remote: Remote) -> _FetchKey:
    return remote, "" if case.reference is not None else (case.language or ANY_LANGUAGE).lower()


def _resolve_case(
    case: Case, case_future: Future[Case], media_future: Future[FetchedMedia]
) -> None:
    if media_future.cancelled():
        case_future.cancel()
    if not case_future.set_running_or_notify_cancel():
        return
    try:
        media = media_future.result()
        case = replace(case, audio=media.path)
        if media.subtitles:
            reference = slice_reference(media.subtitles.reference, case.offset, case.duration)
            language = case.language or media.subtitles.language
            case = replace(case, reference=reference, language=language)
        case_future.set_result(case)
    except Exception as error:
        case_future.set_exception(error)
