"""Spending, caps and the cache of replies. A reply and its cost are written together, as soon as it arrives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

import msgspec
from django.db import connection, transaction
from django.db.models import QuerySet, Sum

from judges.providers import prices, slots
from judges.providers.models import DEFAULT_DAILY_CAP, Budget, CachedReply, Hold, Spending
from judges.providers.pins import Route
from judges.runtime.types import Reply
from judgeweb.accounts.models import Project
from judgeweb.sql import lock, run

SHARDS = 16
CACHE_DAYS = 30

_TOTALS = ("calls", "unpriced_calls", "prompt_tokens", "completion_tokens", "cost")
_decode = msgspec.json.Decoder(Reply).decode


@dataclass
class Standing:
    """What a call needs to know just before it is made."""

    cached: Reply | None
    daily_cap: float | None
    spent_today: float
    spent_on_job: float
    held: float
    held_for_job: float

    @property
    def cap_reached(self) -> bool:
        return self.daily_cap is not None and self.spent_today >= self.daily_cap


def today() -> date:
    return datetime.now(UTC).date()


def standing(project: Project, key: bytes = b"", job: UUID | None = None) -> Standing:
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            SELECT (SELECT reply FROM {CachedReply._meta.db_table} WHERE key = %(key)s),
                   ARRAY(SELECT daily_cap FROM {Budget._meta.db_table} WHERE project_id = %(project)s),
                   (SELECT sum(cost) FROM {Spending._meta.db_table} WHERE project_id = %(project)s AND day = %(day)s),
                   (SELECT sum(cost) FROM {Spending._meta.db_table} WHERE job = %(job)s),
                   sum(cost), sum(cost) FILTER (WHERE job = %(job)s)
            FROM {Hold._meta.db_table} WHERE project_id = %(project)s
            """,
            {"key": key, "project": project.pk, "day": today(), "job": job},
        )
        reply, caps, *sums = cursor.fetchone()
    return Standing(reply and _decode(reply), caps[0] if caps else DEFAULT_DAILY_CAP, *(each or 0 for each in sums))


@contextmanager
def exclusive_standing(project: Project, key: bytes, job: UUID | None) -> Iterator[Standing]:
    """The standing, with no other call of the project starting until the block ends. Call `hold` inside it."""
    with transaction.atomic():
        lock("spending", project.pk)
        # A request that is no longer locked has ended, or its process has. Holds need not outlive the database.
        run(
            f"""
            WITH ended AS (
                DELETE FROM {Hold._meta.db_table} WHERE CASE WHEN project_id = %s
                THEN request_lock = %s OR pg_try_advisory_xact_lock(request_lock) END
            )
            SELECT set_config('synchronous_commit', 'off', true)
            """,
            *(project.pk, slots.lock_of(key)),
        )
        yield standing(project, key, job)


def hold(project: Project, key: bytes, job: UUID | None, cost: float) -> None:
    Hold.objects.create(request_lock=slots.lock_of(key), project=project, job=job, cost=cost)


def cached(keys: Sequence[bytes]) -> dict[bytes, Reply]:
    found = CachedReply.objects.filter(key__in=keys).values_list("key", "reply")
    return {bytes(key): _decode(reply) for key, reply in found}


def record(route: Route, reply: Reply, *, key: bytes | None = None, job: UUID | None = None, slot: int = 0) -> None:
    """Count a call that was paid for. With a key, keep its reply too."""
    added = ", ".join(f"{name} = total.{name} + excluded.{name}" for name in _TOTALS)
    project = route.provider.project_id
    cost = prices.counted(route, reply.prompt_tokens, reply.completion_tokens) if reply.cost is None else reply.cost
    stored = key and msgspec.json.encode(msgspec.structs.replace(reply, cached=True))
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            WITH kept AS (
                INSERT INTO {CachedReply._meta.db_table} (key, project_id, reply)
                SELECT %s, %s, %s WHERE %s ON CONFLICT DO NOTHING
            )
            INSERT INTO {Spending._meta.db_table} AS total
                (project_id, day, job, provider, model, shard, {", ".join(_TOTALS)})
            VALUES (%s, %s, %s, %s, %s, %s, 1, %s, %s, %s, %s)
            ON CONFLICT ON CONSTRAINT one_total DO UPDATE SET {added}
            """,
            [
                *(key, project, stored, key is not None),
                *(project, today(), job, route.provider.name, route.model, slot % SHARDS),
                *(int(reply.cost is None), reply.prompt_tokens, reply.completion_tokens, cost),
            ],
        )


def job_totals(job: UUID) -> tuple[int, float | None]:
    """Tokens and cost. The cost is None once a call had no known price."""
    totals = Spending.objects.filter(job=job).aggregate(**{name: Sum(name, default=0) for name in _TOTALS})
    return totals["prompt_tokens"] + totals["completion_tokens"], None if totals["unpriced_calls"] else totals["cost"]


def by_model(project: Project, since: date) -> QuerySet[Any]:
    found: QuerySet[Any] = project.spending.filter(day__gte=since).values("provider", "model")
    return found.annotate(**{f"total_{name}": Sum(name) for name in _TOTALS}).order_by("-total_cost", "model")
