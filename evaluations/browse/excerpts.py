"""A page of results, each beside a line about its unit."""

from django.db.models import QuerySet

from evaluations.browse import rows
from evaluations.scoring.models import Result


def page(
    scope: str, results: QuerySet[Result], cursor: str | None, size: int
) -> tuple[list[tuple[Result, rows.Row | None]], int | None]:
    """The latest to arrive first, and the cursor of the next page."""
    if cursor and cursor.isdecimal():
        results = results.filter(unit_id__lt=int(cursor[:18]))
    found = list(results.defer("metadata").order_by("-unit_id")[: size + 1])
    shown = found[:size]
    lines = {row.pk: row for row in rows.rows(scope, [result.unit_id for result in shown])}
    return [(result, lines.get(result.unit_id)) for result in shown], shown[-1].unit_id if found[size:] else None
