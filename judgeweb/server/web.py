"""The web server: gunicorn, on a socket that the supervisor keeps open across restarts."""

import errno
import socket
from typing import Any
from wsgiref.types import WSGIApplication

from django.core.management import CommandError
from gunicorn.app.base import BaseApplication
from gunicorn.http import message

from judgeweb.server.processes import die_with

# A filter travels in the address. Gunicorn otherwise allows either 8 kB or any length at all.
MAX_REQUEST_LINE = message.MAX_REQUEST_LINE = 128 * 1024
DRAINED_BYTES = 60_000


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is in use. Choose another with --port.") from error
        raise CommandError(f"Cannot listen on {host}, port {port}: {error}") from error


def _spread_senders(worker: Any, request: Any) -> None:
    """Two exporters kept alive on one process would share one core, so one that finds it busy is made to reconnect."""
    busy = worker.nr_conns - len(worker.keepalived_conns) - len(worker.pending_conns)
    if busy > 1 and request.path.endswith("/v1/traces"):
        request.force_close()


def _announcing_closes(application: WSGIApplication) -> WSGIApplication:
    """Gunicorn hangs up on a large unread body, after it has promised keep-alive. The next request would be lost."""

    def answer(environ: dict[str, Any], start_response: Any) -> Any:
        def start(status: str, *rest: Any) -> Any:
            if status >= "400":
                start_response.__self__.force_close()
            return start_response(status, *rest)

        large = int(environ.get("CONTENT_LENGTH") or 0) > DRAINED_BYTES or "HTTP_TRANSFER_ENCODING" in environ
        return application(environ, start if large else start_response)

    return answer


class WebServer(BaseApplication):
    def __init__(self, application: WSGIApplication, listener: socket.socket, processes: int) -> None:
        self.application = application
        self.options = {
            "bind": f"fd://{listener.fileno()}",
            "workers": processes,
            "worker_class": "gthread",
            "threads": 16,
            # Longer than a proxy's idle limit, so that it never sends a request into a connection being closed.
            "keepalive": 75,
            "graceful_timeout": 5,
            "limit_request_line": MAX_REQUEST_LINE,
            # The address comes back as the Referer.
            "limit_request_field_size": 16 * 1024,
            "loglevel": "warning",
            "control_socket_disable": True,
            "post_fork": lambda arbiter, worker: die_with(arbiter.pid),
            "pre_request": _spread_senders,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        return _announcing_closes(self.application)
