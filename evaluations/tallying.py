"""Tables of running totals. Writers only add rows, so they never wait for each other, and a sweep merges the rows."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Model

from judgeweb.sql import run, try_lock


@transaction.atomic
def merge(
    model: type[Model], *, by: Sequence[str], sums: Sequence[str], latest: Sequence[str] = (), having: str = "true"
) -> None:
    """Leave one row for each `by`: the rows' owner, then their hour if they have one, then any other columns.

    Only hours with new rows are touched. There, rows whose owner has been deleted are dropped.
    """
    table = model._meta.db_table
    if not try_lock(table):
        return
    owner: Any = model._meta.get_field(by[0])
    touched, keys = ", ".join(by[:2]), ", ".join(by)
    totals = [*(f"sum({column})" for column in sums), *(f"max({column})" for column in latest)]
    run(f"""
        WITH taken AS (
            DELETE FROM {table} WHERE ({touched}) IN (SELECT {touched} FROM {table} WHERE NOT merged) RETURNING *
        )
        INSERT INTO {table} ({keys}, {", ".join([*sums, *latest])}, merged)
        SELECT {keys}, {", ".join(totals)}, true
        FROM taken WHERE {by[0]} IN (SELECT id FROM {owner.related_model._meta.db_table})
        GROUP BY {keys} HAVING {having}
    """)
