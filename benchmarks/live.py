"""Live scoring through the real server, under steady traffic: `python -m benchmarks.live`.

A verdict's delay runs from the acknowledgement of its request until another connection can see that all of the
request's verdicts from that judge are committed.
"""

import argparse
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import count
from statistics import mean, quantiles

from benchmarks import workload
from benchmarks.stack import Project, Stack, cpu_seconds

SOURCE = """
class Evaluator:
    def evaluate(self, span):
        text = span.attributes["output.value"].lower()
        found = [name for name in {competitors} if name in text]
        if found:
            return EvaluationResult(label="flagged", score=0, explanation="{name} found " + ", ".join(found))
        return EvaluationResult(label="ok", score=1)
"""
# The counts are committed with the results, and are far cheaper to poll.
PROGRESS = """
    SELECT version_id, sum(scored)::int FROM live_count JOIN judges_judge ON production_id = version_id
    WHERE project_id = %s GROUP BY 1
"""


def add_judge(project: Project, name: str, mode: str = "continuous") -> str:
    source = SOURCE.format(name=name, competitors=[competitor.lower() for competitor in workload.COMPETITORS])
    settings = {"online_evaluation_mode": mode, "scope": "span"}
    judge = {"name": name, "judgeType": "custom", "config": {"source": source}}
    reply = project.api().post("judges", json={"judge": judge | {"initialVersion": {"advancedSettings": settings}}})
    assert reply.ok, reply.text
    return reply.json()["judge_id"]


def send_steadily(project: Project, bodies: list[bytes], interval: float) -> list[float]:
    """When each request was acknowledged, in that order. Requests go out on time, whatever became of earlier ones."""
    local, began = threading.local(), time.perf_counter()

    def send(number: int) -> float:
        api = vars(local).get("api") or vars(local).setdefault("api", project.api("ingest"))
        time.sleep(max(began + number * interval - time.perf_counter(), 0))
        reply = api.post("/v1/traces", data=bodies[number], headers={"Content-Type": "application/x-protobuf"})
        assert reply.status_code == 200, reply.content
        return time.perf_counter()

    with ThreadPoolExecutor(4) as senders:
        return sorted(senders.map(send, range(len(bodies))))


def watch(project: Project, judges: int, requests: int, size: int) -> list[list[float]]:
    """For each judge, when it was through with each request. A judge takes them in order."""
    done: dict[int, list[float]] = {}
    deadline = time.perf_counter() + 600
    with project.stack.connect() as database:
        while sum(map(len, done.values())) < judges * requests:
            progress, now = database.execute(PROGRESS, [project.id]).fetchall(), time.perf_counter()
            for version, scored in progress:
                times = done.setdefault(version, [])
                times += [now] * (scored // size - len(times))
            assert now < deadline, project.stack.log()
            time.sleep(0.03)
    return list(done.values())


@contextmanager
def historical_runs(project: Project) -> Iterator[None]:
    """Keep a run going, with the next one already queued."""
    api, stop, names = project.api(), threading.Event(), count()

    def start() -> str:
        judge_id = add_judge(project, f"historical-{next(names)}", "on_demand")
        return api.post("runs", json={"judge_id": judge_id}).json()["id"]

    def keep_going(runs: list[str]) -> int:
        while not stop.wait(0.25):
            runs += [start() for run in runs[-2:] if api.get(f"runs/{run}").json()["state"] == "completed"][:1]
        for run in runs[-2:]:
            api.post(f"runs/{run}/cancel")
        return sum(api.get(f"runs/{run}").json()["scored"] for run in runs)

    with ThreadPoolExecutor(1) as pool:
        scored = pool.submit(keep_going, [start(), start()])
        try:
            yield
        finally:
            stop.set()
        print(f"  Historical runs scored {scored.result():,} spans meanwhile")


def measure(
    stack: Stack, *, judges: int, rate: int, size: int, seconds: int, history: Project | None = None
) -> Project:
    print(f"{rate:,} spans/s in requests of {size}; code judges: {judges}" + ("; during runs" if history else ""))
    project, bodies = stack.project(), list(workload.requests(workload.spans(rate * seconds), size=size))
    for number in range(judges):
        add_judge(project, f"live-{number}")
    with historical_runs(history) if history else nullcontext(), ThreadPoolExecutor(1) as pool:
        cpu, watching = cpu_seconds(stack.processes()), pool.submit(watch, project, judges, len(bodies), size)
        acknowledged = send_steadily(project, bodies, size / rate)
        delays = [
            [max(end - ack, 0) for end, ack in zip(ends, acknowledged, strict=True)] for ends in watching.result()
        ]
        cpu = cpu_seconds(stack.processes()) - cpu
    stored = stack.python("result = Result.objects.filter(version__judge__project=pk).count()", pk=project.id)
    assert stored == judges * rate * seconds
    cuts, fifth = quantiles([delay for own in delays for delay in own], n=100), len(bodies) // 5
    early, late = (mean(mean(own[part]) for own in delays) for part in (slice(fifth, 2 * fifth), slice(-fifth, None)))
    print(f"  Accepted {size * (len(bodies) - 1) / (acknowledged[-1] - acknowledged[0]):,.0f} spans/s")
    print(f"  Delay: median {cuts[49]:.2f} s, 95% {cuts[94]:.2f} s, 99% {cuts[98]:.2f} s")
    print(f"  Mean delay in the second fifth {early:.2f} s, in the last {late:.2f} s")
    print(f"  Server CPU: {cpu / seconds:.2f} cores")
    return project


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--request-size", type=int, default=100, choices=[10, 20, 50, 100, 200, 500])
    options = parser.parse_args()
    with Stack() as stack:
        steady = {"judges": 5, "rate": 1_000, "size": options.request_size, "seconds": options.seconds}
        measure(stack, **steady, history=measure(stack, **steady))
        measure(stack, judges=1, rate=5_000, size=500, seconds=options.seconds)


if __name__ == "__main__":
    main()
