"""Every page, route and command on a full database: `python -m benchmarks.scale [--spans 1000000] [--home FOLDER]`.

With `--home` the data is kept, and a later call only times the requests.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random
from statistics import median, quantiles

from benchmarks import runs, workload
from benchmarks.files import FLAGGED, Meter
from benchmarks.ingest import bare_decode_rate, send
from benchmarks.stack import Api, Project, Stack, browser, idle, restart, wait_until
from benchmarks.tour import tour

PART = 50_000
REPEATS = 30
WORDS = ("refund", "Lisbon", "warehouse", "expired", "webhook", "business days", "Priya", "declined", "payout")


def day_of_spans(spans: int, seed: int, end: int, days_ago: int) -> list[bytes]:
    return list(workload.requests(workload.spans(spans, seed + days_ago, end - days_ago * 86_400 * 10**9)))


def load(stack: Stack, project: Project, spans: int, seed: int) -> None:
    """Spans, then ten evaluators' results on all of them, and a second version of the first."""
    end, part = time.time_ns(), min(PART, spans)
    with ProcessPoolExecutor() as pool:
        parts = list(pool.map(partial(day_of_spans, part, seed, end), reversed(range(spans // part))))
    rates = []
    for bodies in parts:
        rates.append(part / send(project, bodies))
    print(f"Ingest, {part:,} at a time:", *(f"{rate:,.0f}" for rate in rates), "spans/s")
    print(f"Bare decode: {bare_decode_rate(bodies):,.0f}/s")
    api = project.api()
    judge = runs.create(api, "rivals", {"source": runs.EVALUATOR})
    _, seconds, peak = runs.run(stack, api, judge)
    print(f"A run of a Python evaluator: {seconds:.1f} s, {spans / seconds:,.0f} spans/s, worker peak {peak:.0f} MB")
    runs.run(stack, api, judge, version=draft(api, judge, "hooli"))
    for word in WORDS:
        check = {"check": "contains_any", "field": "output", "keywords": [word]}
        runs.run(stack, api, runs.create(api, word.lower().replace(" ", "-"), {"expression": check}))
    flagged = api.get("spans", params={"filter": "output CONTAINS 'you'", "limit": 500}).json()["spans"]
    reviews = [{"trace_id": span["trace_id"], "span_id": span["span_id"], "label": "ok"} for span in flagged]
    api.post(f"judges/{judge}/reviews", json={"reviews": reviews}).raise_for_status()


def draft(api: Api, judge: str, without: str) -> dict:
    """Save the first version again, with one rival left out."""
    number = {"major": 0, "minor": len(api.get(f"judges/{judge}/versions").json()["versions"])}
    source = runs.EVALUATOR.replace(repr(without), repr(f"no {number['minor']}"))
    change = {"sourceVersion": {"major": 0, "minor": 0}, "targetVersion": number, "config": {"source": source}}
    update = {"newVersionFromSource": change | {"promoteToProduction": False}}
    api.patch(f"judges/{judge}", json={"update": update}).raise_for_status()
    return number


def timed(name: str, request: Callable[[], object], repeats: int = REPEATS) -> None:
    times: list[float] = []
    while len(times) < repeats and (len(times) < 3 or sum(times) < 5000):
        started = time.perf_counter()
        reply = request()
        times.append((time.perf_counter() - started) * 1000)
        assert getattr(reply, "ok", True), (name, reply)
    high = quantiles(times, n=20, method="inclusive")[-1]
    print(f"| {name} | {median(times):,.0f} | {high:,.0f} | {len(times)} |", flush=True)


def measure(stack: Stack, project: Project, seed: int) -> None:
    draw, api, person = Random(seed), project.api(), browser(project)
    judge = next(judge["id"] for judge in api.get("judges").json()["judges"] if judge["name"] == "rivals")
    own = f"evaluators/{judge}/"
    with stack.connect() as database:
        query = "SELECT id, trace_id, start_time FROM traces_span WHERE project_id = %s ORDER BY random() LIMIT 200"
        spans = database.execute(query, [project.id]).fetchall()

    def page(path: str, **query: Callable[[], str]) -> Callable[[], object]:
        return lambda: person.get(path, params={key: value() for key, value in query.items()})

    def where(choose: Callable[[], str]) -> Callable[[], object]:
        return page("spans/", filter=choose)

    def deep() -> str:
        pk, _, start = draw.choice(spans)
        return f"{int(start.timestamp() * 1e6)}_{pk}"

    def evidence() -> None:
        url = f"{own}promote/evidence/?version=0.{versions.pop()['minor']}"
        reply = person.post(url)
        while "<progress" in reply.text:
            time.sleep(0.12)
            reply = person.get(url)
        assert "Verdicts change" in reply.text

    print("| Request | Median, ms | p95, ms | Times |\n|---|--:|--:|--:|")
    for name, request in {
        "Home": page(""),
        "Evaluator: overview": page(own),
        "Evaluator: health": page(own + "health/"),
        "Evaluator: versions": page(own + "versions/"),
        "Evaluator: results by label": page(own + "results/?label=flagged"),
        "Evaluator: agreement": page(own + "agreement/?version=0.1"),
        "Evaluator: editor": page(own + "edit/"),
        "Span list": page("spans/"),
        "Span list: deep page": page("spans/", cursor=deep),
        "Span list: by label": where(lambda: f"eval.{draw.choice(['rivals', 'lisbon', 'refund'])}.label = 'flagged'"),
        "Span list: by a status that none has": where(lambda: "eval.rivals.status = 'failed'"),
        "Span list: by a score that none has": where(lambda: "eval.rivals.score > 5"),
        "Span list: by trace id": where(lambda: f"trace_id = '{draw.choice(spans)[1]}'"),
        "Trace list": page("spans/?scope=trace"),
        "Session list": page("spans/?scope=session"),
        "Trace panel": lambda: person.get(f"spans/panel/span/{draw.choice(spans)[0]}/"),
        "Text search, under 1% of spans": where(lambda: f"output CONTAINS '{draw.choice(workload.COMPETITORS)}'"),
        "Attribute search, 1% of spans": where(
            lambda: f"attributes.user.id IN {tuple(f'user-{n}' for n in draw.sample(range(1, 800), 8))}"
        ),
        "Search inside JSON, 1% of spans": where(lambda: "metadata.env = 'staging' AND metadata.tier = 'pro'"),
        "Text search, no match": where(lambda: "output CONTAINS 'zeppelin'"),
        "Runs": page("runs/"),
        "Review: next at random": page(f"review/{judge}/"),
        "Review: next changed": page(f"review/{judge}/?queue=changed&to=0.1"),
        "Compare page": page(own + "compare/?to=0.1"),
        "Datasets": page("datasets/"),
        "Alerts": page("alerts/"),
        "Settings": page("settings/"),
        "API: 100 spans": lambda: api.get("spans"),
        "API: 1,000 spans": lambda: api.get("spans?limit=1000"),
        "API: count": lambda: api.get("spans/count"),
        "API: count by label": lambda: api.get("spans/count", params={"filter": "eval.rivals.label = 'flagged'"}),
        "API: one trace": lambda: api.get(f"traces/{draw.choice(spans)[1]}"),
        "API: judges": lambda: api.get("judges"),
        "API: project summary": lambda: api.get("/v1/projects/summaries"),
        "API: compare": lambda: api.get(f"judges/{judge}/compare?from=0.0&to=0.1"),
        "API: agreement": lambda: api.get(f"judges/{judge}/agreement?version=0.1"),
    }.items():
        timed(name, request)
    versions = [draft(api, judge, "globex") for _ in range(5)]
    timed("Promote dialog: evidence for a fresh draft", evidence, len(versions))
    timed("Command: token", lambda: stack.manage("token", "--project", project.slug, "--role", "viewer"), 3)


def bulk(stack: Stack, project: Project) -> None:
    """The jobs that touch everything. The last ones delete it."""
    api, meter = project.api(), Meter(stack)
    judges = {judge["name"]: judge["id"] for judge in api.get("judges").json()["judges"]}

    def count(filter: str = "") -> int:
        return api.get("spans/count", params={"filter": filter}).json()["count"]

    def delete_project() -> None:
        browser(project).post("settings/data/delete-project/", {"confirmation": "Scale"}, allow_redirects=False)
        wait_until(lambda: stack.python("result = not Project._base_manager.exists()"), timeout=1800, interval=0.5)

    spans, export = count(), ("export", "--project", project.slug, "--output", "spans.jsonl")
    meter.command("Export the flagged spans", count(FLAGGED), *export, "--filter", FLAGGED)
    meter.page("A run that reuses every result", spans, lambda: runs.run(stack, api, judges["refund"]))
    meter.command("Back up", spans, "backup", "backup.zip")
    meter.command("Restore", spans, "restore", "backup.zip", JUDGEWEB_HOME=str(stack.folder / "restored"))
    meter.page("Delete an evaluator", spans, lambda: api.delete(f"judges/{judges['refund']}").raise_for_status())
    meter.page("Delete the project, until it is all gone", spans, delete_project)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--home")
    options = parser.parse_args()
    with Stack(home=options.home) as stack:
        project = stack.project("Scale")
        if not project.api().get("judges").json()["judges"]:
            load(stack, project, options.spans, options.seed)
        measure(stack, project, options.seed)
        tour(project, options.seed)
        print("After all that use:")
        idle(stack, settle=60)
        restart(stack)
        idle(stack)
        if not options.home:
            bulk(stack, project)


if __name__ == "__main__":
    main()
