import logging

import psycopg

from judgeweb.server.logs import OutageFilter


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
