"""Ingest, live scoring, runs and webhooks at once, while parts of the server are killed. Then the books are checked.

    python -m benchmarks.faults [--kills 60] [--seed 1]

The seed fixes the traffic, the order of the faults and the pauses between them. The test suite runs a short form.
"""

import argparse
import json
import os
import random
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import requests

from tests.support.server import Project, Stack, wait_until

KILLS = ("web", "web_workers", "workers", "postgres")
FAULTS = (*KILLS, "broker")
RUN_SIZE = 400

SLOW_SOURCE = """\
import time

class Evaluator:
    def evaluate(self, span):
        time.sleep(0.005)
        return EvaluationResult(label="flagged" if "Hooli" in span.output else "ok")
"""

MAKE_JUDGE = """
from judges.runtime import code
from judges.runtime.types import Output
from judges.services.drafts import new_draft
from judges.services.versions import create_judge
from judgeweb.accounts.access import Actor

keywords = {"expression": {"check": "contains_any", "field": "output", "keywords": ["Hooli"]}}
draft = new_draft(
    project=Project.objects.get(pk=project),
    name=name,
    judge_type="custom" if source else "deterministic",
    score_type="categorical",
    config=code.from_source(source) if source else keywords,
    outputs=[Output("flagged", False), Output("ok", True)],
    **settings,
)
version = create_judge(actor=Actor.for_command(draft.judge.project), draft=draft)
result = {"judge_id": version.judge_id, "version_id": version.pk}
"""

PENDING = """
    SELECT (SELECT count(*) FROM traces_arrival) + (SELECT count(*) FROM live_wait) + (SELECT count(*) FROM live_job)
        + (SELECT count(*) FROM runs_run WHERE state IN ('queued', 'running'))
        + (SELECT count(*) FROM alerts_delivery WHERE state = 'pending')
"""


def make_judge(project: Project, name: str, source: str = "", **settings: object) -> dict:
    """It flags "Hooli": by template, or by code if given a `source`."""
    return project.stack.python(MAKE_JUDGE, project=project.id, name=name, source=source, settings=settings)


