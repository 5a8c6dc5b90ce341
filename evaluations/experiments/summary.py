"""What an example run's page says about each column, and its filters."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Sum

from evaluations.experiments.columns import Column
from evaluations.experiments.models import Experiment
from evaluations.scoring.models import Status
from judgeweb.sql import Has
from judgeweb.templatetags.ui import tone

MAX_LABELS_SHOWN = 6

FILTERS = {
    "failing": ("Failing", Q(passed=False)),
    "skipped": ("Skipped", Q(status=Status.SKIPPED)),
    "errors": ("Errors", Q(status=Status.FAILED)),
}


@dataclass
class Summary:
    column: Column
    scored: int
    pass_rate: float | None
    mean_score: float | None
    mix: list[tuple[str, int, str]]


def summarise(experiment: Experiment, column: Column) -> Summary:
    """Skips and errors are counted, and stay out of the rate and the mean."""
    own = Experiment.examples.through.objects.filter(experiment=experiment).values("example_id")
    groups = column.results.filter(unit_id__in=own).values("status", "label", "passed")
    rows = list(groups.annotate(count=Count("*"), scores=Count("score"), total=Sum("score", default=0)))
    rows.sort(key=lambda row: (row["passed"] is not True, row["passed"] is None, -row["count"], row["label"]))
    scored = [row for row in rows if row["status"] == Status.SCORED]
    decided, scores = sum(row["count"] for row in scored if row["passed"] is not None), sum(r["scores"] for r in scored)
    mix = [
        (row["label"] or "scored", row["count"], f"series-{number}" if row["passed"] is None else tone(row))
        for number, row in enumerate(scored[:MAX_LABELS_SHOWN], 1)
    ]
    if others := sum(row["count"] for row in scored[MAX_LABELS_SHOWN:]):
        mix.append(("other labels", others, "neutral"))
    mix += [(tone(row), row["count"], tone(row)) for row in rows if row["status"] != Status.SCORED]
    return Summary(
        column,
        scored=sum(row["count"] for row in scored),
        pass_rate=sum(row["count"] for row in scored if row["passed"]) / decided if decided else None,
        mean_score=sum(row["total"] for row in scored) / scores if scores else None,
        mix=mix,
    )


def filtered(examples: QuerySet, columns: list[Column], name: str) -> QuerySet:
    """The examples on which any column's result meets the filter."""
    if name not in FILTERS or not columns:
        return examples
    meets: list[Any] = [Has(each.results.filter(FILTERS[name][1], unit_id=OuterRef("pk"))) for each in columns]
    if name == "errors":
        meets += [~Has(each.results.filter(unit_id=OuterRef("pk"))) for each in columns if each.has_stopped]
    return examples.filter(reduce(or_, meets))
