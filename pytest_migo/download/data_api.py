"""A client for the three YouTube Data API endpoints that `migo generate` uses."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.download.network import NetworkConfig
from pytest_migo.support.redaction import Redactor

BASE_URL = "https://youtube.googleapis.com/youtube/v3"
PAGE_SIZE = 50

_QUOTA_REASONS = {"quotaExceeded", "dailyLimitExceeded", "rateLimitExceeded"}
_INVALID_KEY_REASONS = {"API_KEY_INVALID", "keyInvalid", "keyExpired", "accessNotConfigured"}


class QuotaExceededError(MigoError):
    def __init__(self) -> None:
        super().__init__("The API key's quota is exhausted. It resets at midnight, Pacific time.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Video:
    id: str
    title: str = ""
    channel: str = ""
    language: str | None = None  # the audio language, if the uploader declared it


class DataApiClient:
    def __init__(self, network: NetworkConfig) -> None:
        api_key = os.environ.get("YOUTUBE_API_KEY") or os.environ.get("GoogleAPI")  # noqa: SIM112
        self._api_key = (api_key or "").strip()
        if not self._api_key:
            raise UsageError(
                "The API key is missing. Set YOUTUBE_API_KEY to a key for the YouTube Data API v3."
            )
        self._base_url = (os.environ.get("MIGO_YOUTUBE_API_URL") or BASE_URL).rstrip("/")
        self._network = network

    def list_categories(self, *, region: str, language: str) -> dict[str, str]:
        """Return the titles of the assignable categories in `region`, by id."""
        body = self._get_json("videoCategories", part="snippet", regionCode=region, hl=language)
        return {
            str(item["id"]): item["snippet"]["title"]
            for item in body.get("items", ())
            if item["snippet"].get("assignable")
        }

    def search_videos(
        self, query: Mapping[str, str], page_token: str | None
    ) -> tuple[list[str], str | None]:
        """Return the ids of one page of captioned videos for `query`, and the next page token."""
        fixed_parameters = {"part": "snippet", "type": "video", "videoCaption": "closedCaption"}
        body = self._get_json(
            "search", **{**query, **fixed_parameters}, maxResults=PAGE_SIZE, pageToken=page_token
        )
        video_ids = [item.get("id", {}).get("videoId") for item in body.get("items", ())]
        return list(filter(None, video_ids)), body.get("nextPageToken")

    def list_videos(self, video_ids: Sequence[str]) -> list[Video]:
        """Return the accessible videos of up to `PAGE_SIZE` `video_ids`, in the same order."""
        body = self._get_json("videos", part="contentDetails,snippet", id=",".join(video_ids))
        snippets = {item["id"]: item.get("snippet", {}) for item in body.get("items", ())}
        return [
            Video(
                id=video_id,
                title=snippet.get("title", ""),
                channel=snippet.get("channelTitle", ""),
                language=snippet.get("defaultAudioLanguage"),
            )
            for video_id in video_ids
            if (snippet := snippets.get(video_id)) is not None
        ]

    def _get_json(self, endpoint: str, **parameters: str | int | None) -> dict[str, Any]:
        from requests import JSONDecodeError, RequestException

        from pytest_migo.support.http import create_retrying_session

        try:
            with create_retrying_session(retries=3, max_delay_seconds=60) as session:
                response = session.get(
                    f"{self._base_url}/{endpoint}",
                    params={**parameters, "key": self._api_key},
                    proxies=self._network.proxies,
                    timeout=self._network.timeout_seconds,
                    allow_redirects=False,
                )
            body = response.json()
        except JSONDecodeError:
            body = None
        except RequestException as error:
            # The exception's message contains the URL, which contains the API key.
            raise MigoError(
                f"The YouTube Data API request failed ({type(error).__name__})."
            ) from None
        if response.status_code == 200 and isinstance(body, dict):
            return body
        raise self._create_error(response.status_code, body)

    def _create_error(self, status: int, body: Any) -> MigoError:
        error = body.get("error") if isinstance(body, dict) else None
        error = error if isinstance(error, dict) else {"message": "unexpected response format."}
        reasons = {
            detail.get("reason") for detail in (*error.get("errors", ()), *error.get("details", ()))
        }
        message = Redactor(secrets=[self._api_key]).redact_external(str(error.get("message", "")))
        # A 429 after all retries means that the daily search limit is reached.
        if status == 429 or reasons & _QUOTA_REASONS:
            return QuotaExceededError()
        if reasons & _INVALID_KEY_REASONS:
            return UsageError(f"The YouTube Data API rejected YOUTUBE_API_KEY: {message}")
        error_type = UsageError if status == 400 else MigoError
        return error_type(f"The YouTube Data API returned HTTP {status}: {message}")
