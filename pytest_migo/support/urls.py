"""Parses and formats the URLs of remote cases."""

import re
from urllib.parse import parse_qs, urlsplit

from pytest_migo.core.case import Remote, append_offset
from pytest_migo.core.errors import UsageError
from pytest_migo.support.redaction import redact_url

_VIDEO_ID = re.compile(r"[A-Za-z0-9_-]{11}")
_YOUTUBE_HOST = re.compile(r"(?:.+\.)?youtube(?:-nocookie|kids)?\.com")
_VIDEO_PATH_PREFIXES = {"embed", "e", "live", "shorts", "v", "watch"}
# Path components that have the position and the length of a video id.
_RESERVED_IDS = {"videoseries", "live_stream"}


def parse_youtube_id(text: str) -> str:
    """Return the video id in `text`, which is an id or any form of YouTube URL."""
    text = text.strip()
    if _VIDEO_ID.fullmatch(text):
        return text
    video_id = _extract_video_id(text if "//" in text.partition("?")[0] else f"//{text}")
    if _VIDEO_ID.fullmatch(video_id) and video_id not in _RESERVED_IDS:
        return video_id
    raise UsageError(
        f"'{redact_url(text)[:200]}' is not one YouTube video. Give its id of 11 characters, "
        "such as EM4odIQZVgw, or its URL. For other sites, use `url:`."
    )


def get_public_url(remote: Remote) -> str:
    """Return the URL without secrets, for messages and stored files."""
    if remote.kind == "youtube":
        return f"https://www.youtube.com/watch?v={remote.address}"
    return redact_url(remote.address)


def get_remote_case_id(remote: Remote, offset: float) -> str:
    """Return the default id of a remote case."""
    return append_offset(
        remote.address if remote.kind == "youtube" else get_public_url(remote), offset
    )


def _extract_video_id(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    first_component, second_component, *_ = [*parts.path.strip("/").split("/"), ""]
    if parts.hostname in ("youtu.be", "www.youtu.be"):
        return first_component.partition("&")[0]
    if not _YOUTUBE_HOST.fullmatch(parts.hostname or ""):
        return ""
    query = parse_qs(parts.query) or parse_qs(parts.fragment.lstrip("!/").removeprefix("watch?"))
    if first_component in _VIDEO_PATH_PREFIXES and second_component:
        return second_component.partition("&")[0]
    if first_component == "attribution_link":
        query = parse_qs(query.get("u", [""])[0].partition("?")[2])
    return query.get("v", [""])[0]
