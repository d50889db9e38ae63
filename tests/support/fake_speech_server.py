"""A loopback server that fakes OpenAI's transcription endpoint."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def run_speech_server(respond):
    """`respond(request)` returns a body, or a tuple of status, headers and body."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            size = int(self.headers["Content-Length"])
            header = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            form = email.message_from_bytes(
                header + self.rfile.read(size), policy=email.policy.HTTP
            )
            fields = {
                part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
                for part in form.iter_parts()
            }
            request = SimpleNamespace(path=self.path, headers=self.headers, size=size)
            request.audio = fields.pop("file")
            request.fields = {name: value.decode() for name, value in fields.items()}
            requests.append(request)
            response = respond(request)
            status, headers, body = response if isinstance(response, tuple) else (200, {}, response)
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
            with suppress(OSError):
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield SimpleNamespace(
                url=f"http://127.0.0.1:{server.server_port}/v1", requests=requests
            )
        finally:
            server.shutdown()
