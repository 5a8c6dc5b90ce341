"""A project with one of everything, in which every text that a person or a span can supply is hostile."""

import io
import re
from dataclasses import dataclass

import pytest
from django.db import transaction
from django.urls import URLResolver, get_resolver

from evaluations.alerts import services as alerts
from evaluations.alerts.models import Delivery, Firing
from evaluations.datasets import services as datasets
from evaluations.experiments import services as experiments
from evaluations.files.uploads import store_upload
from evaluations.review import services as review
from evaluations.traces.services import tag_trace
from judges.providers import services as providers
from judges.runtime.types import Output
from judgeweb.accounts.access import Actor
from judgeweb.accounts.services import keys, people, projects
from tests.fixtures import member
from tests.support.live_fixtures import action_group, work_off

MARK = "x-evil"
HOSTILE = f"""\"' {MARK}=1></textarea></script></title><{MARK}>{{{{7*7}}}}"""
BAD, GOOD = f"bad {HOSTILE}", f"good {HOSTILE}"
SOURCE = f"""
class Evaluator:
    def evaluate(self, span):
        text = span.attributes["output.value"]
        if "raise" in text:
            raise ValueError(text)
        label = {BAD!r} if "Hooli" in text else {GOOD!r}
        return EvaluationResult(label=label, explanation=text, metadata={{text: text}})
"""
_PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


def routes(patterns=None, prefix=""):
    """Every route of the site, with its parameters written as <name>."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", str(pattern.pattern).strip("^$"))
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield "/" + _PARAMETER.sub(r"<\1>", route)


@dataclass
class World:
    ids: dict
    """A value for each parameter of a route. Where a name has several meanings, its key starts a part of the route."""
    units: dict
    spans: list

    def address(self, route, **changes):
        ids = self.ids | changes | ({"unit_id": self.units["trace"]} if "/tree/" in route else {})

        def value(match):
            before = route[: match.start()].split("/")[-2]
            return str(ids.get(f"{before}/{match[1]}") or ids[match[1]])

        return _PARAMETER.sub(value, route)


def undone(send, *arguments, **options):
    """The reply to a request, with its whole body as `shown`. What it wrote is rolled back."""
    with transaction.atomic():
        reply = send(*arguments, **options)
        reply.shown = reply.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    return reply


@pytest.fixture
def world(project, admin, mock, make_spans, make_judge, make_version, run_all):
    admin.user.name = HOSTILE
    admin.user.save()
    actor = Actor(project, admin.role, HOSTILE, admin.user)
    projects.rename_project(actor=actor, name=HOSTILE)
    provider = providers.prepare(actor=actor, **mock.settings("openai", name=HOSTILE))
    providers.save_provider(actor=actor, provider=provider)
    hook = {"url": f"{mock.url}/hook", "secret": "a secret"}
    group = action_group(("webhook", hook), when={"kind": "any"}, name=HOSTILE)
    outputs = [Output(BAD, False), Output(GOOD, True)]
    settings = {"actor": actor, "outputs": outputs, "cadence": "continuous", "description": HOSTILE}
    first = make_judge(HOSTILE, source=SOURCE, action_groups=[group], **settings)
    others = [
        make_judge(f"{scope} {HOSTILE}", keywords=[HOSTILE], scope=scope, **settings) for scope in ("trace", "session")
    ]
    texts = dict.fromkeys(("name", "input.value", "session.id", "llm.model_name", "user.id", HOSTILE), HOSTILE)
    texts["resource"] = {"deployment.environment": HOSTILE, HOSTILE: HOSTILE}
    chat = {"llm.input_messages.0.message.role": HOSTILE, "llm.input_messages.0.message.content": HOSTILE}
    link = {"output.value": f"javascript:{MARK}", "openinference.span.kind": HOSTILE}
    span, *more = make_spans(
        *(texts | {"output.value": f"{word} {HOSTILE}"} for word in ("Hooli", "fine", "raise")),
        texts | chat | {"output.value": HOSTILE},
        texts | link,
    )
    tag_trace(actor=actor, trace_id=span.trace_id, tags=[HOSTILE])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evaluations.alerts.tasks.step", lambda: False)
        work_off()
        work_off(minutes=10)
    Delivery.objects.update(state="failed", detail=HOSTILE)
    judge, second = first.judge, make_version(first, actor=actor, source=SOURCE.replace("Hooli", "fine"), promote=True)
    third = make_version(second, actor=actor, source=SOURCE + "\n# again")
    run = run_all(second)
    review.add_reviews(actor=actor, judge=judge, opinions=[review.Opinion("span", span.pk, GOOD, HOSTILE, HOSTILE)])
    review.request_promotion(actor=actor, version=third, note=HOSTILE)
    dataset = datasets.create_dataset(actor=actor, name=HOSTILE)
    datasets.add_rows(actor=actor, dataset=dataset, rows=[{"input": HOSTILE, "output": HOSTILE, HOSTILE: HOSTILE}])
    datasets.add_units(actor=actor, dataset=dataset, scope="span", ids=[span.pk])
    experiment = experiments.run_on_dataset(actor=actor, dataset=dataset, versions=[second])
    run_all(others[0])
    score = {"name": HOSTILE, "judge": None, "value": HOSTILE, "reason": HOSTILE, "key": None}
    experiments.record_outside_score(actor=actor, scope="trace", target=span.trace_id, **score)
    table = 'input,output,"{0}"\n"{0}","{0}","{0}"\n'.format(HOSTILE.replace('"', '""')).encode()
    upload = store_upload(actor=actor, name=f"{HOSTILE}.csv", size=len(table), file=io.BytesIO(table))
    keys.create_key(actor=actor, name=HOSTILE, role="viewer")
    people.invite(actor=actor, role="viewer")
    member(project, "viewer")
    webhook, _ = alerts.add_webhook(actor=actor, url=hook["url"])
    firing = Firing.objects.filter(event="alert.fired").first()
    ids = {
        **dict.fromkeys(("judge_id", "evaluators/pk"), judge.pk),
        **dict.fromkeys(("unit_id", "target_id"), span.pk),
        **dict.fromkeys(("dataset_id", "id_or_name"), dataset.pk),
        **dict.fromkeys(("token", "uidb64"), "unknown"),
        "project": project.slug,
        "scope": "span",
        "start": 0,
        "trace_id": span.trace_id,
        "traces/pk": span.in_trace_id,
        "import/pk": upload.pk,
        "version_id": first.pk,
        "behavior_id": judge.labels.first().pk,
        "run_id": run.pk,
        "experiments/run_id": experiment.key,
        "experiment_id": experiment.pk,
        "example_id": dataset.examples.first().pk,
        "provider_id": provider.pk,
        "key_id": project.keys.first().pk,
        "membership_id": project.memberships.get(role="viewer").pk,
        "invitation_id": project.invitations.get().pk,
        "uid": firing.uid,
        "delivery_id": firing.deliveries.get().pk,
        "webhook_id": webhook.pk,
    }
    units = {"span": span.pk, "trace": span.in_trace_id, "session": span.in_trace.in_session_id}
    return World(ids, units, [each.pk for each in more])
