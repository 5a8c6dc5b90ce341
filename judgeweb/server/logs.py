"""Keeping the log readable while the database is down, when every thread fails in the same way each second."""

import logging
import time

import psycopg

QUIET_SECONDS = 60


class OutageFilter(logging.Filter):
    """Lets each complaint about a lost connection through once a minute, as one line."""

    def __init__(self) -> None:
        super().__init__()
        self.last_logged: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        if error and _is_lost_connection(error.__cause__ or error):
            reason = str(error).partition("\n")[0]
            record.msg, record.args, record.exc_info = f"{record.getMessage()}: {reason}", (), None
        elif record.name != "psycopg.pool":
            return True
        place, now = (record.pathname, record.lineno), time.monotonic()
        if now - self.last_logged.get(place, -QUIET_SECONDS) < QUIET_SECONDS:
            return False
        self.last_logged[place] = now
        return True


def _is_lost_connection(error: BaseException) -> bool:
    # An error with no code came from the client library; codes from 57P say that the server is stopping or starting.
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "57P").startswith("57P")
