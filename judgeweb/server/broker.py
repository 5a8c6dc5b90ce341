"""Celery's broker inside PostgreSQL: kombu's PGMQ transport, cut down to what a doorbell needs.

The queue is unlogged and a message is deleted as it is read, because a lost one costs only the wait for the next sweep.
"""

import logging
import os
import time
from functools import cache
from typing import Any

import psycopg
from kombu.transport import pgmq
from pgmq import PGMQueue
from pgmq.install import get_embedded_install_sql
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool

from judgeweb.server.connection import connection_string

logger = logging.getLogger(__name__)

QUEUE = "celery"


def install(connection: psycopg.Connection) -> None:
    """Create the queue where it is missing, and drop the messages that piled up while no worker ran."""
    with connection.transaction():
        if connection.execute("SELECT to_regnamespace('pgmq')").fetchone() == (None,):
            connection.execute(get_embedded_install_sql())
        if connection.execute("SELECT to_regclass(%s)", [f"pgmq.q_{QUEUE}"]).fetchone() == (None,):
            connection.execute("SELECT pgmq.create_unlogged(%s)", [QUEUE])
        connection.execute(f"DELETE FROM pgmq.q_{QUEUE} WHERE enqueued_at < now() - interval '1 minute'")


@cache
def _pool(process_id: int) -> ConnectionPool:
    """One pool for all of a process's channels. PGMQ's own would drop TLS options and misread a password's spaces."""
    return ConnectionPool(
        connection_string(),
        kwargs={"autocommit": True, "prepare_threshold": None},
        check=ConnectionPool.check_connection,
        min_size=1,
        max_size=2,
        num_workers=1,
        timeout=2,
        reconnect_timeout=2,
        open=True,
    )


class Channel(pgmq.Channel):
    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        """`install` has made it."""

    def _maybe_enable_notify(self, queue: str, queue_name: str | None = None) -> None:
        self.connection._register_notify_queue(queue)

    def _put(self, queue: str, message: dict[str, Any], **kwargs: Any) -> None:
        # Notifying here, not by PGMQ's trigger, spares senders from queueing on the trigger's throttle row.
        with _pool(os.getpid()).connection() as connection:
            connection.execute(
                "SELECT pgmq.send(%s::text, %s), pg_notify(%s, '')", [queue, Jsonb(message), f"pgmq.q_{queue}.INSERT"]
            )

    def _get_bulk(self, queue: str, *args: Any, **kwargs: Any) -> None:
        # One at a time, so that a burst is shared among the workers.
        self.connection._deliver(self._get(queue, no_ack=True), queue)

    def _pgmq_message_to_python(self, pgmq_message: Any, queue: str) -> dict[str, Any]:
        return pgmq_message.message


class Transport(pgmq.Transport):
    Channel = Channel

    def __init__(self, client: Any, **kwargs: Any) -> None:
        client.transport_options = {**client.transport_options, "use_notify": True}
        super().__init__(client, **kwargs)

    def _create_pgmq_client(self) -> PGMQueue:
        return PGMQueue(pool=_pool(os.getpid()), init_extension=False)

    def _get_notify_waiter(self) -> pgmq._NotifyWaiter:
        self._notify_waiter: pgmq._NotifyWaiter = self._notify_waiter or pgmq._NotifyWaiter(connection_string())
        return self._notify_waiter

    def verify_connection(self, connection: Any) -> bool:
        """Asked before every read. The pool checks its own connections."""
        return True

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        try:
            # A worker notices a request to stop only between two calls.
            super().drain_events(connection, min(timeout or 0.5, 0.5))
        except psycopg.OperationalError as error:
            # The pool reconnects by itself. Celery would rebuild its consumer, with pauses of up to half a minute.
            logger.warning("Waiting for the database", exc_info=error)
            time.sleep(1)
            raise TimeoutError from error
