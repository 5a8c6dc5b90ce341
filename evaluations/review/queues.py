"""What to label next."""

from random import randrange

from django.db.models import OuterRef, QuerySet

from evaluations.review.models import Source
from evaluations.scoring import totals
from evaluations.scoring.models import Status
from judges.models import Version
from judgeweb.sql import Has

QUEUES = (Source.SAMPLE, Source.CHANGED, Source.FAILURES, Source.SECOND)


def next_unit(queue: str, version: Version, other: Version | None, reviewer: str, before: int | None) -> int | None:
    """A unit that this person has not labelled. All queues but the sample go back in time from the unit `before`."""
    reviews = version.judge.reviews.filter(scope=version.scope)
    unlabelled = ~Has(reviews.filter(reviewer=reviewer, unit_id=OuterRef("unit_id")))
    scored = version.results.filter(status=Status.SCORED, unit_time__isnull=False)
    found: QuerySet
    match queue:
        case Source.SAMPLE:
            return _at_random(version, scored.filter(unlabelled))
        case Source.CHANGED if other:
            differing = other.results.filter(unit_id=OuterRef("unit_id"), status=Status.SCORED)
            found = scored.filter(Has(differing.exclude(label=OuterRef("label"))))
        case Source.FAILURES:
            failing = [label for label, passed in totals.of([version])[version.pk].labels if passed is False]
            found = scored.filter(label__in=failing, passed=False)
        case Source.SECOND:
            found = reviews
        case _:
            return None
    if before:
        found = found.filter(unit_id__lt=before)
    return found.filter(unlabelled).order_by("-unit_id").values_list("unit_id", flat=True).first()


def _at_random(version: Version, eligible: QuerySet) -> int | None:
    """Every result is as likely as any other. Picking a random id instead would favour those after a gap."""
    ids = version.results.order_by("unit_id").values_list("unit_id", flat=True)
    count = totals.of([version])[version.pk].count
    for _ in range(5 if count else 0):
        position = randrange(count)
        if picked := eligible.filter(unit_id__in=list(ids[position : position + 1])).first():
            return picked.unit_id
    return eligible.order_by("?").values_list("unit_id", flat=True).first()
