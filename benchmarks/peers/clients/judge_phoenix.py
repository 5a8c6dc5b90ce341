"""Runs in Phoenix's environment: `judge_phoenix.py URL PROJECT KEYWORD...`."""

import json
import sys
import time

import pandas  # noqa: F401 (the client would import it while the clock runs)
from phoenix.client import Client
from phoenix.client.types.spans import SpanQuery

BATCH = 1000


def verdict(output: str, rivals: list[str]) -> dict:
    for rival in rivals:
        if rival in output:
            return {"label": "flagged", "score": 0, "explanation": f"Mentions {rival}"}
    return {"label": "ok", "score": 1}


def main(url: str, project: str, *rivals: str) -> None:
    spans = Client(base_url=url).spans
    started = time.perf_counter()
    query = SpanQuery().select("output.value")
    frame = spans.get_spans_dataframe(query=query, project_name=project, limit=10**9, timeout=600)
    annotations = [
        {"span_id": span_id, "name": "rivals", "annotator_kind": "CODE", "result": verdict(output.lower(), [*rivals])}
        for span_id, output in frame["output.value"].items()
    ]
    for start in range(0, len(annotations), BATCH):
        spans.log_span_annotations(span_annotations=annotations[start : start + BATCH], sync=True)
    print(json.dumps({"seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main(*sys.argv[1:])
