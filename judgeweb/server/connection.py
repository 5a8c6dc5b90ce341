"""Reaching the configured database from outside Django's pool."""

from functools import cache

import psycopg
from django.conf import settings
from psycopg.conninfo import make_conninfo

from judgeweb.server.database import DatabaseUnavailable, EmbeddedDatabase


@cache
def embedded_database() -> EmbeddedDatabase | None:
    return EmbeddedDatabase(settings.HOME) if settings.EMBEDDED_DATABASE else None


def connection_parameters() -> dict[str, str]:
    database = settings.DATABASES["default"]
    names = {"host": "HOST", "port": "PORT", "dbname": "NAME", "user": "USER", "password": "PASSWORD"}
    parameters = {**database["OPTIONS"], **{key: database[name] for key, name in names.items() if database.get(name)}}
    return {key: str(value) for key, value in parameters.items() if key != "pool"}


def connection_string() -> str:
    return make_conninfo("", **connection_parameters())


def connect() -> psycopg.Connection:
    try:
        return psycopg.connect(connection_string(), autocommit=True)
    except psycopg.Error as error:
        reason = str(error).partition("\n")[0]
        raise DatabaseUnavailable(f"Cannot use the database: {reason}") from error
