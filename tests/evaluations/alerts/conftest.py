import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append(Received(self.path, dict(self.headers), body))
        status, headers, text = self.server.replies.pop(0) if self.server.replies else (200, {}, b"ok")
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver(settings):
    """A webhook receiver on loopback, which the operator has allowed. It answers with `replies`, then with 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        settings.ALLOWED_PRIVATE_HOSTS = ["127.0.0.1"]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
