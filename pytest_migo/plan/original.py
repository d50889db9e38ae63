"""Converts the JSON plans of the original Mi-Go tool."""

from collections.abc import Mapping
from typing import Any

from pytest_migo.core.case import DEFAULT_CATEGORY
from pytest_migo.plan.schema import PlanFile

_YOUTUBE_CATEGORY_NAMES = {
    "1": "Film & Animation",
    "2": "Autos & Vehicles",
    "10": "Music",
    "15": "Pets & Animals",
    "17": "Sports",
    "19": "Travel & Events",
    "20": "Gaming",
    "22": "People & Blogs",
    "23": "Comedy",
    "24": "Entertainment",
    "25": "News & Politics",
    "26": "Howto & Style",
    "27": "Education",
    "28": "Science & Technology",
    "29": "Nonprofits & Activism",
}
_METADATA_KEYS = {"title": "title", "channelTitle": "channel", "publishTime": "published"}


def convert_mi_go_plan(document: Mapping[str, Any]) -> dict[str, Any] | None:
    """Convert `document` to the plan schema. Return None if it is not a Mi-Go plan."""
    items = document.get("items")
    if not isinstance(items, list) or {"cases", "categories"} & document.keys():
        return None
    videos = [item if isinstance(item, Mapping) else {} for item in items]
    if "args" not in document and not any("videoId" in video for video in videos):
        return None
    search = document["args"] if isinstance(document.get("args"), Mapping) else {}
    category_id = str(document.get("videoCategoryId") or search.get("videoCategoryId") or "")
    category = _YOUTUBE_CATEGORY_NAMES.get(category_id, category_id or DEFAULT_CATEGORY)
    # A search can return a video twice. A video without an id is kept, and fails validation.
    videos_by_id = {str(video.get("videoId") or ""): video for video in videos}
    cases = [_convert_video(video_id, video) for video_id, video in videos_by_id.items()]
    return {
        "language": str(search.get("relevanceLanguage") or "en"),
        "categories": {category: {"cases": cases}},
        # Mi-Go has no gates, so users may add keys such as `thresholds` to its plans.
        **{key: value for key, value in document.items() if key in PlanFile.model_fields},
    }


def _convert_video(video_id: str, video: Mapping[str, Any]) -> dict[str, Any]:
    case: dict[str, Any] = {"youtube": video_id}
    values = {name: str(video.get(key) or "").split() for key, name in _METADATA_KEYS.items()}
    if metadata := {name: " ".join(words) for name, words in values.items() if words}:
        case["metadata"] = metadata
    if video.get("skip"):
        case["skip"] = str(video["skip"])
    return case
