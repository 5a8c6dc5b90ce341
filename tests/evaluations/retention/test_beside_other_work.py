import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection, transaction
from django.db.models import Count

from evaluations.retention.services import delete_trace
from evaluations.review.models import Review
from evaluations.review.services import Opinion, add_reviews
from evaluations.scoring import totals
from evaluations.scoring.models import Result
from evaluations.scoring.services import score_units, store
from evaluations.traces.ingest import ingest
from evaluations.traces.models import Session, Span, Trace
from evaluations.traces.records import from_attributes
from judgeweb.errors import NotFound
from tests.fixtures import NOON


def test_a_result_or_label_that_comes_too_late_is_not_stored(admin, make_spans, make_judge):
    gone, kept = make_spans("a", "b")
    version = make_judge()
    scored = score_units(version, "span", [gone.pk, kept.pk])
    delete_trace(actor=admin, trace_id=gone.trace_id)
    assert [row.unit_id for row in store(scored)] == [kept.pk]
    with pytest.raises(NotFound):
        add_reviews(actor=admin, judge=version.judge, opinions=[Opinion("span", gone.pk, "ok")])


def test_the_books_balance_when_everything_happens_at_once(transactional_db, admin, project, make_judge):
    version, trace_ids = make_judge(), [f"{number:032x}" for number in range(1, 13)]

    def send(rng):
        chosen = [(pk, {"output.value": "a", "session.id": f"s{int(pk, 16) % 3}"}) for pk in rng.sample(trace_ids, 4)]
        ingest(
            project=project, records=[from_attributes(a, trace_id=pk, name="n", start_time=NOON) for pk, a in chosen]
        )

    def score(rng):
        scored = score_units(version, "span", list(Span.objects.values_list("pk", flat=True)))
        with transaction.atomic():
            store(scored)

    def label(rng):
        for pk in Span.objects.order_by("?").values_list("pk", flat=True)[:1]:
            add_reviews(actor=admin, judge=version.judge, opinions=[Opinion("span", pk, "ok")])

    def delete(rng):
        delete_trace(actor=admin, trace_id=rng.choice(trace_ids))

    def repeat(seed, step):
        rng = random.Random(seed)
        try:
            for _ in range(30):
                with suppress(NotFound):
                    step(rng)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(repeat, range(6), [send, send, score, label, delete, delete]))
    assert project.audit.filter(action="trace.delete").exists()
    for model in (Result, Review):
        assert not model.objects.exclude(unit_id__in=Span.objects.values("pk")).exists()
    assert totals.of([version])[version.pk].count == Result.objects.count()
    assert dict(Trace.objects.values_list("pk", "span_count")) == dict(
        Span.objects.values_list("in_trace").annotate(Count("pk"))
    )
    assert dict(Session.objects.values_list("pk", "trace_count")) == dict(
        Trace.objects.values_list("in_session").annotate(Count("pk"))
    )
