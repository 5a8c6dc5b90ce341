import logging
import re

import psycopg

from judgeweb.server.logs import OutageFilter
from tests.support.server import Api


def test_refused_request_does_not_put_a_live_link_in_the_log(stack):
    link = re.search(r"http\S+/join/(\S+)/", stack.log())
    assert Api(stack.url).post(link[0]).status_code == 403
    assert "/join/…" in stack.log()
    assert stack.log().count(link[1]) == 1


def test_requests_are_logged_without_their_query(client, db, caplog):
    caplog.set_level(logging.DEBUG, "judgeweb.requests")
    client.get("/sign-in/?next=private")
    assert re.fullmatch(r"GET '/sign-in/' 200 in [\d.]+ s", caplog.messages[-1])


def test_outage_is_one_line_but_other_errors_keep_their_tracebacks(caplog):
    logger = logging.getLogger("tests.outage")
    logger.addFilter(OutageFilter())
    for error in (psycopg.OperationalError("connection refused\nIs it running?"), psycopg.errors.DiskFull("full")):
        for _ in range(2):
            logger.error("The sweep failed", exc_info=error)
    assert [(record.getMessage(), bool(record.exc_info)) for record in caplog.records] == [
        ("The sweep failed: connection refused", False),
        ("The sweep failed", True),
        ("The sweep failed", True),
    ]
