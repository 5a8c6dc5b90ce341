"""Every route, tried by everyone. access_rules.txt says who may use each."""

import re
from pathlib import Path

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.fixtures import ProjectClient, member, signed_in
from tests.system.world import BAD, MARK, routes, undone

PAGES, API = "/p/<project>/", "/v1/projects/<project>/"
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
ROLES = ("ingest", "viewer", "developer", "admin")
OPENS = {
    "key": set(ROLES),
    "ingest": {"ingest", "developer", "admin"},
    "viewer": {"viewer", "developer", "admin"},
    "developer": {"developer", "admin"},
    "admin": {"admin"},
    "operator": set(),
}
WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) (?!"django_session"|OF|SKIP|NOWAIT)')


def read_rules():
    lines = Path(__file__).with_name("access_rules.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return {route: dict(part.split("=") for part in rule) if "=" in rule[0] else rule[0] for route, *rule in rows}


RULES = read_rules()
OF_PAGES = {route: rule for route, rule in RULES.items() if route.startswith(PAGES)}
OF_API = {route: rule for route, rule in RULES.items() if isinstance(rule, dict)}


class Walk:
    """Collects every reply that breaks a rule, so that one run shows them all."""

    def __init__(self, world):
        self.world, self.wrong = world, []
        ids = world.ids
        # Whatever field a route reads, it finds one of the project's things there.
        self.query = f"?unit={ids['unit_id']}"
        self.body = {"name": "Taken", "days": 1, "role": "admin", "daily_cap": 1, "label": BAD, "tags": ["taken"]}
        self.body |= {"judge_id": str(ids["judge_id"]), "judge": str(ids["judge_id"]), "unit": ids["unit_id"]}
        self.body |= {"dataset": str(ids["dataset_id"]), "trace_ids": [ids["trace_id"]], "group": "group"}

    def send(self, who, client, method, route, **changes):
        address = self.world.address(route, **changes) + self.query
        with CaptureQueriesContext(connection) as queries:
            connection.queries_log.clear()
            queries.initial_queries = 0
            reply = undone(getattr(client, method.lower()), address, **{} if method == "GET" else {"data": self.body})
        reply.wrote = any(WRITE.search(query["sql"]) for query in queries)
        reply.to_sign_in = reply.get("Location", "").startswith("/sign-in/")
        self.last = f"{who}: {method} {route} gave {reply.status_code}"
        return reply

    def expect(self, holds, why):
        if not holds:
            self.wrong.append(f"{self.last}, {why}")

    def refused(self, reply, *statuses):
        self.expect(reply.status_code in statuses, f"not {statuses}")
        self.expect(reply.status_code != 302 or reply.to_sign_in, "and not to the sign-in page")
        self.expect(not reply.wrote, "and wrote")

    def kept_out(self, reply, *statuses):
        self.refused(reply, *statuses)
        self.expect(MARK not in reply.shown, "and showed the project's text")

    def let_in(self, reply, method):
        self.expect(reply.status_code not in (401, 403) and not reply.to_sign_in, "though it is allowed")
        self.expect(reply.status_code < 500, "which is an error")
        self.expect(reply.status_code != 404 or method != "GET", "so the walk has no such thing to try it on")


@pytest.fixture
def walk(world):
    walk = Walk(world)
    yield walk
    assert not walk.wrong, "\n".join(walk.wrong)


def test_every_route_has_a_stated_rule():
    assert set(routes()) == set(RULES)
    for route, rule in RULES.items():
        if route.startswith(PAGES):
            assert rule in ("viewer", "developer", "admin", "operator"), route
        elif route.startswith(API) or isinstance(rule, dict):
            assert set(rule) <= set(METHODS) and set(rule.values()) <= set(OPENS), route
        else:
            assert rule in ("anyone", "signed-in", "link"), route


def test_pages_open_to_members_with_the_role(walk, project, outsider):
    members = {role: signed_in(member(project, role)) for role in ROLES[1:]}
    strangers = {"stranger": Client(), "ingest key": ProjectClient(project, "ingest")}
    elsewhere = signed_in(outsider)
    for route, rule in OF_PAGES.items():
        for method in ("GET", "POST"):
            for who, client in strangers.items():
                walk.kept_out(walk.send(who, client, method, route), 302)
            walk.kept_out(walk.send("outsider", elsewhere, method, route), 404)
            for role, client in members.items():
                reply = walk.send(role, client, method, route)
                if role not in OPENS[rule]:
                    walk.refused(reply, 403, *([405] if rule == "operator" else []))
                elif method == "GET" or role == "admin":
                    walk.let_in(reply, method)
                if method == "GET" or role == "viewer":
                    walk.expect(not reply.wrote, "and wrote")


def test_api_opens_to_the_projects_keys_with_the_role(walk, project, admin, other_project):
    keys = {role: ProjectClient(project, role) for role in ROLES}
    revoked, foreign, browser = ProjectClient(project), ProjectClient(other_project), signed_in(admin)
    project.keys.filter(pk=project.keys.latest("pk").pk).update(revoked_at=project.keys.first().created_at)
    for route, rule in OF_API.items():
        for method in METHODS:
            if method not in rule:
                walk.kept_out(walk.send("admin key", keys["admin"], method, route), 405)
                continue
            for who, client in {"stranger": Client(), "revoked key": revoked, "admin's browser": browser}.items():
                walk.kept_out(walk.send(who, client, method, route), 401)
            if route.startswith(API):
                walk.kept_out(walk.send("another project's key", foreign, method, route), 403)
            for role, client in keys.items():
                reply = walk.send(f"{role} key", client, method, route)
                # This judge is in production, and only an admin takes one out.
                least = "admin" if (method, route) == ("DELETE", API + "judges/<judge_id>") else rule[method]
                walk.let_in(reply, method) if role in OPENS[least] else walk.kept_out(reply, 403)
                walk.expect(not (reply.wrote and role == "viewer"), "and wrote")


def test_our_ids_open_nothing_under_another_projects_address(walk, outsider, other_project):
    browser, key = signed_in(outsider), ProjectClient(other_project)
    walk.body["label"] = "a label"
    tries = [(browser, method, route) for route in OF_PAGES for method in ("GET", "POST")]
    tries += [(key, method, route) for route, rule in OF_API.items() for method in rule]
    for client, method, route in tries:
        reply = walk.send("outsider", client, method, route, project=other_project.slug)
        # Tags may come before their trace, so that route makes one of the outsider's own.
        if route.count("<") > 1 and not route.endswith("/tags"):
            walk.kept_out(reply, 403 if RULES[route] == "operator" else 404, 405, 422)
        else:
            walk.expect(MARK not in reply.shown and reply.status_code < 500, "and showed the project's text or failed")
    # These refuse the keys that the walk's body has for other routes.
    judge_id = walk.body["judge_id"]
    assert key.post("runs", {"judge_id": judge_id}).status_code == 404
    assert key.put(f"judges/{judge_id}/gates", {}).status_code == 404


def test_routes_outside_projects_show_none_of_them(walk, outsider):
    for route, rule in RULES.items():
        if route not in OF_PAGES and route not in OF_API:
            for method in ("GET", "POST"):
                reply = walk.send("stranger", Client(), method, route)
                walk.kept_out(reply, *([302] if rule == "signed-in" else [200, 302, 403, 404, 405, 503]))
                walk.expect(rule != "link" or "new_password" not in reply.shown, "and took a made-up link")
            reply = walk.send("outsider", signed_in(outsider), "GET", route)
            walk.expect(MARK not in reply.shown, "and showed the project's text")
