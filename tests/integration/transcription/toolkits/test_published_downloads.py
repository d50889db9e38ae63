import gzip
import io
import random
import zipfile

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.support.retry import RetryPolicy
from pytest_migo.transcription.backend import Lookup
from pytest_migo.transcription.published import fetch_checkpoint
from tests.support.fake_youtube import FakeYouTubeServer

TRUNCATED_GZIP = gzip.compress(bytes(range(256)))[:100]


@pytest.fixture
def archive(file_server):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as zip_file:
        zip_file.writestr("meta.yaml", "files: {}")
    file_server.files["/model.zip?download=1"] = content.getvalue()
    return content.getvalue()


@pytest.fixture
def fetch_path(file_server, tmp_path):
    def fetch_path(path="/model.zip?download=1", offline=False):
        lookup = Lookup(
            target="m", directory=tmp_path, options=None, cache=tmp_path, offline=offline
        )
        return fetch_checkpoint(file_server.url + path, lookup, RetryPolicy(delays_seconds=(0, 0)))

    return fetch_path


def test_checkpoint_is_downloaded_once_and_available_offline(fetch_path, file_server, archive):
    with pytest.raises(UsageError, match="has not been downloaded"):
        fetch_path(offline=True)
    assert fetch_path().read_bytes() == archive
    assert fetch_path() == fetch_path(offline=True)
    assert len(file_server.requested_paths) == 1


def test_truncated_download_is_retried_and_not_cached(fetch_path, file_server, archive):
    file_server.withheld_bytes = 1
    with pytest.raises(UsageError, match="the connection failed"):
        fetch_path()
    assert len(file_server.requested_paths) == 3
    file_server.withheld_bytes = 0
    assert fetch_path().read_bytes() == archive


def test_permanent_status_is_reported_without_retry(fetch_path, file_server):
    with pytest.raises(UsageError, match="HTTP 403"):
        fetch_path()
    assert len(file_server.requested_paths) == 1


@pytest.mark.parametrize(
    "body",
    [b"<html>Please log in</html>", b"", TRUNCATED_GZIP],
    ids=["login", "empty", "truncated"],
)
def test_non_archive_response_is_not_cached(fetch_path, file_server, body):
    file_server.files["/model.nemo"] = body
    with pytest.raises(UsageError, match="not a checkpoint"):
        fetch_path("/model.nemo")
    with pytest.raises(UsageError, match="has not been downloaded"):
        fetch_path("/model.nemo", offline=True)


def test_proxy_password_is_not_reported(file_server, tmp_path, monkeypatch):
    for name in ("https_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, file_server.url.replace("//", "//user:hunter2@"))
    lookup = Lookup(target="m", directory=tmp_path, options=None, cache=tmp_path, offline=False)
    with pytest.raises(UsageError, match="ProxyError") as raised:
        fetch_checkpoint("https://models.invalid/model.zip", lookup)
    assert "hunter2" not in str(raised.value)


def test_transient_status_is_retried(archive, tmp_path):
    server = FakeYouTubeServer()
    server.files["/model.zip"] = ("audio/binary", archive)  # The fake sends audio types as bytes.
    server.error_statuses["/model.zip"] = [503, 429]
    lookup = Lookup(target="m", directory=tmp_path, options=None, cache=tmp_path, offline=False)
    try:
        path = fetch_checkpoint(f"{server.url}/model.zip", lookup, RetryPolicy((0, 0)))
    finally:
        server.stop()
    assert (path.read_bytes(), len(server.requests)) == (archive, 3)


@pytest.mark.parametrize("supports_ranges", [True, False])
@pytest.mark.parametrize("is_replaced", [True, False])
def test_later_run_resumes_download_of_same_file(
    fetch_path, file_server, supports_ranges, is_replaced
):
    def publish_archive(seed):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as zip_file:
            zip_file.writestr("weights", random.Random(seed).randbytes(500_000))
        file_server.files["/large.zip"] = content.getvalue()

    publish_archive(0)
    file_server.supports_ranges, file_server.withheld_bytes = supports_ranges, 1000
    with pytest.raises(UsageError, match="the connection failed"):
        fetch_path("/large.zip")
    file_server.withheld_bytes = 0
    if is_replaced:
        publish_archive(1)
    assert fetch_path("/large.zip").read_bytes() == file_server.files["/large.zip"]
    headers = file_server.request_headers[-1]
    assert int(headers["Range"].strip("bytes=-")) > 400_000
    assert headers["User-Agent"].startswith("pytest-migo/")
