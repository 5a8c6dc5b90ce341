"""Labelling units, setting gates, asking for a promotion, and scoring what the evidence lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from evaluations.keeping import keep_units
from evaluations.review.agreement import applies_to
from evaluations.review.models import Gates, PromotionRequest, Review, Source
from evaluations.runs import services as runs
from evaluations.runs.models import ACTIVE, Run
from evaluations.scoring import selection
from evaluations.scoring.fetching import fetch
from judges import scoring
from judges.models import Judge, Promotion, ScoreType, Version
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict, Invalid, NotFound

SAMPLE_SIZE = {False: 10_000, True: 100}
"""How many of the latest units a comparison scores, by whether a version calls models."""

REPORTED = " (reported)"
"""Follows the name of a person whose label a key or a file passed on."""

_YES_OR_NO = {"true": 0, "yes": 0, "1": 0, "false": 1, "no": 1, "0": 1}


@dataclass
class Opinion:
    """`value` is a label in any letter case, a truth value for a binary judge, or a number for a numeric one."""

    scope: str
    unit_id: int
    value: Any
    note: str = ""
    reviewer: str = ""
    """Whose opinion a key or a file passes on. Default: the actor's own."""


@transaction.atomic
def add_reviews(*, actor: Actor, judge: Judge, opinions: Sequence[Opinion], source: str = Source.API) -> int:
    """Store all of these labels or none. Each replaces what the same person said of that unit before."""
    actor.require(Role.DEVELOPER, "label units")
    reader, reviews = LabelReader(judge), {}
    for opinion in opinions:
        label, score = reader.read(opinion.value)
        reviewer = opinion.reviewer + REPORTED if opinion.reviewer else reviewer_name(actor)
        reviews[opinion.unit_id, reviewer] = Review(
            judge=judge,
            scope=opinion.scope,
            unit_id=opinion.unit_id,
            reviewer=reviewer,
            label=label,
            score=score,
            note=opinion.note,
            source=source,
        )
    for scope in {opinion.scope for opinion in opinions}:
        ids = {opinion.unit_id for opinion in opinions if opinion.scope == scope}
        if keep_units(judge.project_id, selection.MODELS[scope], ids) != ids:
            raise NotFound(f"That {scope} has been deleted.")
    Review.objects.bulk_create(
        [reviews[key] for key in sorted(reviews)],
        update_conflicts=True,
        unique_fields=["judge", "unit_id", "reviewer"],
        update_fields=["label", "score", "note"],
    )
    return len(reviews)


def withdraw_review(*, actor: Actor, judge: Judge, unit_id: int) -> None:
    actor.require(Role.DEVELOPER, "label units")
    judge.reviews.filter(unit_id=unit_id, reviewer=reviewer_name(actor)).delete()


def reviewer_name(actor: Actor) -> str:
    return actor.user.email if actor.user else actor.name


class LabelReader:
    """Turns what a person or a file says into one of the judge's labels, or a score."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.choices = choices(judge.current())
        self.known = {name.casefold(): name for name in (*judge.labels.values_list("name", flat=True), *self.choices)}

    def read(self, value: Any) -> tuple[str, float | None]:
        text = str(value).strip().casefold()
        if text in self.known:
            return self.known[text], None
        if self.judge.score_type == ScoreType.BINARY and text in _YES_OR_NO:
            return self.choices[_YES_OR_NO[text]], None
        numeric = self.judge.score_type == ScoreType.NUMERIC
        try:
            if numeric and isfinite(score := float(text)) and abs(score) <= 1e15:
                return "", score
        except ValueError:
            pass
        expected = ", ".join(self.choices) + (", or a number" if numeric else "")
        raise Invalid(f"“{value}” is not a label of “{self.judge}”: use {expected}.", field="label")


def choices(version: Version) -> list[str]:
    """The labels that a person can pick: the version's, and any more that its code has given."""
    declared = [output.name for output in version.spec.outputs]
    if version.judge.score_type != ScoreType.CATEGORICAL:
        return declared
    given = version.tallies.exclude(label__in=["", *declared]).values_list("label", flat=True)
    return declared + list(given.distinct().order_by("label")[:20])