def export(outputs: dict[int, str]) -> dict:
    """A request with a trace of two spans for each number. Both spans have its output."""
    spans = [
        {
            "traceId": f"{number:032x}",
            "spanId": f"{2 * number + child:016x}",
            "parentSpanId": f"{2 * number:016x}" if child else "",
            "name": "answer",
            "startTimeUnixNano": str(1_780_000_000 * 10**9 + number),
            "endTimeUnixNano": str(1_780_000_001 * 10**9 + number),
            "attributes": [{"key": "output.value", "value": {"stringValue": output}}],
        }
        for number, output in outputs.items()
        for child in (0, 1)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


class Exporter(threading.Thread):
    """Sends each batch again until it is acknowledged, as an OTLP exporter does."""

    def __init__(self, project: Project, seed: int) -> None:
        super().__init__(daemon=True)
        self.api, self.random, self.done = project.api("ingest"), random.Random(seed), threading.Event()
        self.acknowledged: dict[int, str] = {}
        self.replies: Counter[int | str] = Counter()

    def run(self) -> None:
        numbers = count(1)
        while not self.done.wait(0.05):
            outputs = self.random.choices(["Try Hooli", "All is well"], [1, 19], k=self.random.randint(1, 12))
            batch = {next(numbers): output for output in outputs}
            while self.send(batch) != 200:
                time.sleep(0.1)
            self.acknowledged |= batch

    def send(self, batch: dict[int, str]) -> int | str:
        try:
            reply: int | str = self.api.post("/v1/traces", json=export(batch)).status_code
        except requests.RequestException:
            reply = "no reply"
        self.replies[reply] += 1
        return reply


class Receiver(BaseHTTPRequestHandler):
    """Slow to answer, so that some kills fall between an event's arrival and the record of it."""

    def do_POST(self) -> None:
        with suppress(OSError, ValueError):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.events[self.headers["webhook-id"]].append(event["data"])
            time.sleep(0.1)
            self.send_response(204)
            self.end_headers()

    def log_message(self, *arguments: object) -> None:
        pass


@dataclass
class Report:
    faults: Counter[str] = field(default_factory=Counter)
    facts: dict[str, object] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def expect(self, what: str, found: object, expected: object) -> None:
        if found != expected:
            if isinstance(found, dict) and isinstance(expected, dict):
                keys = [key for key in found | expected if found.get(key) != expected.get(key)]
                found, expected = ({key: side.get(key) for key in keys[:5]} for side in (found, expected))
            self.problems.append(f"{what}: found {found}, expected {expected}")


class Trial:
    def __init__(self, stack: Stack, seed: int, receiver: ThreadingHTTPServer) -> None:
        self.stack, self.project, self.random = stack, stack.project(), random.Random(seed)
        self.exporter, self.events, self.report = Exporter(self.project, seed), receiver.events, Report()
        hook = {"url": f"http://127.0.0.1:{receiver.server_port}/", "secret": "a secret"}
        group = {"id": "group", "name": "Rivals", "enabled": True, "environment_names": [], "cooldown_seconds": 0}
        group["when"] = {"kind": "categorical", "values": ["flagged"]}
        group["frequency"] = {"count": 1, "window_seconds": 60}
        group["actions"] = [{"id": "hook", "enabled": True, "type": "webhook", "config": hook}]
        self.live = {
            "span": make_judge(self.project, "spans", cadence="continuous", action_groups=[group]),
            "trace": make_judge(self.project, "traces", cadence="continuous", scope="trace"),
        }
        self.runs: list[str] = []
        self.lost_messages = 0

    def query(self, statement: str, *parameters: object) -> list[tuple]:
        with self.stack.connect() as database:
            return database.execute(statement, parameters).fetchall()

    def run(self, kills: int, pause: float) -> Report:
        self.exporter.start()
        wait_until(lambda: len(self.exporter.acknowledged) >= 50)
        while sum(self.report.faults[part] for part in KILLS) < kills:
            for fault in self.random.sample(FAULTS, len(FAULTS)):
                self.keep_a_run_going()
                time.sleep(self.random.uniform(0, pause))
                self.empty_broker() if fault == "broker" else self.kill(fault)
                self.report.faults[fault] += 1
        self.exporter.done.set()
        self.exporter.join()
        try:
            wait_until(lambda: self.query(PENDING) == [(0,)], timeout=300, interval=0.25)
        except TimeoutError:
            self.report.problems.append("The work did not end by itself.")
        self.check_spans_and_results()
        self.check_runs()
        self.check_alerts()
        return self.report

    def keep_a_run_going(self) -> None:
        """A run that is waiting for a lease to lapse is not going."""
        going = "SELECT FROM runs_run WHERE state IN ('queued', 'running') AND progressed_at > now() - interval '3 s'"
        if not self.query(going):
            judge = make_judge(self.project, f"slow-{len(self.runs)}", SLOW_SOURCE)
            reply = self.project.api().post("runs", json={"judge_id": judge["judge_id"], "limit": RUN_SIZE})
            reply.raise_for_status()
            self.runs.append(reply.json()["id"])

    def kill(self, part: str) -> None:
        victims = set(wait_until(lambda: self.stack.pids[part]))
        for pid in victims:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: (pids := self.stack.pids[part]) and not victims & set(pids))
        wait_until(self.stack.healthy, timeout=120)

    def empty_broker(self) -> None:
        """The workers are held meanwhile, or there would be no message to lose."""
        workers = self.stack.pids["workers"]
        for pid in workers:
            os.kill(pid, signal.SIGSTOP)
        try:
            time.sleep(0.5)
            unlocked = "SELECT msg_id FROM pgmq.q_celery FOR UPDATE SKIP LOCKED"
            self.lost_messages += len(self.query(f"DELETE FROM pgmq.q_celery WHERE msg_id IN ({unlocked}) RETURNING 1"))
        finally:
            for pid in workers:
                os.kill(pid, signal.SIGCONT)

    def labels(self, scope: str) -> dict[str, str]:
        """The label that each acknowledged span or trace should have, by its id."""
        by_trace = {n: "flagged" if "Hooli" in output else "ok" for n, output in self.exporter.acknowledged.items()}
        if scope == "trace":
            return {f"{number:032x}": label for number, label in by_trace.items()}
        return {f"{2 * number + child:016x}": label for number, label in by_trace.items() for child in (0, 1)}

    def check_spans_and_results(self) -> None:
        expect, replies = self.report.expect, self.exporter.replies
        expect("Replies that an exporter would not retry", set(replies) - {200, 503, "no reply"}, set())
        for scope, judge in self.live.items():
            statement = f"""
                SELECT {scope}_id, label FROM traces_{scope} AS unit
                LEFT JOIN scoring_result ON unit_id = unit.id AND version_id = %s
            """
            rows, wanted = self.query(statement, judge["version_id"]), self.labels(scope)
            expect(f"Stored {scope}s", Counter(key for key, _ in rows), Counter(wanted.keys()))
            expect(f"Live results on {scope}s", dict(rows), wanted)
            counted = self.query("SELECT sum(scored) FROM live_count WHERE version_id = %s", judge["version_id"])
            expect(f"Live count of {scope}s", counted, [(len(wanted),)])
        results = self.query("SELECT version_id, count(*) FROM scoring_result GROUP BY 1")
        expect(
            "Tallies", dict(self.query("SELECT version_id, sum(count) FROM scoring_tally GROUP BY 1")), dict(results)
        )
        self.report.facts |= {
            "Spans acknowledged": len(self.labels("span")),
            "Replies to the exporter": dict(replies),
            "Messages taken from the broker": self.lost_messages,
            "Results": sum(number for _, number in results),
        }

    def check_runs(self) -> None:
        for pk in self.runs:
            run = self.project.api().get(f"runs/{pk}").json()
            stored = (
                "SELECT label, count(*) FROM scoring_result JOIN runs_run USING (version_id) WHERE id = %s GROUP BY 1"
            )
            labels = dict(self.query(stored, pk))
            found = {name: run[name] for name in ("state", "total", "scored", "skipped", "failed", "labels")}
            total = sum(labels.values())
            wanted = {"state": "completed", "total": total, "scored": total, "skipped": 0, "failed": 0}
            self.report.expect(f"Run {pk}", found, wanted | {"labels": labels})
        self.report.facts["Runs"] = len(self.runs)

    def check_alerts(self) -> None:
        expect, events = self.report.expect, {key: copies[0] for key, copies in self.events.items()}
        flagged = {span for span, label in self.labels("span").items() if label == "flagged"}
        fired = self.query("SELECT uid::text FROM alerts_firing")
        expect("Events received", Counter(events.keys()), Counter(uid for (uid,) in fired))
        expect("Copies that differ", [key for key, copies in self.events.items() if copies[-1] != copies[0]], [])
        # An event counts all of its units, and lists only the first of them.
        expect("Units in events", sum(event["unit_count"] for event in events.values()), len(flagged))
        listed = Counter(unit["span_id"] for event in events.values() for unit in event["units"])
        expect("Events for each listed span", listed, Counter(flagged & listed.keys()))
        self.report.facts["Alerts"] = len(events)
        self.report.facts["Alerts sent again under the same id"] = sum(len(each) > 1 for each in self.events.values())


def run(*, kills: int, seed: int, pause: float = 3) -> Report:
    """Faults come in whole rounds, each in a new order, and up to `pause` seconds after the server has recovered."""
    with Stack("--workers", "2") as stack, ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        receiver.events = defaultdict(list)
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        try:
            report = Trial(stack, seed, receiver).run(kills, pause)
        except BaseException:
            print(stack.log()[-10_000:], file=sys.stderr)
            raise
        finally:
            receiver.shutdown()
        errors = {line for line in stack.log().splitlines() if line.startswith(("django.db", "psycopg"))}
        report.expect("Deadlocks", [line for line in errors if "deadlock" in line], [])
        return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    report = run(**vars(parser.parse_args()))
    for name, value in {"Faults": dict(report.faults), **report.facts}.items():
        print(f"{name}: {value}")
    sys.exit("\n".join(report.problems) or print("Nothing was lost or doubled."))


if __name__ == "__main__":
    main()
