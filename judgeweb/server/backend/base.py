"""Django's PostgreSQL backend, with a pool that fails quickly while the database is down and recovers at once."""

import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

BUSY_POOL_SECONDS = 30


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if self.pool is None:
            return super().get_new_connection(conn_params)
        connection = self._from_pool(conn_params)
        try:
            self.pool.check_connection(connection)
        except psycopg.OperationalError:
            # One dead connection means that all are. CONN_HEALTH_CHECKS would find them one by one, doubling a
            # pause after each, until the request timed out.
            self.pool.putconn(connection)
            self.pool.check()
            return self._from_pool(conn_params)
        return connection

    def _from_pool(self, conn_params: dict[str, Any]) -> Any:
        """Wait long for a pool that is busy, but not for one that cannot connect: an exporter needs time to retry."""
        deadline = time.monotonic() + BUSY_POOL_SECONDS
        while True:
            failures = self._failures()
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                if self._failures() > failures or time.monotonic() > deadline:
                    raise

    def _failures(self) -> int:
        return self.pool.get_stats().get("connections_errors", 0)
