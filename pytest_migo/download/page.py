"""Extracts and downloads the audio and subtitles of a media page with yt-dlp."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any

from pytest_migo.core.case import Remote
from pytest_migo.core.errors import (
    CaseError,
    MigoError,
    TransientError,
    UnavailableError,
    UsageError,
)
from pytest_migo.download.cache import Subtitles
from pytest_migo.download.errors import BlockedError, UnreachableError, classify_failure
from pytest_migo.download.network import NetworkConfig
from pytest_migo.download.tracks import (
    NoSubtitlesError,
    SubtitleFile,
    group_youtube_tracks,
    select_audio_format,
    select_subtitle_track,
)
from pytest_migo.readers.references import MAX_REFERENCE_MB, parse_subtitles
from pytest_migo.readers.subtitles.formats import PARSERS
from pytest_migo.readers.text_files import read_text
from pytest_migo.support.urls import get_public_url
from pytest_migo.support.variables import expand_variables

MAX_DOWNLOAD_GIGABYTES = 8

# Some sites list these among the human-made tracks.
_GENERATED_LABEL = re.compile(
    r"\bauto(?:gen|matic|\b)|\btranslat|\bforced\b|live_chat", re.IGNORECASE
)
_GENERATED_URL = re.compile(r"[?&](?:tlang=|kind=asr)")


class _WarningCollector:
    """A logger for yt-dlp that prints nothing, because its messages contain unredacted URLs."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def warning(self, message: str) -> None:
        self.warnings.append(message)

    def debug(self, message: str) -> None:
        pass

    info = error = debug


