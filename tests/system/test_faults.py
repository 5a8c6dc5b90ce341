import os
import signal

import pytest

from benchmarks import faults
from tests.support.server import Stack, wait_until
from tests.system.runs import UNITS, assert_whole, claims, start_slow_run


def test_nothing_is_lost_or_doubled_through_a_round_of_faults():
    report = faults.run(kills=len(faults.KILLS), seed=7, pause=1)
    assert report.problems == []
    assert set(report.faults) == set(faults.FAULTS)
    assert report.facts["Runs"] and report.facts["Alerts"]


@pytest.fixture(scope="module")
def server():
    with Stack("--workers", "1") as running:
        yield running


def test_run_finishes_by_itself_after_its_worker_is_killed(server):
    project = server.project()
    run = start_slow_run(project)
    [worker] = server.pids["workers"]
    wait_until(lambda: run()["scored"] and claims(server))
    os.kill(worker, signal.SIGKILL)
    assert run()["scored"] < UNITS
    assert_whole(project, run)


def test_ingest_answers_503_while_the_database_refuses_writes_and_then_recovers(server):
    project, body = server.project(), faults.export({1: "ok"})
    with server.connect() as database:

        def refuse_writes(value):
            database.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            database.execute("SELECT pg_reload_conf()")
            wait_until(lambda: database.execute("SHOW default_transaction_read_only").fetchone() == (value,))

        refuse_writes("on")
        refused = project.api("ingest").post("/v1/traces", json=body)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert project.api().get("spans/count").json() == {"count": 0}
        before = server.pids
        refuse_writes("off")
    assert project.api("ingest").post("/v1/traces", json=body).status_code == 200
    assert project.api().get("spans/count").json() == {"count": 2}
    assert server.pids["web_workers"] == before["web_workers"]
    judge = faults.make_judge(project, "rivals")
    run = project.api().post("runs", json={"judge_id": judge["judge_id"]}).json()
    wait_until(lambda: project.api().get(f"runs/{run['id']}").json()["scored"] == 2)
