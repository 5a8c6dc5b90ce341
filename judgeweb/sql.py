"""The few things that we ask of PostgreSQL beyond the ORM."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from django.contrib.postgres.fields import ArrayField
from django.db import OperationalError, connection, models, transaction
from psycopg.errors import QueryCanceled

from judgeweb.errors import Refused


class TooSlow(Refused):
    status = 422
    code = "too_slow"


@models.BigIntegerField.register_lookup
class AnyOf(models.Lookup):
    """`id__any=ids` is `id__in=ids` with a single parameter, which is many times quicker for thousands of ids.

    Django inspects each item of a list or tuple first, so a set or a dict is quicker still.
    """

    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::bigint[])", (*params, id_array(self.rhs))


models.ForeignKey.register_lookup(AnyOf)


class IdsField(ArrayField):
    """Thousands of ids. An `ArrayField` would prepare each in Python."""

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return id_array(value) if isinstance(value, list) else value


class Has(models.Exists):
    """`Exists`, kept from becoming a join.

    Until its statistics know of a new project or version, PostgreSQL expects one row of each, and joins them by
    comparing every row with every other. This takes linear time whatever it believes: a look-up for each row, or,
    in a query that reads to the end, one hash table if that seems cheaper.
    """

    def as_sql(self, compiler: Any, connection: Any, template: str | None = None, **extra: Any) -> Any:
        template = "EXISTS(%(subquery)s OFFSET 0)" if compiler.query.is_sliced else "(EXISTS(%(subquery)s) IS TRUE)"
        return super().as_sql(compiler, connection, template, **extra)


def place_in(ids: list[int], column: models.F) -> models.Func:
    template = f"array_position(ARRAY{ids}::int[], %(expressions)s)"
    return models.Func(column, template=template, output_field=models.IntegerField())


def run(statement: str, *parameters: Any) -> list[Any]:
    """The rows of a statement, if it gives any."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def lock(what: str, key: int = 0, *, shared: bool = False) -> None:
    """Wait for an advisory lock, and hold it until the transaction ends. `key` has at most 31 bits."""
    run(f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}(hashtext(%s), %s)", what, key)


def try_lock(what: str) -> bool:
    """False if another transaction is at it."""
    return run("SELECT pg_try_advisory_xact_lock(hashtext(%s))", what)[0][0]


def json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def id_array(ids: Iterable[int]) -> str:
    return "{" + json_text(list(ids))[1:-1] + "}"


@contextmanager
def setting(name: str, value: object) -> Iterator[None]:
    """One of PostgreSQL's settings, for the queries in the block."""
    with transaction.atomic():
        run(f"SET LOCAL {name} = %s", value)
        yield
        run(f"SET LOCAL {name} TO DEFAULT")


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Stop any query in the block that takes longer. Users' filters can ask for a scan of everything."""
    try:
        with setting("statement_timeout", int(seconds * 1000)):
            yield
    except OperationalError as error:
        if isinstance(error.__cause__, QueryCanceled):
            raise TooSlow(f"The search was stopped after {seconds:g} s. Narrow the time range or the filter.") from None
        raise
