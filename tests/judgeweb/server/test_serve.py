import json
import re
import socket
import stat

import psutil
import pytest
from django.core.management import CommandError

from judgeweb.server import chunked
from judgeweb.server.web import listen
from tests.judgeweb.server.helpers import one_span, worker_answers
from tests.support.server import Api


def test_first_start_prints_a_link_for_the_first_admin(stack):
    link = re.search(r"http\S+/join/\S+", stack.log())[0]
    assert "Create the first admin" in Api(stack.url).get(link).text


def test_health_counts_the_workers(stack):
    assert Api(stack.url).get("/healthz").json() == {"database": True, "workers": len(stack.pids["workers"])}
    assert worker_answers(stack)


def test_only_the_web_server_listens_and_only_on_loopback(stack):
    sockets = [found for pids in stack.pids.values() for pid in pids for found in psutil.Process(pid).net_connections()]
    assert {tuple(found.laddr) for found in sockets if found.status == "LISTEN"} == {("127.0.0.1", stack.port)}


def test_secrets_and_data_are_closed_to_other_users(stack):
    for name in ("secret_key", "postgres", "postgres.log"):
        assert stat.S_IMODE((stack.home / name).stat().st_mode) & 0o077 == 0


def test_second_start_on_the_same_data_says_so_in_one_line(stack):
    [line] = stack.manage("serve", "--port", "0", check=False).stderr.splitlines()
    assert "already running" in line
    assert stack.url in line
    assert stack.healthy()


def test_token_works_beside_the_server_and_chunked_bodies_arrive(stack):
    made = json.loads(stack.manage("token", "--project", "Chunks", "--role", "ingest").stdout)
    body = json.dumps(one_span(1)).encode()
    reply = Api(stack.url, made["api_key"]).post(
        "/v1/traces", data=iter([body[:20], body[20:]]), headers={"Content-Type": "application/json"}
    )
    assert (reply.request.headers["Transfer-Encoding"], reply.status_code) == ("chunked", 200)
    assert stack.python("result = Span.objects.filter(project__name='Chunks').count()") == 1


def test_endless_chunked_body_is_refused(monkeypatch):
    class Endless:
        def read(self, size):
            return bytes(size)

    monkeypatch.setattr(chunked, "MAX_CHUNKED_MEGABYTES", 2)
    statuses = []
    environ = {"HTTP_TRANSFER_ENCODING": "chunked", "wsgi.input": Endless()}
    [body] = chunked.with_content_length(None)(environ, lambda status, headers: statuses.append(status))
    assert (statuses, b"at most 2 MB" in body) == (["413 Content Too Large"], True)


def test_long_filter_fits_in_the_address(stack):
    assert Api(stack.url).get("/healthz", params={"filter": "x" * 60_000}).status_code == 200


def test_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CommandError, match="is in use"):
        listen("127.0.0.1", taken.getsockname()[1])
