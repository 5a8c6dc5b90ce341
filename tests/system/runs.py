"""A run that lasts long enough for a worker to die in it."""

from benchmarks import faults
from tests.support.server import wait_until

UNITS = 800


def start_slow_run(project, units=UNITS, source=faults.SLOW_SOURCE):
    """Returns a function that fetches the run. One unit in ten is flagged."""
    outputs = {number: "All is well" if number % 10 else "Try Hooli" for number in range(1, units // 2 + 1)}
    assert project.api().post("/v1/traces", json=faults.export(outputs)).status_code == 200
    judge = faults.make_judge(project, "slow", source)
    started = project.api().post("runs", json={"judge_id": judge["judge_id"]}).json()
    return lambda: project.api().get(f"runs/{started['id']}").json()


def claims(stack):
    with stack.connect() as database:
        return database.execute("SELECT count(claim) FROM runs_chunk").fetchone()[0]


def assert_whole(project, run, units=UNITS):
    wait_until(lambda: run()["state"] not in ("queued", "running"), timeout=120, interval=0.2)
    labels = {"flagged": units // 10, "ok": units - units // 10}
    wanted = {"state": "completed", "total": units, "scored": units, "skipped": 0, "failed": 0, "labels": labels}
    assert {name: value for name, value in run().items() if name in wanted} == wanted
    statement = """
        SELECT label, count(*), count(DISTINCT span.id) FROM traces_span AS span
        LEFT JOIN scoring_result ON unit_id = span.id WHERE project_id = %s GROUP BY 1 ORDER BY 1
    """
    with project.stack.connect() as database:
        assert database.execute(statement, [project.id]).fetchall() == [(name, n, n) for name, n in labels.items()]
