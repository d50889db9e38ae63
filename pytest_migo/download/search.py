"""Samples videos with human-made subtitles from YouTube search results."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_migo.core.case import DEFAULT_CATEGORY, Remote
from pytest_migo.core.errors import CaseError, TransientError, UsageError, format_suggestion
from pytest_migo.download.data_api import PAGE_SIZE, DataApiClient, QuotaExceededError, Video
from pytest_migo.download.downloader import Downloader
from pytest_migo.download.errors import BlockedError
from pytest_migo.download.subtitles import fetch_human_subtitles
from pytest_migo.download.tracks import normalize_language
from pytest_migo.support.retry import CircuitBreaker

# Results are ranked by relevance, so the sample is drawn from a larger candidate set.
_CANDIDATES_PER_VIDEO = 5
# The API can return page tokens beyond the last result.
_MAX_PAGES_WITHOUT_NEW_IDS = 5
_MAX_CONSECUTIVE_FAILURES = 5


@dataclass(slots=True, kw_only=True)
class Search:
    """The query and the progress of one category's search."""

    category: str
    query: dict[str, str]
    seed: int
    page_token: str | None = None  # the page at which to resume
    videos: list[Video] = field(default_factory=list)


def create_searches(
    api: DataApiClient, categories: Sequence[str], query: Mapping[str, str], seed: int
) -> list[Search]:
    """Return one search per category. `categories` are ids, names or `all`."""
    if not categories:
        return [Search(category=DEFAULT_CATEGORY, query=dict(query), seed=seed)]
    titles = api.list_categories(region=query["regionCode"], language=query["relevanceLanguage"])
    ids = {title.lower(): category_id for category_id, title in titles.items()}
    selected_ids: list[str] = []
    for name in (part.strip().lower() for value in categories for part in value.split(",")):
        if name != "all" and name not in titles and name not in ids:
            choices = ", ".join(f"{category_id} {title}" for category_id, title in titles.items())
            hint = f"Choose from: {choices}." if name.isdigit() else format_suggestion(name, ids)
            raise UsageError(f"'{name}' is not a category in {query['regionCode']}. {hint}")
        selected_ids += titles if name == "all" else [ids.get(name, name)]
    return [
        Search(
            category=titles[category_id],
            query={"q": titles[category_id], **query, "videoCategoryId": category_id},
            seed=seed,
        )
        for category_id in dict.fromkeys(selected_ids)
    ]


class VideoSampler:
    """Appends distinct videos to a `Search` in place, so partial results survive an error."""

    def __init__(
        self,
        api: DataApiClient,
        downloader: Downloader,
        existing_ids: Iterable[str],
        log: Callable[[str], None],
    ) -> None:
        self._api = api
        self._downloader = downloader
        self._seen_ids = set(existing_ids)
        self._log = log
        self._breaker = CircuitBreaker(_MAX_CONSECUTIVE_FAILURES)

    def populate_search(self, search: Search, count: int) -> None:
        """Add videos until `search` has `count` of them, or the results are exhausted."""
        rng = random.Random(f"{search.seed} {search.category}")
        seen_tokens = {search.page_token}
        has_next_page = True
        while has_next_page and len(search.videos) < count:
            candidate_ids: list[str] = []
            token, stale_page_count, quota_error = search.page_token, 0, None
            while has_next_page and len(candidate_ids) < _CANDIDATES_PER_VIDEO * (
                count - len(search.videos)
            ):
                try:
                    ids, token = self._api.search_videos(search.query, token)
                except QuotaExceededError as error:
                    quota_error = error
                    break
                excluded_ids = self._seen_ids.union(candidate_ids)
                new_ids = [
                    video_id for video_id in dict.fromkeys(ids) if video_id not in excluded_ids
                ]
                candidate_ids += new_ids
                stale_page_count = 0 if new_ids else stale_page_count + 1
                has_next_page = (
                    bool(token)
                    and token not in seen_tokens
                    and stale_page_count < _MAX_PAGES_WITHOUT_NEW_IDS
                )
                seen_tokens.add(token)
            rng.shuffle(candidate_ids)
            self._select_videos(search, candidate_ids, count)
            # After the last page, only unselected videos remain, so `--extend` restarts at page 1.
            search.page_token = token if has_next_page else None
            if quota_error and len(search.videos) < count:
                raise quota_error

    def _select_videos(self, search: Search, candidate_ids: list[str], count: int) -> None:
        language = search.query["relevanceLanguage"]
        for start in range(0, len(candidate_ids), PAGE_SIZE):
            for video in self._fetch_metadata(candidate_ids[start : start + PAGE_SIZE]):
                self._seen_ids.add(video.id)
                if self._is_usable(video, language):
                    search.videos.append(video)
                    self._log(f"{search.category}: selected {video.id}")
                if len(search.videos) == count:
                    return

    def _fetch_metadata(self, ids: list[str]) -> list[Video]:
        try:
            return self._api.list_videos(ids)
        except QuotaExceededError:  # Checking subtitles uses no quota.
            return [Video(id=video_id) for video_id in ids]

    def _is_usable(self, video: Video, language: str) -> bool:
        if normalize_language(video.language) not in (None, normalize_language(language)):
            return False
        try:
            with TemporaryDirectory() as temporary_directory:
                subtitles = self._downloader.read_page(
                    Remote("youtube", video.id),
                    lambda page: fetch_human_subtitles(page, language, None),
                    temporary_directory=Path(temporary_directory),
                )
        except CaseError as error:
            if isinstance(error, TransientError):
                self._breaker.record_failure(error)
            else:
                self._breaker.record_success()
            if isinstance(error, BlockedError) or self._breaker.is_open:
                raise
            self._log(f"Skipped {error}")
            return False
        self._breaker.record_success()
        return bool(subtitles.reference.text)
