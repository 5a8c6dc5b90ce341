"""A historical run, from the request to the last result stored: `python -m benchmarks.runs`."""

import argparse
import time
from statistics import median

import psutil

from benchmarks import workload
from benchmarks.ingest import bare_decode_rate, send
from benchmarks.stack import Api, Stack, cpu_seconds

RIVALS = [name.lower() for name in workload.COMPETITORS]
EVALUATOR = f"""
class Evaluator:
    def evaluate(self, span):
        output = span.attributes["output.value"].lower()
        for rival in {RIVALS}:
            if rival in output:
                return EvaluationResult(label="flagged", score=0, explanation=f"Mentions {{rival}}")
        return EvaluationResult(label="ok", score=1)
"""
SHAPES = {
    "Evaluator": EVALUATOR,
    "Evaluator that may read any attribute": EVALUATOR.replace("span.attributes[", "dict(span.attributes)["),
    "async Judge": f"""
from judgeval.judges import BinaryResponse, Judge

class NoRivals(Judge[BinaryResponse]):
    async def score(self, data):
        output = data["actual_output"].lower()
        return BinaryResponse(value=not any(rival in output for rival in {RIVALS}), reason="Keywords")
""",
    "async JudgevalScorer": f"""
from judgeval.scorers import JudgevalScorer

class NoRivals(JudgevalScorer):
    def __init__(self):
        super().__init__(score_type="No rivals", threshold=0.5)

    async def a_score_example(self, example):
        output = example.actual_output.lower()
        self.score = float(not any(rival in output for rival in {RIVALS}))
        self.success = self.score >= self.threshold

    def _success_check(self):
        return self.success
""",
    "TypeScript": f"""
import {{ JudgevalScorer }} from "@judgment/sdk";

export class NoRivals extends JudgevalScorer {{
    constructor() {{ super("No rivals", 0.5); }}

    async scoreExample(example) {{
        const output = example.actualOutput.toLowerCase();
        const score = {RIVALS}.some((rival) => output.includes(rival)) ? 0 : 1;
        return {{ name: "No rivals", threshold: this.threshold, score, success: score >= this.threshold }};
    }}
}}
""",
}


def create(api: Api, name: str, config: dict, **settings: object) -> str:
    judge_type = "custom" if "source" in config else "deterministic"
    version: dict = {"advancedSettings": {"scope": "span", **settings}}
    if judge_type == "deterministic":
        labels = [{"name": "flagged", "passes": False}, {"name": "ok", "passes": True}]
        version |= {"scoreType": "categorical", "outputs": [label | {"description": ""} for label in labels]}
    judge = {"name": name, "judgeType": judge_type, "initialVersion": version, "config": config}
    reply = api.post("judges", json={"judge": judge})
    assert reply.ok, reply.text
    return reply.json()["judge_id"]


def run(stack: Stack, api: Api, judge_id: str, **choice: object) -> tuple[dict, float, float]:
    """The finished run, its seconds, and the worker's peak resident megabytes."""
    workers = [psutil.Process(pid) for pid in stack.pids["workers"]]
    started, peak = time.perf_counter(), 0
    state = api.post("runs", json={"judge_id": judge_id, **choice}).json()
    while state["state"] in ("queued", "running"):
        time.sleep(0.1)
        peak = max(peak, sum(worker.memory_info().rss for worker in workers))
        state = api.get(f"runs/{state['id']}").json()
    assert state["state"] == "completed" and not state["failed"], state
    return state, time.perf_counter() - started, peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    spans = workload.spans(options.spans)
    flagged, bodies = workload.stats(spans)["competitor_spans"], list(workload.requests(spans))
    with Stack() as stack:
        project = stack.project()
        api = project.api()
        send(project, bodies)
        for shape, source in SHAPES.items():
            rates, cpu = [], cpu_seconds(stack.processes())
            for attempt in range(options.rounds):
                state, seconds, peak = run(stack, api, create(api, f"{shape} {attempt}", {"source": source}))
                assert sorted(state["labels"].values()) == [flagged, options.spans - flagged], state
                rates.append(options.spans / seconds)
            cost = (cpu_seconds(stack.processes()) - cpu) / options.spans / options.rounds
            print(
                f"{shape}: {median(rates):,.0f} spans/s ({min(rates):,.0f} to {max(rates):,.0f}), "
                f"{cost * 1e6:.0f} µs of CPU a span, worker peak {peak:.0f} MB "
                f"(bare decode: {bare_decode_rate(bodies):,.0f}/s)"
            )


if __name__ == "__main__":
    main()
