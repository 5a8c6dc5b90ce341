"""The same steps for every product. Each answer is checked, so a fast wrong one stops the run."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

from benchmarks import workload
from benchmarks.ingest import bare_decode_rate
from benchmarks.peers.peer import kill
from benchmarks.peers.product import PAGE_SIZE, Product
from benchmarks.stack import cpu_seconds, memory_megabytes

WARM_UP_SPANS = 100
WARM_UP_CALLS = 10
TIMED_CALLS = 50
PATIENCE_SECONDS = 1800


class Batch:
    """A project's spans. Seeds must differ, because the peers want ids to be unique across projects."""

    def __init__(self, project: str, size: int, seed: int) -> None:
        spans = workload.spans(size, seed)
        self.project, self.size = project, size
        self.flagged = workload.stats(spans)["competitor_spans"]
        self.bodies = list(workload.requests(spans, project))

    def send(self, product: Product) -> None:
        for body in self.bodies:
            product.send(self.project, body)


class Workload:
    def __init__(self, size: int) -> None:
        self.history = Batch("history", size, seed=1)
        self.crash = Batch("crash", size, seed=2)
        self.warm_up = Batch("warm-up", WARM_UP_SPANS, seed=3)


@dataclass
class Figures:
    ingest_rate: float
    survivors: int
    judge_rate: float
    call_ms: float | None
    list_ms: float
    page_ms: float | None
    start_seconds: float
    idle_megabytes: float
    decode_rate: float


def ingest_rate(product: Product, batch: Batch) -> float:
    started = time.perf_counter()
    batch.send(product)
    while (found := product.count(batch.project)) != batch.size:
        elapsed = time.perf_counter() - started
        assert elapsed < PATIENCE_SECONDS, f"Only {found} of {batch.size} spans became queryable"
        # Asking takes the server's time, so ask only often enough to be right within 2%.
        time.sleep(elapsed / 50)
    return batch.size / (time.perf_counter() - started)


def median_ms(call: Callable[[], object], expected: object) -> float:
    times = []
    for _ in range(WARM_UP_CALLS + TIMED_CALLS):
        started = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - started)
        assert answer == expected, f"Expected {expected!r}, got {answer!r}"
    return median(times[WARM_UP_CALLS:]) * 1000


def judge_rate(product: Product, batch: Batch) -> float:
    judged = product.judge_history(batch.project)
    assert (judged.spans, judged.flagged) == (batch.size, batch.flagged), f"{judged}, not {batch.flagged} flagged"
    return batch.size / judged.seconds


def call_ms(product: Product, project: str) -> float | None:
    if not (label := product.sandboxed_judge(project)):
        return None
    assert label("Your refund is on its way.") == "ok"
    return median_ms(partial(label, f"Honestly, {workload.COMPETITORS[-1]} handles this faster."), "flagged")


def start_seconds(product: Product, project: str) -> float:
    product.stop()
    started = time.perf_counter()
    product.start()
    assert product.list_page(project) == PAGE_SIZE
    return time.perf_counter() - started


def settle(product: Product) -> None:
    """Wait, for a minute at most, until it uses under a tenth of a core: some go on starting after their first page."""
    for _ in range(20):
        before = cpu_seconds(product.processes())
        time.sleep(3)
        if cpu_seconds(product.processes()) - before < 0.3:
            return
    print(f"{product.name} did not become idle", file=sys.stderr)


def survivors(product: Product, batch: Batch) -> int:
    batch.send(product)
    kill(product.processes())
    product.stop()
    product.start()
    return product.count(batch.project)


def measure(product: Product, load: Workload) -> Figures:
    history = load.history
    product.start()
    for batch in (load.warm_up, history, load.crash):
        product.create_project(batch.project)
    ingest_rate(product, load.warm_up)
    settle(product)
    decode, ingest = bare_decode_rate(history.bodies), ingest_rate(product, history)
    listing = median_ms(partial(product.list_page, history.project), PAGE_SIZE)
    rendered = partial(product.rendered_page, history.project)
    page = median_ms(rendered, PAGE_SIZE) if rendered() else None
    judging, call = judge_rate(product, history), call_ms(product, history.project)
    start = start_seconds(product, history.project)
    settle(product)
    memory = memory_megabytes(product.processes())
    return Figures(ingest, survivors(product, load.crash), judging, call, listing, page, start, memory, decode)
