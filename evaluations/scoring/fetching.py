from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
from psycopg import Cursor


def fetch(values: QuerySet) -> list[tuple]:
    """The rows of a `values_list` of plain columns, read in binary by psycopg's C code.

    Django reads each time through Python, which takes longer than a judge does.
    """
    try:
        statement = connection.ops.compose_sql(*values.query.sql_with_params())  # type: ignore[attr-defined]
    except EmptyResultSet:
        return []
    return fetch_sql(statement)


def fetch_sql(statement: str, parameters: dict[str, Any] | None = None) -> list[Any]:
    connection.ensure_connection()
    with connection.wrap_database_errors, Cursor(connection.connection) as cursor:
        return cursor.execute(statement, parameters, binary=True, prepare=False).fetchall()
