"""A worker's live scoring and deliveries, done in the test's own process, and a webhook receiver."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from django.db.models import F

from evaluations.alerts import tasks as alert_tasks
from evaluations.alerts.models import Delivery, Firing, Hit
from evaluations.live import arrivals, jobs, tasks
from evaluations.live.models import Job, Stall, Wait
from evaluations.traces.models import Arrival, Session, Span, Trace
from judges.models import Judge

CLOCKS = {
    Arrival: ["created_at"],
    Span: ["changed_at"],
    Trace: ["changed_at"],
    Session: ["changed_at"],
    Judge: ["promoted_at"],
    Wait: ["ready_at", "due_at", "created_at"],
    Job: ["ready_at", "due_at"],
    Stall: ["since", "retry_at"],
    Hit: ["at", "expires_at"],
    Firing: ["created_at"],
    Delivery: ["due_at"],
}


def pass_time(**span):
    """Makes everything that has been stored this much older."""
    for model, fields in CLOCKS.items():
        model.objects.update(**{field: F(field) - timedelta(**span) for field in fields})


def work_off(**after):
    """Does all the live work and deliveries that are due, perhaps `after` some time."""
    if after:
        pass_time(**after)
    for _ in range(200):
        due = tasks.due()
        for project, version, urgent, _uid in due:
            arrivals.step(project) if version is None else jobs.step(project, version, urgent)
        if not alert_tasks.step() and not due:
            return
    raise AssertionError(f"The work never ends: {due}")


def labels(version):
    """The version's labels, or else statuses, in the order that their units started."""
    return [label or status for label, status in version.results.order_by("unit_time").values_list("label", "status")]


def action_group(*actions, when=None, count=1, window=300, cooldown=0, **changes):
    """Each action is (type, config). By default the group fires on the label "flagged"."""
    return {
        "id": "group",
        "name": "Competitors",
        "enabled": True,
        "environment_names": [],
        "when": when or {"kind": "categorical", "values": ["flagged"]},
        "frequency": {"count": count, "window_seconds": window},
        "cooldown_seconds": cooldown,
        "actions": [
            {"id": f"action-{number}", "enabled": True, "type": kind, "config": config}
            for number, (kind, config) in enumerate(actions)
        ],
    } | changes


@pytest.fixture
def make_live(make_judge):
    """A continuous judge, in production."""
    return lambda name="no-competitors", **fields: make_judge(name, **{"cadence": "continuous"} | fields)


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
