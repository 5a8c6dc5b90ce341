"""Does with Django's test client what the editor's page does."""

import html
import json
import re

from tests.fixtures import signed_in

RULE = {
    "id": "page",
    "name": "Page someone",
    "enabled": True,
    "environment_names": ["prod, east"],
    "when": {"kind": "categorical", "values": ["flagged"]},
    "frequency": {"count": 2, "window_seconds": 61},
    "cooldown_seconds": 7,
    "actions": [
        {
            "id": "a",
            "type": "webhook",
            "enabled": True,
            "config": {"url": "https://example.com/", "secret": "hush-hush"},
        },
        {"id": "b", "type": "slack", "enabled": False, "config": {"team_id": "T1", "channel_id": "C1"}},
    ],
}


class Editor:
    def __init__(self, actor, address):
        self.client, self.base = signed_in(actor), f"/p/{actor.project.slug}/evaluators/"
        self.page = self.client.get(address if address.startswith("/") else self.base + address)
        self.document = self.page.context["setup"]["document"]

    @classmethod
    def new(cls, actor, **choice):
        [(kind, key)] = choice.items()
        return cls(actor, f"create/?{kind}={key}")

    @classmethod
    def on(cls, actor, version):
        return cls(actor, f"{version.judge_id}/edit/?from={version}")

    def paste(self, source):
        self.document["code"]["files"][0]["text"] = source
        return self

    def post(self, action, **values):
        values.setdefault("document", json.dumps(self.document))
        return self.client.post(f"{self.base}editor/{action}/", values, headers={"HX-Request": "true"})

    def test(self, **values):
        """The reply, with its `report`. What the test filled in goes into the document."""
        reply = self.post("test", **{"free_limit": 1000, "paid_limit": 5} | values)
        reply.report = json.loads(html.unescape(re.search(r'data-report="([^"]*)"', reply.text)[1]))
        for path, value in reply.report["filled"].items():
            part, _, key = path.rpartition(".")
            (self.document[part] if part else self.document)[key] = value
        return reply

    def submit(self, **values):
        origin = self.document["origin"]
        return self.post("save", **({"latest": origin["latest"]} if origin else {}) | values)

    def save(self, **values):
        from judges.models import Version

        reply = self.submit(**values)
        assert "HX-Redirect" in reply, reply.get("HX-Trigger") or reply.text
        return Version.objects.latest("pk")

    def refusal(self):
        return json.loads(self.submit()["HX-Trigger"])["editor:problem"]


def counts(reply):
    return {verdict.label or verdict.status: verdict.total for verdict in reply.context["panel"].summary.verdicts}
