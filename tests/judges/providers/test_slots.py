"""Two `Slots` for one provider have separate sessions, as two processes do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import workload
from benchmarks.ingest import send
from benchmarks.models import create
from judges.providers.slots import Slots, Urgency
from tests.support.mock_provider import MockProvider
from tests.support.server import Stack, wait_until


def take(slots, request, urgency=Urgency.RUN, limit=1, check=lambda: None):
    return slots.take(request, limit, urgency, 0, check)


def give_up_after(checks):
    left = iter(range(checks))

    def check():
        if next(left, None) is None:
            raise TimeoutError

    return check


def test_the_limit_and_identical_requests_hold_across_processes(db):
    here, there = Slots(1), Slots(1)
    assert (take(here, b"a", limit=2), take(there, b"b", limit=2)) == (0, 1)
    for request, limit in ((b"c", 2), (b"a", 3)):
        with pytest.raises(TimeoutError):
            take(there, request, limit=limit, check=give_up_after(3))
    here.give_back(b"a", 0)
    assert take(there, b"a", limit=2) == 0
    there.give_back(b"a", 0)
    there.give_back(b"b", 1)


def test_a_run_cannot_retake_a_slot_that_live_scoring_is_waiting_for(db):
    run, live, checks = Slots(1), Slots(1), []
    take(run, b"a")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(take, live, b"b", Urgency.LIVE, check=lambda: checks.append(1))
        wait_until(lambda: len(checks) > 1)
        run.give_back(b"a", 0)
        with pytest.raises(TimeoutError):
            take(run, b"c", check=give_up_after(3))
        live.give_back(b"b", waiting.result())


def test_a_killed_worker_frees_its_slots_and_only_calls_in_flight_are_paid_again():
    with Stack() as stack, MockProvider(delay=0.1) as mock:
        project = stack.project()
        send(project, list(workload.requests(workload.spans(130))))
        api = project.api()
        api.post("providers", json=mock.settings(concurrency=6))
        judge = create(project, "prompt", {"prompt": "{span_id}"})
        run = f"runs/{api.post('runs', json={'judge_id': judge}).json()['id']}"
        wait_until(lambda: len(mock.requests) > 30)
        assert mock.most_in_flight == 6
        stack.kill("workers")
        wait_until(lambda: api.get(run).json()["state"] == "completed")
        assert api.get(run).json()["scored"] == 130
        assert 130 <= len(mock.requests) <= 136
