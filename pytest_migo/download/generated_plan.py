"""Formats and extends the YAML text of a generated plan.

A comment after each category records its search. New cases are inserted above that comment, so
extending a plan preserves manual edits.
"""

import json
import re
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path

import yaml
from pydantic import TypeAdapter, ValidationError

from pytest_migo.core.errors import UsageError
from pytest_migo.download.data_api import Video
from pytest_migo.download.search import Search

_SEARCH_COMMENT = re.compile(r"^( *)# search: (\{.*\}) *$", re.MULTILINE)
_HEADER_TEMPLATE = """\
# Made by `migo generate`. The `search` comments let `migo generate N --extend PLAN` add videos.
{language}\
# thresholds: {{wer: 25%, unavailable: 10%}}
categories:
"""


def format_empty_plan(searches: Sequence[Search]) -> str:
    language = yaml.safe_dump({"language": searches[0].query["relevanceLanguage"]})
    return _HEADER_TEMPLATE.format(language=language) + "".join(
        f"{_format_search_comment(search, 2)}\n" for search in searches
    )


def parse_searches(text: str, path: Path) -> list[Search]:
    try:
        searches = [
            TypeAdapter(Search).validate_json(match[2]) for match in _SEARCH_COMMENT.finditer(text)
        ]
    except ValidationError:
        searches = []
    if not searches or not all("relevanceLanguage" in search.query for search in searches):
        raise UsageError(
            f"{path}: the `# search:` comments of `migo generate` are missing or invalid, "
            "so this plan cannot be extended."
        )
    return searches


def insert_videos(
    text: str, searches: Sequence[Search], existing_categories: Collection[str]
) -> str:
    """Insert each search's videos into the plan `text`, adding categories that it lacks."""
    search_iterator = iter(searches)

    def format_entries(comment: re.Match[str]) -> str:
        search, indent = next(search_iterator), len(comment[1])
        cases = [_build_case_entry(video) for video in search.videos]
        if not cases:
            return _format_search_comment(search, indent)
        is_new_category = search.category not in existing_categories
        data = {search.category: {"cases": cases}} if is_new_category else cases
        lines = yaml.safe_dump(data, allow_unicode=True, sort_keys=False, width=1000)
        return textwrap.indent(lines, comment[1]) + _format_search_comment(
            search, indent + 2 * is_new_category
        )

    return _SEARCH_COMMENT.sub(format_entries, text)


def _build_case_entry(video: Video) -> dict[str, object]:
    attributes = {"title": video.title, "channel": video.channel}
    metadata = {name: " ".join(text.split()) for name, text in attributes.items() if text}
    return {"youtube": video.id} | ({"metadata": metadata} if metadata else {})


def _format_search_comment(search: Search, indent: int) -> str:
    fields = {name: getattr(search, name) for name in ("category", "query", "seed", "page_token")}
    return f"{' ' * indent}# search: {json.dumps(fields)}"
