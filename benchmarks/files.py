"""Import, export, backup and restore, by the command and by the page: `python -m benchmarks.files`."""

import argparse
import base64
import csv
import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil
from google.protobuf.json_format import MessageToDict
from openpyxl import Workbook
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks import runs, workload
from benchmarks.stack import Api, Project, Stack, browser, cpu_seconds, wait_until

FLAGGED = "eval.rivals.label = 'flagged'"


def write_traces(folder: Path, spans: list) -> None:
    with (folder / "otlp.pb").open("wb") as binary, (folder / "otlp.jsonl").open("w") as text:
        for body in workload.requests(spans):
            binary.write(body)
            request = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
            for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
                ids = span.keys() & {"traceId", "spanId", "parentSpanId"}
                span |= {key: base64.b64decode(span[key]).hex() for key in ids}
            print(json.dumps(request), file=text)


def write_tables(folder: Path, spans: list) -> None:
    header, workbook = ["time", "session", "input", "output", "user"], Workbook(write_only=True)
    sheet = workbook.create_sheet()
    with (folder / "table.csv").open("w", newline="") as table, (folder / "phoenix.jsonl").open("w") as frame:
        writer = csv.writer(table)
        writer.writerow(header)
        sheet.append(header)
        for span in spans:
            found = {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes}
            start = datetime.fromtimestamp(span.start_time_unix_nano / 1e9, UTC).isoformat()
            row = [start, *(found[key] for key in ("session.id", "input.value", "output.value", "user.id"))]
            writer.writerow(row)
            sheet.append(row)
            place = {"context.trace_id": span.trace_id.hex(), "context.span_id": span.span_id.hex()}
            place |= {"parent_id": span.parent_span_id.hex(), "name": span.name, "start_time": start}
            print(json.dumps(place | {f"attributes.{key}": value for key, value in found.items()}), file=frame)
    workbook.save(folder / "table.xlsx")


class Meter:
    """Prints a row of the table for each job."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        print("| Job | Seconds | Rows a second | CPU seconds | Peak memory, MB |\n|---|---|---|---|---|")

    def command(self, title: str, rows: int, *arguments: str, **env: str) -> None:
        command, options = [*self.stack.command, *arguments], {"cwd": self.stack.folder, "env": self.stack.env | env}
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options) as process:
            errors = self.measure(title, rows, [process], lambda: process.communicate()[1])
        assert (process.returncode, errors) == (0, b""), errors

    def page(self, title: str, rows: int, job: Callable[[], object]) -> None:
        pids = self.stack.pids
        self.measure(title, rows, [*map(psutil.Process, pids["web_workers"] + pids["workers"])], job)

    def measure(self, title: str, rows: int, watched: list[psutil.Process], job: Callable[[], object]) -> object:
        """CPU is the command's and the whole server's. Memory is the resident size of the largest watched process."""
        cpu, started, peak = self._cpu(), time.perf_counter(), 0
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(job)
            while wait([running], 0.02).not_done:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, *(process.memory_info().rss for process in watched))
        seconds = time.perf_counter() - started
        rate = f"{rows / seconds:,.0f}" if rows else ""
        print(f"| {title} | {seconds:.1f} | {rate} | {self._cpu() - cpu:.1f} | {peak / 2**20:.0f} |", flush=True)
        return running.result()

    def _cpu(self) -> float:
        return cpu_seconds(self.stack.processes()) + sum(psutil.Process().cpu_times()[2:4])


def upload(session: Api, path: Path, rows: int) -> None:
    with path.open("rb") as file:
        preview = session.post("import/", files={"file": file}).url
    session.post(preview).raise_for_status()
    wait_until(lambda: "Open the spans" in session.get(preview).text, timeout=60 + rows / 500, interval=0.2)


def download(session: Api, format: str, rows: int) -> None:
    with session.get("export/", params={"format": format}, stream=True) as reply:
        assert sum(piece.count(b"\n") for piece in reply.iter_content(2**20)) >= rows


def fill(meter: Meter, project: Project, count: int) -> None:
    meter.command("Import OTLP protobuf", count, "import", "otlp.pb", "--project", project.slug)
    meter.command("Import it again, adding nothing", count, "import", "otlp.pb", "--project", project.slug)
    api = project.api()
    runs.run(meter.stack, api, runs.create(api, "rivals", {"source": runs.EVALUATOR}))


def exports(meter: Meter, project: Project, count: int) -> None:
    def export(title: str, rows: int, *options: str) -> None:
        meter.command(f"Export {title}", rows, "export", "--project", project.slug, "--output", *options)

    flagged = project.api().get("spans/count", params={"filter": FLAGGED}).json()["count"]
    export("nothing (the command's start)", 0, "none.jsonl", "--end", "2000-01-01")
    export("JSON Lines", count, "spans.jsonl")
    export("CSV", count, "spans.csv")
    export(f"the {flagged:,} flagged spans", flagged, "flagged.jsonl", "--filter", FLAGGED)
    export("the spans by trace", count, "traces.jsonl", "--scope", "trace")
    session = browser(project)
    meter.page("Page: export JSON Lines", count, lambda: download(session, "jsonl", count))
    meter.page("Page: export CSV", count, lambda: download(session, "csv", count))


def other_imports(meter: Meter, count: int) -> None:
    stack = meter.stack
    for title, name, *options in [
        ("OTLP JSON", "otlp.jsonl"),
        ("an export, JSON Lines", "spans.jsonl"),
        ("an export, CSV", "spans.csv"),
        ("a Phoenix dataframe", "phoenix.jsonl"),
        ("a CSV table", "table.csv"),
        ("an xlsx table", "table.xlsx"),
        ("a CSV table as a dataset", "table.csv", "--dataset", "Golden"),
    ]:
        meter.command(f"Import {title}", count, "import", name, "--project", stack.project().slug, *options)
    for title, name in [("OTLP protobuf", "otlp.pb"), ("a CSV table", "table.csv")]:
        job = partial(upload, browser(stack.project()), stack.folder / name, count)
        meter.page(f"Page: upload and import {title}", count, job)
    assert stack.python("result = [Span.objects.count(), Example.objects.count()]") == [9 * count, count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=20_000)
    count = parser.parse_args().spans
    spans = workload.spans(count)
    with Stack() as stack:
        write_traces(stack.folder, spans)
        write_tables(stack.folder, spans)
        meter, project = Meter(stack), stack.project()
        fill(meter, project, count)
        exports(meter, project, count)
        meter.command("Back up", count, "backup", "backup.zip")
        meter.command("Restore", count, "restore", "backup.zip", JUDGEWEB_HOME=str(stack.folder / "restored"))
        other_imports(meter, count)


if __name__ == "__main__":
    main()
