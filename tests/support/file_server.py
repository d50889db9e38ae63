"""A loopback HTTP server for downloads."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class FileServer(ThreadingHTTPServer):
    """Serves `files` on loopback. Other paths and all proxy requests get HTTP 403."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), FileRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requested_paths = []
        self.request_headers = []
        self.withheld_bytes = 0
        self.supports_ranges = False


class FileRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        self.server.request_headers.append(self.headers)
        if (content := self.server.files.get(self.path)) is None:
            self.send_error(403)
            return
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        if self.server.supports_ranges and self.headers["If-Range"] == tag:
            offset = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {offset}-{len(content) - 1}/{len(content)}")
            content = content[offset:]
        else:
            self.send_response(200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) - self.server.withheld_bytes])

    do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def file_server(monkeypatch):
    """A `FileServer` that is also the HTTP proxy, so that no external host can be reached."""
    with FileServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            value = "127.0.0.1" if name == "no_proxy" else server.url
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        yield server
        server.shutdown()
