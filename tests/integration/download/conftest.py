import uuid
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from pytest_migo.cli import main
from pytest_migo.download.fetcher import Fetcher
from pytest_migo.plan.loader import load_plan
from pytest_migo.support.retry import RetryPolicy
from tests.support import loopback
from tests.support.fake_youtube import API_KEY, FakeYouTubeServer


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    blocked_hosts = loopback.block_external_network(monkeypatch)
    monkeypatch.chdir(tmp_path)
    yield
    assert not blocked_hosts


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("yt_dlp", reason="needs the youtube extra")
    fake_server = FakeYouTubeServer()
    loopback.redirect_youtube(monkeypatch, fake_server.url)
    monkeypatch.setattr(RetryPolicy, "get_delay", lambda self, retry_index: 0)
    monkeypatch.setenv("MIGO_YOUTUBE_API_URL", f"{fake_server.url}/v3")
    monkeypatch.setenv("YOUTUBE_API_KEY", API_KEY)
    yield fake_server
    fake_server.stop()


@pytest.fixture
def write_plan():
    """Return a function that writes plan.yaml. A string case is a YouTube video id."""

    def write_plan_file(*cases, **settings):
        cases = [{"youtube": case} if isinstance(case, str) else case for case in cases]
        path = Path("plan.yaml")
        path.write_text(yaml.safe_dump({"cases": cases, **settings}))
        return path

    return write_plan_file


@pytest.fixture
def fetch_plan():
    """Return a function that fetches a plan, and returns the resolved case or error per case."""

    def fetch_cases(path, *, offline=False, run_id=None, **options):
        plan, run_id = load_plan(path), run_id or uuid.uuid4().hex
        cache = Path(".migo/cache")
        fetcher = Fetcher(plan, cache=cache, offline=offline, run_id=run_id, **options)
        with closing(fetcher):
            fetcher.check_preconditions()
            futures = [fetcher.submit_case(case) for case in plan.cases]
            return [future.exception(120) or future.result() for future in futures]

    return fetch_cases


@pytest.fixture
def run_migo():
    return lambda *arguments: CliRunner().invoke(
        main, list(map(str, arguments)), catch_exceptions=False
    )
