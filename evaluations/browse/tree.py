"""A trace as a tree with a waterfall, a window at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evaluations.scoring import shown
from evaluations.traces.models import Trace
from judges.models import Version

WINDOW = 60
INDENT = 12
MAX_INDENT = 10 * INDENT


@dataclass
class Node:
    span: Any
    indent: int
    orphan: bool
    x: str
    width: str
    passed: int
    others: list[tuple[str, shown.Shown]]
    """Passes are only counted, so that what needs a look stands out."""


@dataclass
class Window:
    nodes: list[Node]
    earlier: int | None
    later: int | None
    """Where the windows on either side start."""


def window(trace: Trace, versions: list[Version], *, holding: int | None = None, start: int = 0) -> Window:
    """The nodes from `start` on, or the window that holds the span with this id."""
    columns = ("id", "span_id", "parent_id", "name", "kind", "status", "start_time", "latency_ms", "finished")
    ordered = list(in_tree_order(list(trace.spans.order_by("start_time", "pk").values_list(*columns, named=True))))
    start = next((index - index % WINDOW for index, (span, _) in enumerate(ordered) if span.id == holding), start)
    visible = ordered[start : start + WINDOW]
    results = shown.results(versions, [span.id for span, _ in visible])
    return Window(
        [_node(trace, span, depth, results[span.id]) for span, depth in visible],
        earlier=max(start - WINDOW, 0) if start else None,
        later=start + WINDOW if start + WINDOW < len(ordered) else None,
    )


def in_tree_order(spans: list[Any]) -> Iterator[tuple[Any, int]]:
    """Every span once, with its depth. One whose parent is missing is a root, and so is one from each cycle."""
    children = defaultdict(list)
    for span in spans:
        children[span.parent_id].append(span)
    unseen = {span.span_id for span in spans}
    for root in [span for span in spans if span.parent_id not in unseen] + spans:
        stack = [(root, 0)]
        while stack:
            span, depth = stack.pop()
            if span.span_id in unseen:
                unseen.remove(span.span_id)
                yield span, depth
                stack += [(child, depth + 1) for child in reversed(children[span.span_id])]


def _node(trace: Trace, span: Any, depth: int, results: dict[str, shown.Shown]) -> Node:
    whole = (trace.end_time - trace.start_time).total_seconds() or 1
    width = max(span.latency_ms / 1000 / whole, 0.01)
    offset = min((span.start_time - trace.start_time).total_seconds() / whole, 1 - width)
    return Node(
        span,
        indent=min(depth * INDENT, MAX_INDENT),
        orphan=depth == 0 and span.parent_id is not None,
        x=f"{offset:.2%}",
        width=f"{width:.2%}",
        passed=sum(result.passed is True for result in results.values()),
        others=[(name, result) for name, result in results.items() if not result.passed and result.status != "skipped"],
    )
