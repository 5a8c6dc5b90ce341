"""Moving units towards a version's queue: waiting, stacking, choosing, and handing over after a promotion.

Everything here runs in a transaction that holds the project's `lock`. So a stacked judge cannot begin to wait for a
result just as that result is released, and writers of waits cannot deadlock.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models.functions import Now
from django.utils import timezone

from evaluations.live import queues, stalls, timing
from evaluations.live.choosing import Choice, choose
from evaluations.live.lineup import Lineup
from evaluations.live.models import Stall, Wait
from evaluations.live.timing import Timing
from evaluations.relatives import pairs, related
from evaluations.scoring.selection import MODELS
from judges.models import Cadence, Version
from judgeweb import sql
from judgeweb.errors import Refused
from judgeweb.work import ring

SETTLE_AT_ONCE = 5_000


def lock(project_id: int) -> None:
    sql.lock("live", project_id)


def ring_for(project_id: int) -> None:
    ring("evaluations.live.tasks.dispatch", project_id)


def offer(
    version: Version,
    ids: Collection[int],
    since: datetime,
    *,
    alerts: bool = True,
    traces: Collection[int] = (),
    asked: bool = False,
) -> None:
    """Show a version some units of its scope. `traces` have just had spans. A session `asked` for need not be idle."""
    if not ids:
        return
    if version.scope == "span" and not version.upstream:
        _admit(version, ids, since, alerts)
        return
    if version.scope == "trace":
        timings = {pk: Timing(max(ready_at, since), []) for pk, ready_at in timing.of_traces(ids).items()}
    elif version.scope == "session" and not asked:
        timings = timing.of_sessions(version, ids, traces)
    else:
        timings = dict.fromkeys(ids, Timing(since, []))
    queues.put_waiting(version, timings, alerts=alerts)


def due_waits(project_id: int, horizon: datetime | None) -> list[tuple]:
    """With arrivals still to be read, only what was ready by their `horizon` is known to be complete."""
    due = Wait.objects.filter(project=project_id, due_at__lte=Now(), ready_at__lte=horizon or Now())
    return list(due.order_by("due_at").values_list("version", "alerts", "unit_id", "ready_at")[:SETTLE_AT_ONCE])


def settle(lineup: Lineup, due: list[tuple]) -> None:
    """Pass on the units whose wait is over."""
    batches: dict[tuple[int, bool], dict[int, datetime]] = defaultdict(dict)
    for version_id, alerts, pk, ready_at in due:
        batches[version_id, alerts][pk] = ready_at
    for (version_id, alerts), ready in batches.items():
        version = lineup.versions.get(version_id)
        held = held_up(lineup, version, ready).keys() if version else set()
        free = ready.keys() - held
        Wait.objects.filter(version=version_id, unit_id__any=free).delete()
        if version is None:
            hand_over(lineup, version_id, free, min(ready.values()), alerts=alerts)
            continue
        queues.hold(version, held)
        if free:
            chosen = _admit(version, free, min(ready[pk] for pk in free), alerts)
            release(lineup, version, free - chosen)


def held_up(lineup: Lineup, version: Version, ids: Collection[int]) -> dict[int, Version]:
    """The units for which a judge that this version is stacked on still has work, each with that judge's version.

    Nobody waits for work that does not exist, or may never be done: a paused judge's, or a session's that needs traces.
    """
    held: dict[int, Version] = {}
    for upstream in lineup.upstream(version):
        if upstream.judge.paused:
            continue
        links = pairs(version.scope, ids, upstream.scope)
        theirs, lineage = {other for _, other in links}, upstream.judge.lineage
        waits = Wait.objects.filter(version__in=lineage, unit_id__any=theirs, ready_at__isnull=False)
        pending = {*waits.values_list("unit_id", flat=True), *(pk for _, pk in queues.queued(lineage, theirs))}
        held |= {pk: upstream for pk, other in links if other in pending}
    return held


def release(
    lineup: Lineup, version: Version, ids: Collection[int], *, fresh: Collection[int] = (), alerts: bool = True
) -> None:
    """Tell the judges stacked on this one that it is done with these units. A `fresh` verdict earns a second look."""
    stacked = lineup.downstream(version) if ids else []
    for waiter in stacked:
        links = pairs(version.scope, ids, waiter.scope)
        waiting = queues.wake(waiter, {theirs for _, theirs in links})
        again = {theirs for pk, theirs in links if pk in fresh} - waiting
        if again and lineup.is_continuous(waiter) and not waiter.judge.paused:
            units = MODELS[waiter.scope].objects.filter(id__any=again)
            recent = units.filter(changed_at__gte=waiter.judge.promoted_at or waiter.created_at)
            offer(waiter, list(recent.values_list("id", flat=True)), timezone.now(), alerts=alerts)
    if stacked:
        ring_for(lineup.project_id)


def hand_over(lineup: Lineup, version_id: int, ids: Collection[int], since: datetime, *, alerts: bool) -> None:
    """Give what a version had not scored when it left production to the one that took its place."""
    heir = next((version for version in lineup.production.values() if version_id in version.judge.lineage), None)
    Stall.objects.filter(version=version_id).delete()
    former = Version.objects.filter(pk=version_id).only("scope", "cadence").first()
    if heir is None or former is None:
        return
    theirs = related(former.scope, ids, heir.scope)
    # Nobody asked for what a continuous version had queued.
    if lineup.is_continuous(heir) or former.cadence == Cadence.ON_DEMAND:
        offer(heir, theirs, since, alerts=alerts, asked=True)
    release(lineup, heir, theirs)
    ring_for(lineup.project_id)


def _admit(version: Version, ids: Collection[int], since: datetime, alerts: bool) -> set[int]:
    """Queue those of the units that the version chooses. If its filter cannot run, they all wait until it can."""
    choices = _choices(version, ids)
    if choices is None:
        queues.put_waiting(version, dict.fromkeys(ids, Timing(since, [])), alerts=alerts)
        queues.hold(version, ids)
        return set(ids)
    tally = Counter(choices.values())
    matched = tally[Choice.CHOSEN] + tally[Choice.NOT_SAMPLED]
    queues.count(version, since, seen=len(choices), matched=matched, sampled=tally[Choice.CHOSEN])
    chosen = {pk for pk, choice in choices.items() if choice is Choice.CHOSEN}
    queues.enqueue(version, chosen, since, alerts=alerts)
    return chosen


def _choices(version: Version, ids: Collection[int]) -> dict[int, Choice] | None:
    retry_at = stalls.retry_at(version, in_filter=True) if version.conditions else None
    if retry_at and retry_at > timezone.now():
        return None
    try:
        choices = choose(version, ids)
    except Refused as error:
        stalls.record(version, f"Its filter cannot run. {error.message}", in_filter=True)
        return None
    if retry_at:
        stalls.clear(version, in_filter=True)
    return choices
