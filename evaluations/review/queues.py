"""What to label next."""

from random import choice, sample

from django.db.models import BooleanField, F, Func, Max, Min, OuterRef, Q, QuerySet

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
            others = other.results.filter(unit_id=OuterRef("unit_id"), status=Status.SCORED)
            found = scored.filter(Has(others.filter(_differs("label") | _differs("passed"))))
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


def _differs(column: str) -> Q:
    pair = F(column), OuterRef(column)
    return Q(Func(*pair, function="", arg_joiner=" IS DISTINCT FROM ", output_field=BooleanField()))


def _at_random(version: Version, eligible: QuerySet) -> int | None:
    """Each is as likely as any other. Guessed ids must hit exactly: the nearest would favour results after a gap."""
    ends = version.results.aggregate(first=Min("unit_id", default=0), last=Max("unit_id", default=0))
    possible, ids = range(ends["first"], ends["last"] + 1), eligible.values_list("unit_id", flat=True)
    for guesses in (20, 2000):
        if hits := list(ids.filter(unit_id__any=sample(possible, min(guesses, len(possible))))):
            return choice(hits)
    return ids.order_by("?").first()
