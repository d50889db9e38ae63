"""`released/` was written by `migo fetch` of version 0.1, against the fake YouTube server."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from pytest_migo.core.errors import CaseError, UnavailableError
from pytest_migo.core.transcript import Segment
from pytest_migo.download.fetcher import Fetcher
from pytest_migo.download.lock_file import write_lock_file
from pytest_migo.plan.loader import load_plan
from pytest_migo.support.hashing import hash_file

RELEASED_DIRECTORY = Path(__file__).parent / "released"


@pytest.fixture
def plan(tmp_path):
    shutil.copytree(RELEASED_DIRECTORY, tmp_path, dirs_exist_ok=True)
    return load_plan(tmp_path / "plan.yaml")


@pytest.fixture
def fetcher(plan, tmp_path):
    with closing(Fetcher(plan, cache=tmp_path / "cache", offline=True, run_id="new")) as fetcher:
        yield fetcher


def test_released_records_open_offline(plan, fetcher):
    fetcher.check_preconditions()
    available_future, removed_future = map(fetcher.submit_case, plan.cases)
    case = available_future.result(60)
    [entry] = json.loads((RELEASED_DIRECTORY / "plan.lock").read_text())["sources"].values()
    assert hash_file(case.audio) == entry["audio_sha256"]
    assert len(case.reference.segments) == 3
    assert case.reference.segments[-1] == Segment(2.0, 3.5, "Déjà vu.")
    assert case.reference.text.endswith("Déjà vu.")
    assert isinstance(removed_future.exception(60), UnavailableError)


def test_lock_file_recomputed_from_released_records_is_identical(plan, fetcher, tmp_path):
    (tmp_path / "plan.lock").unlink()
    fetcher.submit_case(plan.cases[0]).result(60)
    write_lock_file(plan, fetcher.get_lock_entries())
    assert (tmp_path / "plan.lock").read_text() == (RELEASED_DIRECTORY / "plan.lock").read_text()


def test_released_lock_file_detects_changed_subtitles(plan, fetcher, tmp_path):
    [path] = tmp_path.rglob("subtitles-*.json")
    path.write_text(path.read_text().replace("raining", "snowing"))
    with pytest.raises(CaseError, match=r"subtitles .*plan\.lock"):
        fetcher.submit_case(plan.cases[0]).result(60)
