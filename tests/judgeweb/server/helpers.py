from tests.support.server import wait_until


def worker_answers(stack):
    """Ring, and wait until a listening worker has taken the message."""
    stack.python("from judgeweb.work import ring; ring('evaluations.runs.tasks.work', False)")
    with stack.connect() as database:
        # A worker that only polled would take it too, but late.
        wait_until(lambda: database.execute("SELECT FROM pg_stat_activity WHERE query LIKE 'LISTEN %'").rowcount)
        return wait_until(lambda: database.execute("SELECT count(*) FROM pgmq.q_celery").fetchone() == (0,))


def one_span(number):
    span = {"traceId": f"{number:032x}", "spanId": f"{number:016x}", "name": "answer"}
    span |= {"startTimeUnixNano": "1780000000000000000", "endTimeUnixNano": "1780000001000000000"}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def count_spans(stack, project):
    return stack.python("result = Span.objects.filter(project_id=project).count()", project=project.id)
