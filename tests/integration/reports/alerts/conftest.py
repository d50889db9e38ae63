import json
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class WebhookHandler(BaseHTTPRequestHandler):
    """Responds with each of `server.responses` in order, and then with status 200."""

    def handle(self):
        # A client that expects TLS resets the connection, and a traceback would print the host.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        server = self.server
        server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        response = server.responses.pop(0) if server.responses else 200
        if response == "slow":
            response = 200
            server.shutdown_event.wait(4.5)  # Apprise's default read timeout is 4 seconds.
        if response == "trickle":
            with suppress(OSError):
                while not server.shutdown_event.wait(0.05):
                    self.wfile.write(b"H")
        elif response != "disconnect":
            self.send_response(response)
            self.send_header("Location", self.path)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"ok")

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class SmtpHandler(socketserver.StreamRequestHandler):
    """The subset of SMTP that accepting one message requires."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 send data\r\n")
                self.server.received.append(b"".join(iter(self.rfile.readline, b".\r\n")))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def run_server(server):
    server.received, server.responses, server.shutdown_event = [], [], threading.Event()
    server.host = f"127.0.0.1:{server.server_address[1]}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown_event.set()
        server.shutdown()


@pytest.fixture
def webhook_server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with run_server(ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler)) as server:
        server.url = f"http://{server.host}/hooks/s3cret-token"
        monkeypatch.setenv("HOOK", server.url)
        yield server


@pytest.fixture
def smtp_server():
    with run_server(socketserver.TCPServer(("127.0.0.1", 0), SmtpHandler)) as server:
        yield server
