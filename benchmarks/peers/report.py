"""The figures as Markdown."""

from typing import NamedTuple

from benchmarks.peers.measure import Figures


class Row(NamedTuple):
    title: str
    figure: str
    form: str
    more_is_better: bool | None
    """None where a ratio would mean nothing."""


ROWS = [
    Row("Ingest until queryable, spans/s", "ingest_rate", "{:,.0f}", True),
    Row("Acknowledged spans left after kill -9", "survivors", "{:,}", None),
    Row("Keyword judge over history, results stored, spans/s", "judge_rate", "{:,.0f}", True),
    Row("One sandboxed call, median", "call_ms", "{:,.1f} ms", False),
    Row("First page of the list as JSON, median", "list_ms", "{:,.1f} ms", False),
    Row("The same as a finished HTML page", "page_ms", "{:,.1f} ms", None),
    Row("Start to first page, existing data", "start_seconds", "{:.1f} s", False),
    Row("Idle memory, PSS", "idle_megabytes", "{:,.0f} MB", False),
    Row("The machine's speed then: bare decode, spans/s", "decode_rate", "{:,.0f}", None),
]


def cell(row: Row, figures: Figures, ours: Figures | None) -> str:
    if (value := getattr(figures, row.figure)) is None:
        return "not measured"
    if ours is None or ours is figures or row.more_is_better is None:
        return row.form.format(value)
    ratio = getattr(ours, row.figure) / value
    return f"{row.form.format(value)} ({ratio if row.more_is_better else 1 / ratio:,.1f}×)"


def table(columns: dict[str, Figures], ours: Figures | None) -> str:
    lines = [["", *columns], ["---", *["---:"] * len(columns)]]
    lines += [[row.title, *(cell(row, figures, ours) for figures in columns.values())] for row in ROWS]
    text = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if ours and len(columns) > 1:
        text += "\n\nIn brackets: how many times better Judgeweb's figure is. Below 1, the peer's is better."
    return text
