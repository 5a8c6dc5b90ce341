"""From live verdicts to firings: the condition, then "N in a window", then the cooldown."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

import msgspec
from django.db.models import F, Func, Q, QuerySet, Value
from django.db.models.functions import Now

from evaluations.alerts import events
from evaluations.alerts.models import Delivery, Event, Firing, Hit
from evaluations.scoring.models import Status
from evaluations.scoring.selection import MODELS
from judges.models import ScoreType, Version
from judges.services import actions
from judges.services.actions import ActionGroup
from judgeweb.sql import id_array, lock, run
from judgeweb.work import ring

KEEP = timedelta(days=30)
DELIVERIES_AT_ONCE = 8


def consider(version: Version, unit_ids: Collection[int]) -> None:
    """Fire what these units' stored results call for, in the transaction that finishes their live work.

    It reads the results back, so it does not matter who stored them.
    """
    for group in actions.parse(version.action_groups):
        if not group.enabled:
            continue
        results = version.results.filter(_condition(version, group.when), status=Status.SCORED, unit_id__any=unit_ids)
        if met := list(results.values_list("unit_id", flat=True)):
            lock("alerts", version.judge_id.int % 2**31)
            if (times := _record_hits(version, group, met)) and not _cooling_down(version, group):
                _fire_if_enough(version, group, min(times))


def publish(firing: Firing, deliveries: Iterable[Delivery]) -> Firing:
    firing.save()
    deliveries = list(deliveries)
    for delivery in deliveries:
        delivery.firing = firing
    Delivery.objects.bulk_create(deliveries)
    ring_for(len(deliveries))
    return firing


def ring_for(deliveries: int) -> None:
    for _ in range(min(deliveries, DELIVERIES_AT_ONCE)):
        ring("evaluations.alerts.tasks.deliver")


def deliveries_of(group: ActionGroup) -> list[Delivery]:
    stored = msgspec.to_builtins(group.actions)
    return [Delivery(type=action["type"], config=action["config"]) for action in stored if action["enabled"]]


def drop_excerpts(firings: QuerySet[Firing]) -> None:
    """Keep the firings, without what they quote of their units."""
    without_units = Func(F("data"), Value("{units}"), Value("[]"), function="jsonb_set")
    firings.filter(data__units__0__isnull=False).update(data=without_units)


def _condition(version: Version, when: actions.When) -> Q:
    names = [output["name"] for output in version.outputs]
    match when:
        case actions.WhenBinary(value) if version.judge.score_type == ScoreType.BINARY:
            return Q(label=names[not value])
        case actions.WhenBinary(value):
            return Q(passed=value)
        case actions.WhenCategorical(values):
            declared = {name.casefold(): name for name in names}
            return Q(label__in=[value if value in names else declared.get(value.casefold(), value) for value in values])
        case actions.WhenNumeric(operator, number):
            return Q(**{"score" if operator == "eq" else f"score__{operator}": number})
    return Q()


def _record_hits(version: Version, group: ActionGroup, ids: list[int]) -> list[datetime]:
    """The times of those that are new."""
    statement = f"""
        INSERT INTO alerts_hit (judge_id, group_id, unit_id, at, expires_at)
        SELECT %s, %s, id, changed_at, statement_timestamp() + %s FROM {MODELS[version.scope]._meta.db_table}
        WHERE id = ANY(%s::bigint[]) AND (%s OR environment = ANY(%s::text[]))
        ON CONFLICT DO NOTHING RETURNING at
    """
    keep, environments = max(KEEP, timedelta(seconds=group.frequency.window_seconds)), group.environment_names
    hits = run(statement, version.judge_id, group.id, keep, id_array(ids), not environments, environments)
    return [at for (at,) in hits]


def _cooling_down(version: Version, group: ActionGroup) -> bool:
    firings = Firing.objects.filter(judge=version.judge, group_id=group.id, event=Event.FIRED)
    cooldown = timedelta(seconds=group.cooldown_seconds)
    return bool(cooldown) and firings.filter(created_at__gt=Now() - cooldown).exists()


def _fire_if_enough(version: Version, group: ActionGroup, earliest: datetime) -> None:
    window = timedelta(seconds=group.frequency.window_seconds)
    statement = """
        SELECT min(at) FROM (
            SELECT at, count(*) OVER (ORDER BY at RANGE %s PRECEDING) AS hits FROM alerts_hit
            WHERE judge_id = %s AND group_id = %s AND firing_id IS NULL AND at >= %s
        ) AS windows WHERE hits >= %s AND at >= %s
    """
    [(reached,)] = run(
        statement, window, version.judge_id, group.id, earliest - window, group.frequency.count, earliest
    )
    if reached is None:
        return
    hits = Hit.objects.filter(judge=version.judge, group_id=group.id, firing=None, at__gte=reached - window)
    ids = list(hits.order_by("at", "unit_id").values_list("unit_id", flat=True))
    hits.update(firing=publish(events.fired(version, group, ids), deliveries_of(group)))
