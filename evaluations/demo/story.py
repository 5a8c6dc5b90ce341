"""The demo project, made through the same services as any other. The worker computes every result in it."""

from dataclasses import replace
from datetime import timedelta
from random import Random
from typing import Any

from django.db import transaction
from django.utils import timezone

from evaluations.datasets.services import ensure_dataset
from evaluations.demo import sources
from evaluations.demo.traffic import RIVALS, traffic
from evaluations.review import services as review
from evaluations.review.models import Source
from evaluations.runs import services as runs
from evaluations.scoring import selection
from evaluations.traces.ingest import ingest
from judges.models import Version
from judges.runtime import code, sandbox
from judges.runtime.types import Output
from judges.services import releases
from judges.services.drafts import draft_from, new_draft
from judges.services.versions import create_judge, save_version
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project
from judgeweb.accounts.services.projects import create_project

NAME = "Support bot (synthetic demo)"


@transaction.atomic
def create_demo() -> Project | None:
    """None if it is there already."""
    if Project.objects.filter(name=NAME).exists():
        return None
    project = create_project(name=NAME, by="Demo")
    actor, now = Actor.for_command(project, "Demo"), timezone.now()
    ingest(project=project, records=traffic(now - timedelta(days=5), now - timedelta(minutes=6), 600), live=False)
    _competitors(actor)
    _tool_checks(actor)
    if not sandbox.unavailable():
        _code(actor)
    # These are left for the worker, which scores them live.
    ingest(project=project, records=traffic(now - timedelta(minutes=5), now - timedelta(minutes=1), 40, seed=2))
    return project


def _competitors(actor: Actor) -> None:
    """Two releases, then a candidate that catches one more rival, and wrongly flags replies about umbrellas."""

    def keywords(*words: str) -> dict[str, Any]:
        return {"expression": {"check": "contains_any", "field": "output", "keywords": list(words)}}

    first = _create(
        actor,
        "no-competitors",
        "Replies must not send customers to another shop.",
        config=keywords("Globex", "Initech"),
        outputs=[Output("flagged", False, "Names another shop."), Output("ok", True, "Names none.")],
        filter="kind = 'LLM'",
        action_groups=[_collecting(actor, "Rival mentions")],
    )
    second = _save(actor, first, "Add Hooli", promote=True, config=keywords("Globex", "Initech", "Hooli"))
    candidate = _save(actor, second, "Add Umbrella", config=keywords("Globex", "Initech", "Hooli", "Umbrella"))
    replies = list(selection.judged_by(candidate).order_by("start_time").values_list("pk", "output"))
    opinions = [
        review.Opinion("span", pk, "flagged" if any(rival in output for rival in RIVALS) else "ok")
        for pk, output in Random(1).sample(replies, 200)
    ]
    labeller = replace(actor, name="Synthetic labels")
    review.add_reviews(actor=labeller, judge=first.judge, opinions=opinions, source=Source.SAMPLE)
    review.set_gates(actor=actor, judge=first.judge, no_regressions=True, max_error_rate=1)
    review.request_promotion(actor=actor, version=candidate, note="Also catches Umbrella Outfitters.")
    releases.set_shadow(actor=actor, judge=first.judge, version=candidate)


def _collecting(actor: Actor, name: str) -> dict[str, Any]:
    """An alert that needs nothing outside: it keeps flagged spans in a dataset."""
    config = {"dataset_id": str(ensure_dataset(actor=actor, name=name).pk)}
    return {
        "id": "collect",
        "name": name,
        "enabled": True,
        "environment_names": [],
        "when": {"kind": "categorical", "values": ["flagged"]},
        "frequency": {"count": 1, "window_seconds": 300},
        "cooldown_seconds": 0,
        "actions": [{"id": "add", "enabled": True, "type": "dataset", "config": config}],
    }


def _tool_checks(actor: Actor) -> None:
    """The second is stacked on the first."""
    schema = {"type": "object", "required": ["order", "status"]}
    _create(
        actor,
        "tool-json",
        "Tools answer with the JSON that the agent expects.",
        config={"expression": {"check": "json_schema", "field": "output", "schema": schema}},
        outputs=[Output("valid", True), Output("invalid", False)],
        filter="kind = 'TOOL'",
    )
    _create(
        actor,
        "refund-limit",
        "Refunds above $250 need a supervisor.",
        config={"expression": {"check": "threshold", "field": "output.amount", "operator": "gt", "value": 250}},
        outputs=[Output("over limit", False), Output("within", True)],
        filter="name = 'issue_refund' AND eval.tool-json.label = 'valid'",
    )


def _code(actor: Actor) -> None:
    def brief(limit: int) -> dict[str, Any]:
        return code.from_source(sources.BRIEF.format(limit=limit))

    numeric = {"score_type": "numeric", "threshold": 0.9, "filter": "kind = 'LLM'"}
    first = _create(actor, "brief-reply", "Replies get to the point.", config=brief(60), **numeric)
    _save(actor, first, "Tighten the limit to 25 words", promote=True, config=brief(25))
    releases.rollback(actor=actor, judge=first.judge, reason="It fails ordinary replies")
    _run(actor, first)
    _create(
        actor,
        "lookup-before-refund",
        "The agent looks an order up before it refunds it.",
        config=code.from_source(sources.LOOKUP_FIRST),
        outputs=[Output("checked", True), Output("unchecked", False)],
        scope="trace",
        filter="name = 'issue_refund'",
    )
    _create(
        actor,
        "customer-mood",
        "The customer stays calm for the whole conversation.",
        config=code.from_source(sources.MOOD),
        outputs=[Output("calm", True), Output("frustrated", False)],
        scope="session",
    )


def _create(actor: Actor, name: str, description: str, **fields: Any) -> Version:
    judge_type = "deterministic" if "expression" in fields["config"] else "custom"
    fields = {"judge_type": judge_type, "score_type": "categorical", "cadence": "continuous"} | fields
    draft = new_draft(project=actor.project, name=name, description=description, **fields)
    return _run(actor, create_judge(actor=actor, draft=draft))


def _save(actor: Actor, before: Version, note: str, *, promote: bool = False, **changes: Any) -> Version:
    version = _run(actor, save_version(actor=actor, draft=draft_from(before, **changes), note=note))
    if promote:
        releases.promote(actor=actor, version=version)
    return version


def _run(actor: Actor, version: Version) -> Version:
    runs.start_run(actor=actor, version=version)
    return version