class MediaPage:
    """A video page or media URL. Its metadata is requested once, on first use."""

    def __init__(
        self,
        remote: Remote,
        network: NetworkConfig,
        *,
        temporary_directory: Path,
        cancel_event: Event,
        preferred_format: str | None = None,
    ) -> None:
        self.remote = remote
        self.network = network
        self._temporary_directory = temporary_directory
        self._cancel_event = cancel_event
        self._preferred_format = preferred_format
        self._logger = _WarningCollector()
        self._has_content_length = False

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @property
    def language(self) -> str | None:
        """The language of the original audio track, if the site reports it."""
        return self._info.get("language")

    @property
    def format_id(self) -> str | None:
        return self._info.get("format_id")

    def download_audio(self) -> Path:
        with self._translate_errors():
            result = self._client.process_ie_result(dict(self._info), download=True)
            path = Path(result["requested_downloads"][0]["filepath"])
        if self.remote.kind == "youtube" and path.stat().st_size < (result.get("filesize") or 0):
            raise TransientError(
                f"The download is truncated: {path.stat().st_size:,} of "
                f"{result['filesize']:,} bytes were received."
            )
        _verify_download(path, has_content_length=self._has_content_length)
        return path

    def download_subtitles(self, language: str | None) -> Subtitles:
        if self._info.get("direct") and not self._info.get("subtitles"):
            raise CaseError("A plain audio file has no subtitles. Set `text` or `text_file`.")
        tracks = {
            str(code): human_files
            for code, files in (self._info.get("subtitles") or {}).items()
            if (human_files := [file for file in files if _is_human_made(str(code), file)])
        }
        tracks_by_code = (
            group_youtube_tracks(tracks)
            if self.remote.kind == "youtube"
            else {code: {code: files} for code, files in tracks.items()}
        )
        spoken_codes = [self.language] if self.language else []
        try:
            code = select_subtitle_track(tracks_by_code, language, spoken_codes)
        except NoSubtitlesError:
            self._check_subtitle_warnings()
            raise
        first_track, *other_tracks = (
            self._read_track(code, files) for files in tracks_by_code[code].values()
        )
        if any(
            other_track.reference.text.split() != first_track.reference.text.split()
            for other_track in other_tracks
        ):
            names = ", ".join(map(repr, tracks_by_code[code]))
            raise CaseError(
                f"The video has several human subtitle tracks in '{code}' with different text "
                f"({names}). Save the correct one, and set the case's `text_file`."
            )
        return first_track

    def _read_track(self, code: str, track_files: list[SubtitleFile]) -> Subtitles:
        files = {file.get("ext"): file for file in track_files}
        extension = next((name for name in ("json3", *PARSERS) if name in files), None)
        if extension is None:
            extensions = ", ".join(sorted(map(str, files)))
            raise CaseError(f"Unsupported subtitle formats: {extensions}. Set `text_file`.")
        try:
            text = files[extension].get("data") or self._download_text(files[extension])
            reference = parse_subtitles(text, extension, origin=f"track '{code}'")
        except UsageError as error:
            raise TransientError(f"The '{code}' subtitles cannot be parsed: {error}") from error
        return Subtitles(language=code, reference=reference)

    def _download_text(self, file: Mapping[str, Any]) -> str:
        path = self._temporary_directory / "subtitles"
        path.unlink(missing_ok=True)  # yt-dlp does not overwrite the previous track.
        with self._translate_errors():
            request = {"http_headers": self._info.get("http_headers"), **file}
            self._client.dl(str(path), request, subtitle=True)
        return read_text(path, file_kind="subtitle file", max_size_mb=MAX_REFERENCE_MB)

    def _check_subtitle_warnings(self) -> None:
        """Raise if yt-dlp failed to list some subtitles, which it reports only as a warning."""
        for warning in self._logger.warnings:
            if "Subtitles for these languages are missing" in warning:
                raise BlockedError("YouTube requires a PO token for these subtitles.")
            if self.remote.kind == "url" and re.search(
                "(?:unable|failed) to download", warning, re.I
            ):
                raise TransientError(warning)

    @cached_property
    def _info(self) -> dict[str, Any]:
        is_youtube = self.remote.kind == "youtube"
        url = get_public_url(self.remote) if is_youtube else expand_variables(self.remote.address)
        with self._translate_errors(is_not_found_permanent=not is_youtube):
            info: dict[str, Any] = self._client.extract_info(url, download=False)
            while len(info.get("entries") or ()) == 1:
                info = info["entries"][0]
        if "entries" in info:
            raise CaseError(
                "The URL is a playlist or has several videos. Specify the URL of a single video."
            )
        if is_youtube and info.get("id") != self.remote.address:
            # yt-dlp substitutes the trailer for a video that must be bought or rented.
            raise UnavailableError("The video requires payment, and only its trailer is public.")
        if info.get("is_live") or info.get("live_status") in ("is_upcoming", "post_live"):
            raise CaseError(
                "The URL is a live stream, so its audio can change. "
                "Specify the URL of a completed video."
            )
        if info.get("section_start") or info.get("section_end"):
            raise CaseError("The URL is a clip. Use the full video with `offset` and `duration`.")
        return info

    @cached_property
    def _client(self) -> Any:
        from yt_dlp import YoutubeDL

        return YoutubeDL(
            {
                "format": lambda context: [
                    select_audio_format(context["formats"], self._preferred_format)
                ],
                "paths": {"home": str(self._temporary_directory)},
                "outtmpl": "audio.%(ext)s",
                "noplaylist": True,
                "playlist_items": "1:2",
                # Many extractors list subtitles only if this is set. None is downloaded.
                "writesubtitles": True,
                "subtitleslangs": ["-all"],
                # The file must be identical whether or not ffmpeg is installed.
                "fixup": "never",
                "retries": 2,
                "fragment_retries": 2,
                "extractor_retries": 0,
                "skip_unavailable_fragments": False,
                "socket_timeout": self.network.timeout_seconds,
                "proxy": self.network.proxy,
                # A copy, because yt-dlp writes its cookies back.
                "cookiefile": self.network.cookies and io.StringIO(self.network.cookies),
                "js_runtimes": {"deno": {}, "node": {}},
                "progress_hooks": [self._check_progress],
                "logger": self._logger,
                "noprogress": True,
                "color": "never",
            }
        )

    def _check_progress(self, status: Mapping[str, Any]) -> None:
        if self._cancel_event.is_set():
            raise CaseError("The download was cancelled.")
        if status["status"] == "downloading":
            self._has_content_length = bool(
                status.get("total_bytes") or status.get("fragment_count")
            )
            size = status.get("total_bytes") or status.get("downloaded_bytes") or 0
            if size > MAX_DOWNLOAD_GIGABYTES * 2**30:
                raise CaseError(
                    f"A download may be at most {MAX_DOWNLOAD_GIGABYTES} GB, "
                    f"but this file has at least {size:,} bytes."
                )

    @contextmanager
    def _translate_errors(self, *, is_not_found_permanent: bool = False) -> Iterator[None]:
        from yt_dlp.networking.exceptions import TransportError

        try:
            yield
        except MigoError:
            raise
        except Exception as error:  # An extractor can raise any type after a site changes.
            reason = getattr(error.__context__, "orig_msg", str(error).removeprefix("ERROR: "))
            if any("HTTP Error 429" in warning for warning in self._logger.warnings):
                raise BlockedError("HTTP Error 429: Too Many Requests") from None
            if isinstance(getattr(error.__context__, "cause", None), TransportError):
                raise UnreachableError(reason) from None
            if is_not_found_permanent and re.match(
                r"Unable to download webpage: HTTP Error 4(04|10)", reason
            ):
                raise UnavailableError(f"{reason}.") from None
            if reason.startswith("Unsupported URL"):
                raise CaseError(
                    "yt-dlp finds no audio or video at this URL. Check the case's `url`."
                ) from None
            raise classify_failure(reason, has_cookies=bool(self.network.cookies)) from None


def _verify_download(path: Path, *, has_content_length: bool) -> None:
    """Check that `path` is audio. Unless `has_content_length`, decode it to detect truncation."""
    from pytest_migo.audio.recording import open_recording

    try:
        with open_recording(path, channel=0) as recording:
            for _ in () if has_content_length else recording.read_blocks(0):
                pass
    except CaseError:
        raise TransientError("The downloaded file is not audio, or is truncated.") from None


def _is_human_made(code: str, file: Mapping[str, Any]) -> bool:
    label = f"{code} {file.get('name') or ''}"
    return not (_GENERATED_LABEL.search(label) or _GENERATED_URL.search(file.get("url") or ""))
