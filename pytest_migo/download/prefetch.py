"""Downloads a plan's remote cases into the cache, and writes its lock file."""

import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from pytest_migo.core.case import Remote
from pytest_migo.core.errors import CaseError, UnavailableError
from pytest_migo.download.fetcher import Fetcher
from pytest_migo.download.lock_file import get_lock_file_path, read_lock_file, write_lock_file
from pytest_migo.plan.plan import Plan


@dataclass(frozen=True, slots=True)
class PrefetchSummary:
    fetched_sources: set[Remote] = field(default_factory=set)
    unavailable_sources: set[Remote] = field(default_factory=set)
    failed_sources: set[Remote] = field(default_factory=set)


def prefetch_plan(
    plan: Plan, *, cache: Path, update: bool, log: Callable[[str], None]
) -> PrefetchSummary:
    """Download the sources of `plan`. Without `update`, a lock file mismatch is a failure."""
    summary, logged_lines = PrefetchSummary(), set()
    fetcher = Fetcher(plan, cache=cache, offline=False, run_id=uuid.uuid4().hex, refresh=update)
    with closing(fetcher):
        fetcher.check_preconditions()
        futures = [
            (case.remote, fetcher.submit_case(case))
            for case in plan.cases
            if case.remote and not case.skip
        ]
        for remote, future in futures:
            try:
                future.result()
                summary.fetched_sources.add(remote)
            except CaseError as error:
                is_unavailable = isinstance(error, UnavailableError)
                (summary.unavailable_sources if is_unavailable else summary.failed_sources).add(
                    remote
                )
                if (
                    line := f"{'unavailable' if is_unavailable else 'failed'}: {error}"
                ) not in logged_lines:
                    logged_lines.add(line)
                    log(line)
    if (entries := fetcher.get_lock_entries()) and (entries != read_lock_file(plan)):
        write_lock_file(plan, entries)
        log(f"Wrote {get_lock_file_path(plan)}. Commit it with the plan.")
    return summary
