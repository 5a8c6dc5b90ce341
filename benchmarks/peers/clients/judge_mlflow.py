"""Runs in MLflow's environment: `judge_mlflow.py TRACKING_URI EXPERIMENT_ID KEYWORD...`.

MLflow stores one assessment a call, so a trace gets a single one, which counts its flagged spans.
"""

import json
import sys
import time

import mlflow


def main(uri: str, experiment: str, *rivals: str) -> None:
    mlflow.set_tracking_uri(uri)
    mlflow.search_traces(locations=[experiment], return_type="list", max_results=1)  # Connects before the clock starts.
    started = time.perf_counter()
    for trace in mlflow.search_traces(locations=[experiment], return_type="list"):
        outputs = [str(span.get_attribute("output.value")).lower() for span in trace.data.spans]
        flagged = sum(any(rival in output for rival in rivals) for output in outputs)
        mlflow.log_feedback(
            trace_id=trace.info.trace_id, name="rivals", value=flagged, metadata={"spans": str(len(outputs))}
        )
    seconds = time.perf_counter() - started
    traces = mlflow.search_traces(locations=[experiment], return_type="list", include_spans=False)
    stored = [assessment for trace in traces for assessment in trace.info.assessments]
    spans, flagged = sum(int(each.metadata["spans"]) for each in stored), sum(int(each.value) for each in stored)
    print(json.dumps({"seconds": seconds, "spans": spans, "flagged": flagged}))


if __name__ == "__main__":
    main(*sys.argv[1:])
