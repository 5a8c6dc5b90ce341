"""Backing off from a version that cannot go on."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from evaluations.live.models import Stall
from judges.models import Version

SHORTEST = timedelta(seconds=5)
LONGEST = timedelta(minutes=1)


def of(version: Version, *, in_filter: bool) -> QuerySet[Stall]:
    return Stall.objects.filter(version=version, in_filter=in_filter)


def record(version: Version, reason: str, *, in_filter: bool) -> None:
    """The pause before the next try is as long as the stall has lasted, so it doubles."""
    now, stall = timezone.now(), of(version, in_filter=in_filter).first()
    pause = min(max(now - stall.since, SHORTEST), LONGEST) if stall else SHORTEST
    Stall.objects.bulk_create(
        [Stall(version=version, in_filter=in_filter, reason=reason, retry_at=now + pause)],
        update_conflicts=True,
        unique_fields=["version", "in_filter"],
        update_fields=["reason", "retry_at"],
    )
