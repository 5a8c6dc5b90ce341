"""A page of results, each beside a line about its unit."""

from django.db.models import QuerySet

from evaluations.browse import rows
from evaluations.scoring.models import Result
from judgeweb.pages import one_page


def page(
    scope: str, results: QuerySet[Result], cursor: str | None, size: int
) -> tuple[list[tuple[Result, rows.Row | None]], int | None]:
    """The latest to arrive first, and the cursor of the next page."""
    shown, following = one_page(results.defer("metadata"), cursor, size, "-unit_id")
    lines = {row.pk: row for row in rows.rows(scope, [result.unit_id for result in shown])}
    return [(result, lines.get(result.unit_id)) for result in shown], following
