"""Creates or extends a plan from YouTube searches."""

import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from pytest_migo.core.case import Case
from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.download.data_api import DataApiClient
from pytest_migo.download.downloader import Downloader
from pytest_migo.download.generated_plan import format_empty_plan, insert_videos, parse_searches
from pytest_migo.download.network import NetworkConfig, require_youtube_extra
from pytest_migo.download.search import Search, VideoSampler, create_searches
from pytest_migo.plan.loader import load_plan
from pytest_migo.plan.plan import Download
from pytest_migo.readers.text_files import read_text
from pytest_migo.support.filesystem import replace_atomically, write_atomically

_FEATURE = "`migo generate`"
_NO_MORE_RESULTS = "The search has no more videos with human subtitles."


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanGenerator:
    count: int  # videos per category
    download: Download
    log: Callable[[str], None]

    def create_plan(
        self,
        output: Path,
        categories: Sequence[str],
        query: Mapping[str, str],
        *,
        seed: int,
        page_token: str | None,
    ) -> Path:
        """Write a plan to `output`, which is a directory unless it has a YAML extension."""
        is_file_path = output.suffix in (".yaml", ".yml")
        if is_file_path and output.exists():
            raise UsageError(
                f"The plan {output} exists. "
                "Extend it with --extend, or specify another output path."
            )
        require_youtube_extra(_FEATURE)
        network = NetworkConfig.from_settings(self.download, Path())
        api = DataApiClient(network)
        searches = create_searches(api, categories, query, seed)
        if page_token and len(searches) > 1:
            raise UsageError(
                "--pageToken applies to one search. Specify a single category, or use --extend."
            )
        searches[0].page_token = page_token
        path = output if is_file_path else _find_unused_path(output, searches)
        # Check write access before any search quota is used.
        write_atomically(path, "")
        path.unlink()
        sampler = VideoSampler(api, Downloader(network, Event()), (), self.log)
        self._populate_plan(path, format_empty_plan(searches), searches, sampler, ())
        return path

    def extend_plan(self, path: Path) -> Path:
        """Resume the searches of the plan at `path` until each category has `count` videos."""
        text = read_text(path, file_kind="plan", max_size_mb=100)
        searches, plan = parse_searches(text, path), load_plan(path)
        has_overrides = self.download != Download()
        download, directory = (
            (self.download, Path()) if has_overrides else (plan.download, path.parent)
        )
        cases = [case for case in plan.cases if case.remote and not case.condition]
        existing_ids = [case.remote.address for case in cases if case.remote]
        require_youtube_extra(_FEATURE)
        network = NetworkConfig.from_settings(download, directory)
        api = DataApiClient(network)
        sampler = VideoSampler(api, Downloader(network, Event()), existing_ids, self.log)
        self._populate_plan(path, text, searches, sampler, cases)
        return path

    def _populate_plan(
        self,
        path: Path,
        text: str,
        searches: list[Search],
        sampler: VideoSampler,
        existing_cases: Sequence[Case],
    ) -> None:
        video_counts = Counter(case.category for case in existing_cases if not case.skip)
        search_error: MigoError | None = None
        try:
            for search in searches:
                sampler.populate_search(search, self.count - video_counts[search.category])
        except MigoError as error:
            search_error = error
        finally:
            # Partial results are also saved on KeyboardInterrupt.
            if added_count := sum(len(search.videos) for search in searches):
                _save_plan(
                    path, insert_videos(text, searches, {case.category for case in existing_cases})
                )
        video_counts.update({search.category: len(search.videos) for search in searches})
        incomplete_categories = [
            search.category for search in searches if video_counts[search.category] < self.count
        ]
        if not incomplete_categories:
            return
        if not added_count:
            raise search_error or MigoError(_NO_MORE_RESULTS)
        counts = ", ".join(f"{name} has {video_counts[name]}" for name in incomplete_categories)
        hint = f"Resume with: migo generate {self.count} --extend {path}"
        raise MigoError(
            f"{search_error or _NO_MORE_RESULTS} "
            f"Saved the partial results to {path}. Of {self.count} videos, {counts}. "
            f"{hint if search_error else 'Broaden the search with -q, -d any or -lc any.'}"
        )


def _save_plan(path: Path, text: str) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")
        try:
            load_plan(temporary_path)
        except UsageError:
            raise UsageError(
                f"{path}: cannot insert cases above the `# search:` comments, so it is unchanged. "
                "Each comment must name its category and follow that category's last case."
            ) from None


def _find_unused_path(directory: Path, searches: Sequence[Search]) -> Path:
    category = searches[0].category if len(searches) == 1 else ""
    words = re.findall(
        r"\w+", f"youtube {category} {searches[0].query['relevanceLanguage']}".lower()
    )
    stem = "-".join([*words, time.strftime("%Y%m%d-%H%M%S")])
    path, suffix = directory / f"{stem}.yaml", 1
    while path.exists():
        suffix += 1
        path = directory / f"{stem}-{suffix}.yaml"
    return path
