"""Downloads from a fake Hugging Face Hub on loopback."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import ANY

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription.backend import Lookup
from pytest_migo.transcription.checkpoints import locate_checkpoint

FILES = {"config.json": b"{}", "model.safetensors": b"weights", "optimizer.pt": b"large"}


class FakeHubHandler(BaseHTTPRequestHandler):
    """Serves the three requests of a download, with the commit and statuses set on the server."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.requests.append(self.path)
        body = json.dumps({"id": "team/asr", "sha": self.server.commit}).encode()
        if "/resolve/" in self.path:
            body = FILES[self.path.rpartition("/")[2]]
        elif "/tree/" in self.path:
            rows = [
                {"type": "file", "path": name, "size": len(data), "oid": self.compute_etag(data)}
                for name, data in FILES.items()
            ]
            body = json.dumps(rows).encode()
        is_unknown_revision = self.path.endswith("/revision/unknown")
        self.send_response(
            404 if is_unknown_revision else next(self.server.statuses, self.server.status)
        )
        self.send_header("X-Error-Code", "RevisionNotFound" if is_unknown_revision else "")
        self.send_header("X-Repo-Commit", self.server.commit)
        self.send_header("ETag", self.compute_etag(body))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def compute_etag(self, data):
        return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        server.commit, server.status, server.requests = "a" * 40, 200, []
        server.statuses = iter(())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()


@pytest.fixture
def locate_target(tmp_path):
    def locate_target(target, *, offline=False, patterns=("*.json", "*.safetensors")):
        lookup = Lookup(
            target=target,
            directory=tmp_path,
            options=None,
            cache=tmp_path / "cache",
            offline=offline,
        )
        return locate_checkpoint(lookup, patterns=patterns)

    return locate_target


@pytest.mark.parametrize("target", ["./ckpt", "runs/ckpt-9", "a/b/c", "my model", "~/no-such-ckpt"])
def test_mistyped_path_is_not_sent_to_hub(locate_target, tmp_path, hub, target):
    (tmp_path / "runs/ckpt").mkdir(parents=True)
    with pytest.raises(UsageError, match="no checkpoint at"):
        locate_target(target)
    assert not hub.requests


def test_only_matching_files_are_downloaded(locate_target, hub):
    located = locate_target("team/asr")
    assert located.identity == {"repository": "team/asr", "commit": hub.commit, "sha256": ANY}
    assert sorted(os.listdir(located.location)) == ["config.json", "model.safetensors"]
    with pytest.raises(UsageError, match=r"no file .* \*\.nemo"):
        locate_target("team/asr", patterns=["*.nemo"])


def test_edited_download_changes_identity(locate_target, hub):
    original = locate_target(f"team/asr@{hub.commit}")
    Path(original.location, "config.json").write_text("[]")
    assert locate_target(f"team/asr@{hub.commit}").identity != original.identity


def test_moved_branch_changes_identity(locate_target, hub):
    original = locate_target("team/asr")
    hub.commit = "b" * 40
    assert locate_target("team/asr").identity != original.identity


@pytest.mark.parametrize(("status", "expected_hint"), [(403, "HF_TOKEN"), (500, "--migo-offline")])
def test_hub_error_does_not_fall_back_to_cached_commit(locate_target, hub, status, expected_hint):
    original = locate_target("team/asr")
    hub.status = status
    with pytest.raises(UsageError, match=f"HTTP {status}.*{expected_hint}"):
        locate_target("team/asr")
    hub.requests.clear()
    assert locate_target("team/asr", offline=True) == original
    assert not hub.requests


def test_hub_error_after_resolving_commit_does_not_return_old_commit(locate_target, hub):
    locate_target("team/asr")
    hub.commit, hub.statuses, hub.status = "b" * 40, iter([200]), 403
    with pytest.raises(UsageError, match="could not be downloaded"):
        locate_target("team/asr")


def test_pinned_commit_is_requested_only_if_files_are_missing(locate_target, hub):
    original = locate_target(f"team/asr@{hub.commit}")
    hub.requests.clear()
    assert locate_target(f"team/asr@{hub.commit}") == original
    assert not hub.requests
    Path(original.location, "config.json").unlink()
    assert Path(locate_target(f"team/asr@{hub.commit}").location, "config.json").exists()


def test_unknown_revision_and_missing_download_raise_usage_errors(locate_target, hub):
    with pytest.raises(UsageError, match="has no revision 'unknown'"):
        locate_target("team/asr@unknown")
    with pytest.raises(UsageError, match="--migo-offline"):
        locate_target("team/asr", offline=True)
