"""A project with its people and keys, and quick ways to make spans, judges and results."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from django.test import Client
from rest_framework.test import APIClient

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import ApiKey, Membership, Project, Role, User, digest, new_token

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)

KEYWORD_SOURCE = """\
class Evaluator:
    def evaluate(self, span):
        if "hooli" in span.attributes["output.value"].lower():
            return EvaluationResult(label="flagged", score=0, explanation="Mentions Hooli")
        return EvaluationResult(label="ok", score=1)
"""


@pytest.fixture
def project(db):
    return Project.objects.create(name="Support bot", slug="support-bot")


@pytest.fixture
def other_project(db):
    return Project.objects.create(name="Other", slug="other")


def member(project, role):
    user, _ = User.objects.get_or_create(email=f"{role}@{project.slug}.example.com")
    Membership.objects.get_or_create(project=project, user=user, defaults={"role": role})
    return Actor(project, role, str(user), user)


@pytest.fixture
def admin(project):
    return member(project, Role.ADMIN)


@pytest.fixture
def developer(project):
    return member(project, Role.DEVELOPER)


@pytest.fixture
def viewer(project):
    return member(project, Role.VIEWER)


@pytest.fixture
def outsider(other_project):
    return member(other_project, Role.ADMIN)


def signed_in(actor):
    client = Client()
    client.force_login(actor.user, "django.contrib.auth.backends.ModelBackend")
    return client


class ProjectClient(APIClient):
    """Sends JSON with a key. A path with no leading slash is under /v1/projects/<project>/."""

    default_format = "json"

    def __init__(self, project, role=Role.ADMIN):
        self.token, self.base = new_token(), f"/v1/projects/{project.slug}/"
        ApiKey.objects.create(project=project, name=role, role=role, digest=digest(self.token))
        super().__init__()
        self.credentials(HTTP_AUTHORIZATION=f"Bearer {self.token}")

    def generic(self, method, path, *args, **kwargs):
        return super().generic(method, path if path.startswith("/") else self.base + path, *args, **kwargs)


@pytest.fixture
def api(project):
    return ProjectClient(project)


@pytest.fixture
def make_spans(project):
    """make_spans("an output", {"output.value": …, "name": …, "trace_id": …}) ingests spans and returns their rows.

    Each is an LLM span in a trace of its own, a second after the one before, unless it says otherwise.
    """
    from evaluations.traces.ingest import ingest
    from evaluations.traces.models import Span
    from evaluations.traces.records import from_attributes

    seconds = count()

    def record(span):
        attributes = {"output.value": span} if isinstance(span, str) else dict(span)
        own = ("name", "trace_id", "span_id", "parent_id", "start_time", "end_time", "status", "resource")
        fields = {"name": "answer", "start_time": NOON + timedelta(seconds=next(seconds))}
        fields |= {key: attributes.pop(key) for key in own if key in attributes}
        fields.setdefault("end_time", fields["start_time"] + timedelta(milliseconds=500))
        return from_attributes({"openinference.span.kind": "LLM"} | attributes, **fields)

    def make(*spans, project=project, live=True):
        records = [record(span) for span in spans]
        ingest(project=project, records=records, live=live)
        rows = {(row.trace_id, row.span_id): row for row in Span.objects.filter(project=project)}
        return [rows[record.trace_id, record.span_id] for record in records]

    return make


@pytest.fixture
def make_judge(admin):
    """Creates a judge and returns its version 0.0. It flags "Hooli": by template, or by code if given a `source`."""
    from judges.runtime import code
    from judges.runtime.types import Output
    from judges.services.drafts import new_draft
    from judges.services.versions import create_judge

    def make(name="no-competitors", *, actor=admin, keywords=("Hooli",), source=None, **fields):
        defaults = {
            "judge_type": "custom" if source else "deterministic",
            "score_type": "categorical",
            "config": code.from_source(source) if source else keyword_config(keywords),
            "outputs": [Output("flagged", False), Output("ok", True)],
        }
        return create_judge(actor=actor, draft=new_draft(project=actor.project, name=name, **defaults | fields))

    return make


@pytest.fixture
def make_version(admin):
    """Saves the next version after `before`, with other keywords, source or settings."""
    from judges.runtime import code
    from judges.services.drafts import draft_from
    from judges.services.versions import save_version

    def make(before, *, actor=admin, keywords=None, source=None, promote=False, **changes):
        if keywords or source:
            changes["config"] = code.from_source(source) if source else keyword_config(keywords)
        return save_version(actor=actor, draft=draft_from(before, **changes), promote=promote)

    return make


def keyword_config(keywords):
    return {"expression": {"check": "contains_any", "field": "output", "keywords": list(keywords)}}


def webhook_group(secret, url="https://example.com"):
    action = {"id": "a", "enabled": True, "type": "webhook", "config": {"url": url, "secret": secret}}
    group = {"id": "g", "name": "", "enabled": True, "environment_names": [], "when": {"kind": "any"}}
    return [group | {"frequency": {"count": 1, "window_seconds": 1}, "cooldown_seconds": 0, "actions": [action]}]


def work_off_runs():
    """Does here what a worker would do for the active runs."""
    from evaluations.runs import services, tasks

    services.plan_waiting_runs()
    while tasks.step(False) or tasks.step(True):
        pass


@pytest.fixture
def run_all(admin):
    """Runs a version over history, to the end, and returns the run."""
    from evaluations.runs.services import start_run

    def run(version, **choice):
        started = start_run(actor=admin, version=version, **choice)
        work_off_runs()
        started.refresh_from_db()
        return started

    return run
