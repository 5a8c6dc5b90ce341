"""Bringing the database up to date, and refusing one that would give wrong answers."""

import logging

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from judgeweb.server import broker
from judgeweb.server.connection import connect
from judgeweb.server.database import DatabaseUnavailable

logger = logging.getLogger(__name__)

OLDEST_POSTGRESQL = 15


def prepare_database(*, adopt_secret_key: bool = False) -> None:
    """Safe to call from several processes and machines at once, and quick when nothing is due."""
    with connect() as session:
        check_server(session)
        session.execute("SELECT pg_advisory_lock(hashtext('judgeweb.prepare'))")
        broker.install(session)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            logger.info("Bringing the database's tables up to date.")
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        check_secret_key(session, adopt=adopt_secret_key)


def check_server(session: psycopg.Connection) -> None:
    if (major := session.info.server_version // 10000) < OLDEST_POSTGRESQL:
        raise DatabaseUnavailable(f"The database is PostgreSQL {major}; Judgeweb needs {OLDEST_POSTGRESQL} or later.")
    unicode = session.info.parameter_status("server_encoding") == "UTF8"
    if not unicode or session.execute("SELECT upper('éж') = 'ÉЖ' AND 'É' ILIKE 'é'").fetchone() != (True,):
        raise DatabaseUnavailable(
            "The database's encoding or locale cannot match upper and lower case beyond ASCII, so searches would miss "
            "spans. Use one made with: CREATE DATABASE judgeweb TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'"
        )


def check_secret_key(session: psycopg.Connection, *, adopt: bool) -> None:
    """A machine with another key could not read stored secrets, and would store some that the rest cannot."""
    fingerprint = salted_hmac("judgeweb.secret_key", "fingerprint", algorithm="sha256").hexdigest()
    if session.execute("SELECT to_regclass('judgeweb_secret_key')").fetchone() == (None,):
        session.execute("CREATE TABLE judgeweb_secret_key (fingerprint text NOT NULL)")
    if adopt:
        session.execute("DELETE FROM judgeweb_secret_key")
    known = session.execute("SELECT fingerprint FROM judgeweb_secret_key").fetchone()
    if known is None:
        session.execute("INSERT INTO judgeweb_secret_key VALUES (%s)", [fingerprint])
    elif known != (fingerprint,):
        raise DatabaseUnavailable(
            "This database is used with another secret key. Set JUDGEWEB_SECRET_KEY to that one (the first machine "
            "keeps it in $JUDGEWEB_HOME/secret_key), or, if it is lost, run: judgeweb adopt_secret_key"
        )
