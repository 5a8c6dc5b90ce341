"""Spans committed per second through the real server: `python -m benchmarks.ingest`."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks import workload
from benchmarks.stack import Project, Stack, cpu_seconds


def bare_decode_rate(bodies: list[bytes]) -> float:
    """Spans a second that one process merely decodes: a measure of how fast the machine is right now."""
    started, count = time.perf_counter(), 0
    for body in bodies[:40]:
        for span in ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans:
            count += bool({pair.key: pair.value.string_value for pair in span.attributes})
    return count / (time.perf_counter() - started)


def send(project: Project, bodies: list[bytes], senders: int = 2) -> float:
    """Send every request, each sender waiting for its answer as an exporter does. Returns the seconds taken."""
    waiting = iter(bodies)

    def sender(_: int) -> None:
        with project.api("ingest") as api:
            for body in waiting:
                reply = api.post("/v1/traces", data=body, headers={"Content-Type": "application/x-protobuf"})
                assert (reply.status_code, reply.content) == (200, b""), reply.content

    started = time.perf_counter()
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(sender, range(senders)))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=100_000)
    parser.add_argument("--senders", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    bodies = list(workload.requests(workload.spans(options.spans)))
    rates = []
    with Stack() as stack:
        for _ in range(options.rounds):
            project, bare, cpu = stack.project(), bare_decode_rate(bodies), cpu_seconds(stack.processes())
            rates.append(options.spans / send(project, bodies, options.senders))
            cost = (cpu_seconds(stack.processes()) - cpu) / options.spans
            assert stack.python("result = Span.objects.filter(project=pk).count()", pk=project.id) == options.spans
            print(f"{rates[-1]:,.0f} spans/s, {cost * 1e6:.0f} µs of server CPU a span (bare decode: {bare:,.0f}/s)")
    print(f"Median: {median(rates):,.0f} spans/s committed; senders: {options.senders}")


if __name__ == "__main__":
    main()
