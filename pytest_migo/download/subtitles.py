"""Fetches human-made subtitles with youtube-transcript-api, falling back to yt-dlp."""

import io
from typing import Any

from pytest_migo.core.errors import CaseError, TransientError
from pytest_migo.core.transcript import Segment
from pytest_migo.download.cache import Subtitles
from pytest_migo.download.errors import BlockedError
from pytest_migo.download.network import NetworkConfig
from pytest_migo.download.page import MediaPage
from pytest_migo.download.tracks import NoSubtitlesError, select_subtitle_track
from pytest_migo.readers.references import build_reference


def fetch_human_subtitles(
    page: MediaPage, language: str | None, audio_language: str | None
) -> Subtitles:
    """Fetch the subtitles of `page` in `language`, or in the audio language if it is None."""
    api_error = None
    if page.remote.kind == "youtube":
        try:
            subtitles = _fetch_with_transcript_api(
                page.remote.address, page.network, language, audio_language
            )
            if subtitles:
                return subtitles
        except TransientError as error:
            api_error = error
        except NoSubtitlesError:
            pass
    try:
        return page.download_subtitles(language)
    except NoSubtitlesError as error:
        # yt-dlp omits subtitles that it fails to fetch, so its result does not prove their absence.
        raise api_error or error from None


def _fetch_with_transcript_api(
    video_id: str, network: NetworkConfig, language: str | None, audio_language: str | None
) -> Subtitles | None:
    """Fetch the subtitles of `video_id`. Return None if a login, and so yt-dlp, is required."""
    import requests
    import youtube_transcript_api as api
    from yt_dlp.cookies import YoutubeDLCookieJar

    human_codes: list[str] = []

    class ConfiguredSession(requests.Session):
        # The library sets no timeout, and the environment's proxies override a session's.
        def request(self, *arguments: Any, **options: Any) -> requests.Response:
            options |= {"timeout": network.timeout_seconds, "proxies": network.proxies}
            response = super().request(*arguments, **options)
            if response.ok and "/youtubei/v1/player" in response.url:
                human_codes[:] = _list_human_codes(response.json())
            return response

    try:
        with ConfiguredSession() as session:
            if network.cookies:
                cookie_jar = YoutubeDLCookieJar(io.StringIO(network.cookies))
                cookie_jar.load()
                session.cookies.update(cookie_jar)
            tracks = list(api.YouTubeTranscriptApi(http_client=session).list(video_id))
            human_tracks = {
                track.language_code: track for track in tracks if not track.is_generated
            }
            # YouTube generates captions in the language that it detects.
            spoken_languages = (
                [audio_language]
                if audio_language
                else [track.language_code for track in tracks if track.is_generated]
            )
            code = select_subtitle_track(human_tracks, language, spoken_languages)
            if human_codes.count(code) > 1:
                # The library keeps only the last track of a language, so yt-dlp must select one.
                raise TransientError(f"The subtitle tracks in '{code}' cannot be listed.")
            snippets = human_tracks[code].fetch()
    except CaseError:
        raise
    except api.TranscriptsDisabled:
        raise NoSubtitlesError(f"The video has no subtitles (video id {video_id}).") from None
    except Exception as error:  # The library propagates parser and socket errors.
        # The library poses as the Android app, for which YouTube may ignore browser cookies.
        if network.cookies and type(error) in (api.RequestBlocked, api.AgeRestricted):
            return None
        if isinstance(error, api.RequestBlocked | api.PoTokenRequired):
            raise BlockedError(
                f"YouTube blocked the subtitle request ({type(error).__name__})."
            ) from None
        raise TransientError(
            f"The subtitles cannot be listed or read ({type(error).__name__})."
        ) from None
    if not snippets:
        raise TransientError(f"The subtitle track '{code}' is empty.")
    cues = [
        Segment(snippet.start, round(snippet.start + snippet.duration, 3), snippet.text)
        for snippet in snippets
    ]
    return Subtitles(language=code, reference=build_reference(cues))


def _list_human_codes(player_response: dict[str, Any]) -> list[str]:
    renderer = player_response.get("captions", {}).get("playerCaptionsTracklistRenderer", {})
    tracks = renderer.get("captionTracks", [])
    return [track["languageCode"] for track in tracks if track.get("kind") != "asr"]
