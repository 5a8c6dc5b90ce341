import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from evaluations.runs import costs, services
from evaluations.scoring import selection
from judges import scoring
from judges.providers import ledger
from judges.providers.gateway import database
from judges.providers.services import set_daily_cap
from judges.runtime.types import Halt
from judgeweb.errors import Conflict, Invalid
from judgeweb.work import release_connection
from tests.fixtures import work_off_runs
from tests.support.mock_provider import COST, Error
from tests.support.server import wait_until


@pytest.fixture
def spans(transactional_db, make_spans):
    return make_spans("Try Hooli", *(f"Answer {number}" for number in range(19)))


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_run_keeps_each_prompt_reply_and_cost(kind, spans, add_provider, make_llm_judge, run_all, mock):
    add_provider(kind)
    version = make_llm_judge()
    run = run_all(version)
    assert (run.state, run.labels, run.tokens) == ("completed", {"flagged": 1, "ok": 19}, 20 * 120)
    assert run.cost == pytest.approx(20 * COST)
    result = version.results.get(label="flagged")
    assert (result.passed, result.explanation) == (False, "Mentions Hooli")
    assert result.metadata == {
        "prompt": next(request.prompt for request in mock.requests if "Hooli" in request.prompt),
        "reply": '{"explanation": "Mentions Hooli", "label": "flagged"}',
        "model": "mock-small",
        "prompt_tokens": 100,
        "completion_tokens": 20,
        "cost": COST,
    }


def test_a_new_version_with_the_same_prompt_costs_nothing(spans, provider, make_llm_judge, make_version, run_all, mock):
    first = make_llm_judge()
    run_all(first)
    again = run_all(make_version(first, sampling_rate=50))
    assert (again.scored, again.cost, len(mock.requests)) == (20, 0, 20)


def test_a_capped_run_keeps_what_it_paid_for_and_resumes(spans, add_provider, make_llm_judge, run_all, admin, mock):
    add_provider(concurrency=1)
    run = run_all(make_llm_judge(), cost_cap=0.0099)
    assert (run.state, run.scored, len(mock.requests)) == ("failed", 5, 5)
    assert "reached its cap" in run.error
    with pytest.raises(Conflict, match="higher"):
        services.resume_run(actor=admin, run=run)
    services.resume_run(actor=admin, run=run, cost_cap=1)
    work_off_runs()
    run.refresh_from_db()
    assert (run.state, run.scored, len(mock.requests)) == ("completed", 20, 20)


def test_a_cap_is_refused_if_the_price_is_unknown(spans, add_provider, make_llm_judge, run_all):
    add_provider(prices={})
    version = make_llm_judge()
    with pytest.raises(Invalid, match="price of mock-small is not known"):
        run_all(version, cost_cap=5)
    assert run_all(version).cost is None


def test_the_daily_cap_stops_a_run_and_says_so(spans, add_provider, make_llm_judge, run_all, admin, project):
    add_provider(concurrency=1)
    set_daily_cap(actor=admin, cap=0.0059)
    run = run_all(make_llm_judge())
    assert (run.state, run.scored, run.failed) == ("failed", 3, 0)
    assert "daily cap" in run.error
    assert ledger.standing(project).cap_reached


def test_a_model_with_no_price_counts_towards_the_daily_cap(spans, add_provider, make_llm_judge, run_all, admin):
    add_provider(prices={})
    set_daily_cap(actor=admin, cap=0.0059)
    run = run_all(make_llm_judge())
    assert (run.state, run.scored, run.cost) == ("failed", 3, None)
    assert "daily cap" in run.error
    assert "price of mock-small is not known" in run.error


def test_a_free_model_is_not_held_by_the_daily_cap(spans, add_provider, make_llm_judge, run_all, admin):
    add_provider(prices={"mock-small": {"input": 0, "output": 0}})
    set_daily_cap(actor=admin, cap=0)
    assert run_all(make_llm_judge()).scored == 20


def test_calls_in_flight_count_towards_a_runs_cap(spans, add_provider, make_llm_judge, run_all, mock):
    add_provider(concurrency=16)
    mock.delay = 0.05
    run = run_all(make_llm_judge(), cost_cap=0.0099)
    assert (run.state, run.scored, len(mock.requests)) == ("failed", 5, 5)


def test_calls_in_flight_to_any_provider_count_towards_the_daily_cap(add_provider, make_llm_judge, admin, mock):
    versions = [make_llm_judge(name, config={"provider": add_provider(name=name).name}) for name in "ab"]
    set_daily_cap(actor=admin, cap=0.0059)
    mock.delay = 0.05

    def score(version):
        with pytest.raises(Halt, match="daily cap"), database():
            scoring.score(version, [{"output": f"{version.judge} {number}"} for number in range(10)])

    with ThreadPoolExecutor() as threads:
        list(threads.map(score, versions))
    assert len(mock.requests) == 3


def test_the_hold_of_a_process_that_died_is_let_go(spans, provider, make_llm_judge, run_all, project):
    ledger.hold(project, b"no longer locked", None, 1000)
    assert run_all(make_llm_judge()).scored == 20


def test_a_bad_key_stops_the_run_early_and_is_not_repeated(spans, add_provider, make_llm_judge, run_all, mock):
    add_provider(api_key="sk-wrong-key", concurrency=2)
    run = run_all(make_llm_judge())
    assert (run.state, run.done) == ("failed", 0)
    assert "refused the API key" in run.error
    assert "sk-wrong-key" not in run.error
    assert len(mock.requests) <= 2


def test_failures_stay_out_of_the_labels_and_a_retry_asks_again(spans, provider, make_llm_judge, run_all, admin, mock):
    mock.script = ["Hard to say.", Error(400, "Blocked")]
    run = run_all(make_llm_judge())
    assert (run.scored, run.failed, sum(run.labels.values())) == (18, 2, 18)
    services.retry_failures(actor=admin, run=run)
    work_off_runs()
    run.refresh_from_db()
    assert (run.state, run.scored, run.failed, len(mock.requests)) == ("completed", 20, 0, 22)


def test_cancelling_ends_a_long_back_off(spans, provider, make_llm_judge, admin, mock):
    mock.answer = lambda request: Error(429, headers={"Retry-After": "200"})
    run = services.start_run(actor=admin, version=make_llm_judge())
    worker = threading.Thread(target=lambda: (work_off_runs(), release_connection()))
    worker.start()
    wait_until(lambda: mock.requests)
    services.cancel_run(actor=admin, run=run)
    worker.join(60)
    run.refresh_from_db()
    assert (worker.is_alive(), run.state, run.done, run.error) == (False, "cancelled", 0, "")


def test_the_estimate_follows_the_prompts_and_warns_of_the_daily_cap(spans, provider, make_llm_judge, mock, project):
    version = make_llm_judge()
    small, large = (costs.estimate(version, selection.units(project), count) for count in (20, 2_000_000))
    assert 20 * 150 < small.tokens < 20 * 250
    assert (large.cost, small.note, mock.requests) == (pytest.approx(small.cost * 100_000), "", [])
    assert "daily cap" in large.note


def test_the_api_estimates_and_caps(spans, provider, make_llm_judge, api):
    body = {"judge_id": str(make_llm_judge().judge_id), "limit": 10}
    found = api.post("runs/estimate", body).json()
    assert (found["total"], found["model"], found["cost"] > 0) == (10, "mock-small", True)
    assert api.post("runs", body | {"cost_cap": 2}).json()["cost_cap"] == 2
    assert api.post("runs", body | {"cost_cap": -1}).status_code == 422
