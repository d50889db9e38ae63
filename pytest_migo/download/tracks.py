"""Selects the original audio track and the subtitle track in its language."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pytest_migo.core.errors import CaseError, UnavailableError
from pytest_migo.core.languages import get_primary_language

MediaFormat = Mapping[str, Any]
SubtitleFile = Mapping[str, Any]

# yt-dlp's `language_preference` is 10 for the original and 5 for the site's default.
_DEFAULT_TRACK_PREFERENCE = 5
_NON_ORIGINAL_PATTERN = re.compile(r"\bdub|descriptive|audio description", re.IGNORECASE)
# Formats with only part of the recording, which yt-dlp lists as a last resort.
_PARTIAL_PATTERN = re.compile(r"damaged|preview", re.IGNORECASE)
_UNDETERMINED_CODES = {"", "und", "unk", "mul", "zxx", "none"}
# YouTube still uses some withdrawn codes.
_CODE_ALIASES = {
    "iw": "he",
    "in": "id",
    "ji": "yi",
    "jw": "jv",
    "nb": "no",
    "fil": "tl",
    "cmn": "zh",
}
_SCRIPT_PATTERN = re.compile(r"-(hans|hant|latn|cyrl|arab|deva)\b")
_SCRIPT_BY_CHINESE_LOCALE = {"zh-cn": "hans", "zh-sg": "hans", "zh-tw": "hant", "zh-hk": "hant"}


class NoSubtitlesError(UnavailableError):
    """No human-made subtitle track is in the requested language."""


def normalize_language(code: str | None) -> str | None:
    """Return the canonical code of a language, or None if `code` is undetermined."""
    from yt_dlp.utils import ISO639Utils

    subtag = get_primary_language(code or "")
    subtag = ISO639Utils.long2short(subtag) or subtag
    return None if subtag in _UNDETERMINED_CODES else _CODE_ALIASES.get(subtag, subtag)


def select_audio_format(formats: Sequence[MediaFormat], preferred_id: str | None) -> MediaFormat:
    """Return the best format of the original track. yt-dlp sorts `formats` from worst to best."""
    audio_formats = [
        media_format for media_format in formats if media_format.get("acodec") != "none"
    ]
    if not audio_formats:
        raise CaseError("The site lists no audio format. Update yt-dlp, and install Deno.")
    max_preference = max(map(_get_language_preference, audio_formats))
    candidates = [
        media_format
        for media_format in audio_formats
        if _get_language_preference(media_format) == max_preference
        and not _NON_ORIGINAL_PATTERN.search(media_format.get("format_note") or "")
    ]
    languages = {
        normalize_language(media_format.get("language")) for media_format in candidates
    } - {None}
    if not candidates or (max_preference < _DEFAULT_TRACK_PREFERENCE and len(languages) > 1):
        raise CaseError("No audio track is marked as the original, and dubs are not supported.")
    candidates = [
        media_format
        for media_format in candidates
        if not _PARTIAL_PATTERN.search(
            f"{media_format.get('format_id')} {media_format.get('format_note')}"
        )
    ]
    if not candidates:
        raise CaseError("The site lists only preview or damaged audio formats.")
    preferred_formats = [
        media_format for media_format in candidates if media_format.get("format_id") == preferred_id
    ]
    return (
        preferred_formats
        or [media_format for media_format in candidates if media_format.get("vcodec") == "none"]
        or candidates
    )[-1]


def select_subtitle_track(
    codes: Collection[str], requested_language: str | None, spoken_codes: Collection[str]
) -> str:
    """Return one of `codes`. `spoken_codes` are the audio languages that the site reports."""
    audio_languages = {language for code in spoken_codes if (language := normalize_language(code))}
    available_languages = {normalize_language(code) for code in codes}
    languages = (
        {normalize_language(requested_language)}
        if requested_language
        else audio_languages or available_languages
    )
    if audio_languages and not audio_languages & languages:
        raise UnavailableError(
            f"The audio is in '{min(audio_languages)}', so '{requested_language}' "
            "subtitles would be a translation. "
            "If that language is incorrect, set the case's `text_file`."
        )
    matches = [
        code
        for code in codes
        if normalize_language(code) in languages
        and len({_get_script(code), _get_script(requested_language)} - {None}) < 2
    ] or [code for code in codes if len(codes) == 1 and normalize_language(code) is None]
    if not matches:
        names = ", ".join(
            f"'{name}'"
            for name in ([requested_language] if requested_language else sorted(audio_languages))
        )
        available_note = f" (only in {', '.join(sorted(codes))})" if codes else ""
        raise NoSubtitlesError(
            f"The video has no human subtitles{names and ' in '}{names}{available_note}."
        )
    if len(set(map(normalize_language, matches))) > 1:
        raise CaseError(
            f"The video has subtitles in {', '.join(sorted(matches))}, and the site does not "
            "report the audio language. Set the case's `language`."
        )
    return min(
        matches,
        key=lambda code: (
            _normalize_tag(code) != _normalize_tag(requested_language),
            len(code),
            code,
        ),
    )


def group_youtube_tracks(
    files_by_key: Mapping[str, Sequence[SubtitleFile]],
) -> dict[str, dict[str, list[SubtitleFile]]]:
    """Group yt-dlp's subtitle files in `files_by_key` by language code, then by track.

    An uploader must name each additional track of a language, such as a commentary, and yt-dlp
    appends an id to its key. Named tracks are omitted if the language has an unnamed one.
    """
    named_tracks: dict[str, dict[str, list[SubtitleFile]]] = {}
    unnamed_tracks: dict[str, dict[str, list[SubtitleFile]]] = {}
    for key, files in files_by_key.items():
        for file in files:
            query = dict(parse_qsl(urlsplit(file.get("url") or "").query))
            code = query.get("lang", key)
            group = unnamed_tracks if key == code and "name" not in query else named_tracks
            label = query.get("name") or file.get("name") or key
            group.setdefault(code, {}).setdefault(label, []).append(file)
    return named_tracks | unnamed_tracks


def _get_language_preference(media_format: MediaFormat) -> float:
    preference: float | None = media_format.get("language_preference")
    return -1 if preference is None else preference


def _normalize_tag(code: str | None) -> str:
    return (code or "").replace("_", "-").lower()


def _get_script(code: str | None) -> str | None:
    match = _SCRIPT_PATTERN.search(_normalize_tag(code))
    return match[1] if match else _SCRIPT_BY_CHINESE_LOCALE.get(_normalize_tag(code))
