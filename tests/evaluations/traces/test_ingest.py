from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from random import Random

import pytest
from django.db import connection

from evaluations.traces.ingest import Ingested, ingest
from evaluations.traces.models import Arrival, Session, Span, Trace, sample_of
from evaluations.traces.records import from_attributes
from tests.evaluations.traces.exports import START, TRACE, send, span
from tests.fixtures import NOON


def everything():
    return [list(model.objects.order_by("pk").values()) for model in (Span, Trace, Session, Arrival)]


def arrived():
    return [arrival.span_ids for arrival in Arrival.objects.filter(gained="").order_by("pk")]


def test_a_resend_changes_nothing(api):
    spans = [span(2, parent=1), span(1, {"session.id": "s", "output.value": "done"})]
    send(api, *spans, *spans)
    before = everything()
    send(api, *spans)
    assert everything() == before
    assert [len(rows) for rows in before] == [2, 1, 1, 1]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_an_opening_copy_waits_and_the_finished_one_wins(api, order):
    copies = [
        span(1, {"judgment.update_id": 0}, endTimeUnixNano=START),
        span(1, {"judgment.update_id": 1, "judgment.output": "done"}),
    ]
    send(api, copies[order[0]])
    first = Span.objects.get()
    assert first.finished == Trace.objects.get().root_ended == bool(arrived()) == (order[0] == 1)
    send(api, copies[order[1]])
    row, trace = Span.objects.get(), Trace.objects.get()
    assert (row.pk, row.output, row.finished, row.revision) == (first.pk, "done", True, order[1])
    assert (trace.span_count, trace.root_ended, trace.end_time, trace.revision) == (1, True, row.end_time, order[1])
    assert arrived() == [[row.pk]]


def test_an_ordinary_span_of_no_length_is_finished_and_a_fuller_copy_replaces_it(api):
    send(api, span(1, endTimeUnixNano=START))
    assert Span.objects.get().finished
    send(api, span(1, {"output.value": "done"}))
    row = Span.objects.get()
    assert (row.output, row.revision, arrived()) == ("done", 1, [[row.pk], [row.pk]])


def test_orphans_are_kept_and_a_late_root_brings_its_session(api):
    send(api, span(2, parent=1, startTimeUnixNano=START - 10**9))
    assert (Trace.objects.get().root_ended, len(arrived())) == (False, 1)
    send(api, span(1, {"session.id": "s"}))
    send(api, span(3, parent=1))
    trace, session = Trace.objects.get(), Session.objects.get()
    assert (trace.span_count, trace.root_ended, trace.in_session, trace.revision) == (3, True, session, 2)
    assert (session.trace_count, session.start_time, session.revision) == (1, trace.start_time, 1)
    assert list(Span.objects.values_list("session_id", "revision").distinct()) == [("s", 0)]
    assert (Span.objects.first().sample, session.sample) == (sample_of(TRACE), sample_of("s"))


def test_the_roots_session_outranks_one_that_a_library_made_up(api):
    send(
        api,
        span(2, {"gen_ai.operation.name": "chat", "gen_ai.conversation.id": "made-up"}, parent=1),
        span(3, parent=1),
    )
    send(api, span(1, {"session.id": "real"}))
    assert Trace.objects.get().in_session.session_id == "real"
    assert list(Session.objects.values_list("session_id", "trace_count")) == [("real", 1)]
    assert [row.session_id for row in Span.objects.order_by("span_id")] == ["real", "made-up", "real"]


def test_history_is_not_announced_and_projects_are_apart(project, other_project):
    record = from_attributes({"session.id": "s"})
    for each in (project, other_project):
        assert ingest(project=each, records=[record], live=False) == Ingested(new=1)
    assert [len(rows) for rows in everything()] == [2, 2, 2, 0]


def test_tags_may_come_before_the_spans(api):
    for tags in (["a", "b"], ["b", "c"]):
        assert api.post(f"traces/{TRACE.upper()}/tags", {"tags": tags}).json() == {"success": True}
    send(api, span(1))
    trace = Trace.objects.get()
    assert (trace.tags, trace.span_count, trace.end_time) == (["a", "b", "c"], 1, Span.objects.get().end_time)
    assert api.post("traces/xyz/tags", {"tags": ["a"]}).status_code == 422


@pytest.mark.django_db(transaction=True)
def test_concurrent_overlapping_deliveries_store_and_announce_each_span_once(project):
    records = [
        from_attributes(
            {"session.id": f"s{trace % 3}"} if step == 0 else {},
            trace_id=f"{trace:032x}",
            span_id=f"{step:016x}",
            parent_id=f"{0:016x}" if step else None,
            start_time=NOON + timedelta(seconds=trace + step),
        )
        for trace in range(30)
        for step in range(4)
    ]

    def deliver(seed):
        shuffled = Random(seed).sample(records, len(records))
        try:
            return sum(ingest(project=project, records=shuffled[at : at + 15]).new for at in range(0, 120, 15))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(deliver, range(4))) == 120
    assert sorted(pk for ids in arrived() for pk in ids) == sorted(Span.objects.values_list("pk", flat=True))
    assert set(Trace.objects.values_list("span_count", "root_ended")) == {(4, True)}
    sessions = [(row.trace_count, (row.end_time - row.start_time).seconds) for row in Session.objects.all()]
    assert sessions == [(10, 30)] * 3
    assert not Span.objects.filter(session_id=None).exists()
