"""What the log says about requests, and how it stays readable while the database is down."""

import logging
import re
import time
from collections.abc import Callable

import psycopg
from django.http import HttpRequest, HttpResponse

logger = logging.getLogger("judgeweb.requests")

QUIET_SECONDS = 60
SLOW_SECONDS = 2
LINK_TOKEN = re.compile(r"(/join|/v1/code|/password/[\w-]+)/[\w:-]{30,}")


def request_log(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware that logs slow requests, and at the DEBUG level all. The query is left out, as it can quote spans."""

    def timed(request: HttpRequest) -> HttpResponse:
        began = time.monotonic()
        response = get_response(request)
        seconds = time.monotonic() - began
        level = logging.INFO if seconds > SLOW_SECONDS else logging.DEBUG
        logger.log(level, "%s %r %d in %.3f s", request.method, request.path, response.status_code, seconds)
        return response

    return timed


class Line(logging.Formatter):
    """Hides the token of an invitation, password or code link: Django logs the path of each request that it refuses."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return LINK_TOKEN.sub(r"\1/…", super().format(record))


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