@transaction.atomic
def set_gates(*, actor: Actor, judge: Judge, **rules: Any) -> Gates:
    actor.require(Role.ADMIN, "set gates")
    gates, _ = Gates.objects.update_or_create(judge=judge, defaults=rules)
    actor.record("judge.gates", f"Set the gates of “{judge}”: {'; '.join(gates.rules.values()) or 'none'}")
    return gates


@transaction.atomic
def request_promotion(*, actor: Actor, version: Version, note: str = "") -> None:
    actor.require(Role.DEVELOPER, "request a promotion")
    if version.is_production:
        raise Conflict(f"Version {version} is in production already.")
    wish = {"version": version, "requested_by": actor.name, "note": note}
    PromotionRequest.objects.update_or_create(judge=version.judge, defaults=wish)
    actor.record("judge.request", f"Asked for “{version.judge}” {version} to be promoted")


@transaction.atomic
def close_request(*, actor: Actor, judge: Judge) -> None:
    actor.require(Role.DEVELOPER, "close a request")
    if PromotionRequest.objects.filter(judge=judge).delete()[0]:
        actor.record("judge.request_closed", f"Closed the request to promote “{judge}”")


def fulfil_request(promotion: Promotion) -> None:
    PromotionRequest.objects.filter(judge=promotion.judge, version=promotion.after).delete()


def missing(versions: Sequence[Version], *, labelled_only: bool = False) -> list[tuple[Version, list[int]]]:
    """For each version that lacks any, the units to score: the latest ones, and all that people have labelled."""
    size = 0 if labelled_only else SAMPLE_SIZE[any(map(scoring.calls_models, versions))]
    lacking = []
    for version in versions:
        units = applies_to(version).values_list("pk", "revision")
        labelled = set(version.judge.reviews.values_list("unit_id", flat=True))
        wanted = dict(fetch(units.order_by(*selection.NEWEST_FIRST)[:size]) + fetch(units.filter(id__any=labelled)))
        judged = dict(fetch(version.results.filter(unit_id__any=wanted).values_list("unit_id", "revision")))
        if ids := [pk for pk, revision in wanted.items() if judged.get(pk, -1) < revision]:
            lacking.append((version, ids))
    return lacking


def gather(*, actor: Actor, versions: Sequence[Version], labelled_only: bool = False) -> None:
    """Start the runs that complete the evidence on these versions."""
    busy = {run.version_id for run in gathering_runs(versions)}
    title = "Labelled units" if labelled_only else "Latest and labelled units"
    for version, ids in missing(versions, labelled_only=labelled_only):
        if version.pk not in busy:
            runs.run_on(actor=actor, version=version, scope=version.scope, ids=sorted(ids), title=title)


def gathering_runs(versions: Sequence[Version]) -> QuerySet[Run]:
    on_traffic = Run.objects.filter(version__in=versions, scope=F("version__scope"))
    return on_traffic.filter(state__in=ACTIVE).exclude(title="").select_related("version")


def rescore_after_rollback(*, actor: Actor, promotion: Promotion) -> Run:
    """Have the restored version score what the withdrawn one judged, so that no unit still shows the withdrawn one."""
    ids = withdrawn_units(promotion).values("pk")
    title = f"What {promotion.before} judged"
    return runs.run_on(actor=actor, version=promotion.after, scope=promotion.after.scope, ids=ids, title=title)


def awaits_rescore(promotion: Promotion) -> bool:
    """Whether this is a rollback whose withdrawn version left results, and no run on traffic has begun since."""
    withdrawn, restored = promotion.before, promotion.after
    if not promotion.is_rollback or withdrawn is None or withdrawn.scope != restored.scope:
        return False
    since = restored.runs.filter(scope=restored.scope, created_at__gte=promotion.created_at)
    return withdrawn.tallies.exists() and not since.exists()


def withdrawn_units(promotion: Promotion) -> QuerySet:
    """Those that still show the withdrawn version's result."""
    assert promotion.before is not None
    withdrawn, restored = (version.results.values_list("unit_id") for version in (promotion.before, promotion.after))
    return selection.judged_by(promotion.after).filter(id__any={pk for (pk,) in fetch(withdrawn.difference(restored))})


def baseline(version: Version) -> Version | None:
    """What to compare a version with unless told: production, or for production itself the version before it."""
    if version.judge.production and not version.is_production:
        return version.judge.production
    return version.judge.versions.filter(pk__lt=version.pk).order_by("pk").last()
