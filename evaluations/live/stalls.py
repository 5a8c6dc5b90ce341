"""Backing off from a version that cannot go on."""

from datetime import datetime, timedelta

from django.utils import timezone

from evaluations.live.models import Stall
from judges.models import Version
from judgeweb.sql import run

SHORTEST = timedelta(seconds=5)
LONGEST = timedelta(minutes=1)


def retry_at(version: Version, *, in_filter: bool) -> datetime | None:
    """None if the version is not stalled."""
    found = run("SELECT retry_at FROM live_stall WHERE version_id = %s AND in_filter = %s", version.pk, in_filter)
    return found[0][0] if found else None


def clear(version: Version, *, in_filter: bool) -> None:
    Stall.objects.filter(version=version, in_filter=in_filter).delete()


def record(version: Version, reason: str, *, in_filter: bool) -> None:
    """The pause before the next try is as long as the stall has lasted, so it doubles."""
    now, stall = timezone.now(), Stall.objects.filter(version=version, in_filter=in_filter).first()
    pause = min(max(now - stall.since, SHORTEST), LONGEST) if stall else SHORTEST
    Stall.objects.bulk_create(
        [Stall(version=version, in_filter=in_filter, reason=reason, retry_at=now + pause)],
        update_conflicts=True,
        unique_fields=["version", "in_filter"],
        update_fields=["reason", "retry_at"],
    )
