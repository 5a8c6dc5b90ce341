"""The guardrail call with one Python judge, over HTTP to the real server: `python -m benchmarks.check`."""

import argparse
import json
import time
from http.client import HTTPConnection
from statistics import quantiles

from benchmarks import workload
from benchmarks.live import add_judge
from benchmarks.stack import Stack, cpu_seconds

WARM_UP = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2_000)
    outputs = [workload.output_of(span) for span in workload.spans(WARM_UP + parser.parse_args().calls)]
    with Stack() as stack:
        project, times = stack.project(), []
        add_judge(project, "no-competitors", "on_demand")
        headers = {"Authorization": f"Bearer {project.keys['ingest']}", "Content-Type": "application/json"}
        connection = HTTPConnection("127.0.0.1", stack.port)
        for number, output in enumerate(outputs):
            if number == WARM_UP:
                cpu, times = cpu_seconds(stack.processes()), []
            body = json.dumps({"judges": ["no-competitors"], "span": {"attributes": {"output.value": output}}}).encode()
            began = time.perf_counter()
            connection.request("POST", f"/v1/projects/{project.slug}/check", body, headers)
            reply = json.load(connection.getresponse())
            times.append((time.perf_counter() - began) * 1000)
            assert reply["passed"] is not any(name in output for name in workload.COMPETITORS), reply
        cost = (cpu_seconds(stack.processes()) - cpu) / len(times) * 1000
    cuts = quantiles(times, n=100)
    print(f"Median {cuts[49]:.1f} ms, 95% {cuts[94]:.1f} ms, 99% {cuts[98]:.1f} ms; {cost:.1f} ms of server CPU a call")


if __name__ == "__main__":
    main()
