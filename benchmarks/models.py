"""An LLM judge's run against a mock that answers in 500 ms, with a limit of 64: `python -m benchmarks.models`.

Also measures how soon a code evaluator scores a live span, before the run and during it.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from statistics import median, quantiles

from benchmarks import workload
from benchmarks.ingest import send
from benchmarks.stack import Project, Stack, cpu_seconds, wait_until
from tests.support.mock_provider import MockProvider

LABELS = [{"name": "flagged", "passes": False}, {"name": "ok", "passes": True}]
SOURCE = """\
class Evaluator:
    def evaluate(self, span):
        return EvaluationResult(label="flagged" if "Hooli" in span.attributes["output.value"] else "ok")
"""


def create(project: Project, judge_type: str, config: dict, **settings: object) -> str:
    first = {"scoreType": "categorical", "outputs": LABELS, "advancedSettings": {"scope": "span", **settings}}
    judge = {"name": judge_type, "judgeType": judge_type, "config": config, "initialVersion": first}
    reply = project.api().post("judges", json={"judge": judge})
    assert reply.ok, reply.text
    return reply.json()["judge_id"]


def live_latencies(project: Project, bodies: Iterator[bytes], go_on: Callable[[int], bool]) -> list[float]:
    """Seconds from sending one span to its result being in the database, a few times a second."""
    seconds: list[float] = []
    query = """
        SELECT count(*) FROM scoring_result WHERE version_id IN
        (SELECT production_id FROM judges_judge WHERE project_id = %s)
    """
    with project.stack.connect() as database, project.api("ingest") as api:
        while go_on(len(seconds)):
            [before] = database.execute(query, [project.id]).fetchone()
            body, sent = next(bodies), time.perf_counter()
            api.post("/v1/traces", data=body, headers={"Content-Type": "application/x-protobuf"})
            while database.execute(query, [project.id]).fetchone() == (before,):
                time.sleep(0.01)
            seconds.append(time.perf_counter() - sent)
            time.sleep(0.25)
    return seconds


def summary(seconds: list[float]) -> str:
    return f"median {median(seconds) * 1000:.0f} ms, p95 {quantiles(seconds, n=20)[-1] * 1000:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5000)
    parser.add_argument("--limit", type=int, default=64)
    parser.add_argument("--delay", type=float, default=0.5)
    options = parser.parse_args()
    with Stack() as stack, MockProvider(options.delay) as mock:
        history, live = stack.project(), stack.project()
        api = history.api()
        send(history, list(workload.requests(workload.spans(options.spans))))
        api.post("providers", json=mock.settings(concurrency=options.limit)).raise_for_status()
        # The id makes every prompt different, so that the cache answers none.
        judge = create(history, "prompt", {"prompt": "Does this name a competitor? {span_id} {output}"})
        create(live, "custom", {"source": SOURCE}, online_evaluation_mode="continuous", online_environment_names=[])
        bodies = workload.requests(workload.spans(5000, seed=2), size=1)
        print("Live code evaluator, idle:", summary(live_latencies(live, bodies, lambda done: done < 21)[1:]))

        cpu, started = cpu_seconds(stack.processes()), time.perf_counter()
        run = f"runs/{api.post('runs', json={'judge_id': judge}).json()['id']}"

        def far_from_the_end(_: int) -> bool:
            progress = api.get(run).json()
            return progress["state"] in ("queued", "running") and progress["scored"] < 0.9 * progress["total"]

        during = live_latencies(live, bodies, far_from_the_end)
        ended = wait_until(lambda: (now := api.get(run).json())["state"] != "running" and now, timeout=600)
        seconds, cpu = time.perf_counter() - started, cpu_seconds(stack.processes()) - cpu
        assert ended["scored"] == len(mock.requests) == options.spans, ended
        rate, ideal = options.spans / seconds, options.limit / options.delay
        print("Live code evaluator, during the run:", summary(during))
        print(f"Run: {rate:.1f} verdicts/s, {rate / ideal:.1%} of the ideal {ideal:g}, from the request to its end")
        print(
            f"At most {mock.most_in_flight} calls at once; {cpu / options.spans * 1000:.1f} ms of server CPU a verdict"
        )


if __name__ == "__main__":
    main()
