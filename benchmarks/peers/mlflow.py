"""MLflow's tracking server, trimmed to what this workload needs."""

from pathlib import Path

from benchmarks.peers.peer import Peer
from benchmarks.peers.product import PAGE_SIZE, PROTOBUF, Judged


class MLflow(Peer):
    name = "MLflow"
    package = "mlflow"
    method = (
        "`mlflow server` on SQLite; no authentication. It has one web worker in place of the default four, and no job "
        "runners, so it starts sooner and takes less memory than by default but cannot score live traffic. "
        "History: a client script opens the SQLite store directly, reads with `search_traces`, checks every span in "
        "plain Python and calls `log_feedback` once a trace: no sandbox, a result for each trace rather than each "
        "span, and the script's start is not counted. Call: not measured, since its sandbox needs Docker. "
        "List: traces rather than spans, from the REST API, without rendering."
    )

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.store = f"sqlite:///{folder / 'mlflow.db'}"
        self.experiments: dict[str, str] = {}

    def command(self) -> list[str]:
        return ["mlflow", "server", f"--backend-store-uri={self.store}", f"--port={self.port}", "--workers=1"]

    def settings(self) -> dict[str, str]:
        return {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}

    def create_project(self, project: str) -> None:
        reply = self.call("POST", "/api/2.0/mlflow/experiments/create", json={"name": project})
        self.experiments[project] = reply.json()["experiment_id"]

    def send(self, project: str, body: bytes) -> None:
        headers = PROTOBUF | {"x-mlflow-experiment-id": self.experiments[project]}
        self.call("POST", "/v1/traces", data=body, headers=headers)

    def count(self, project: str) -> int:
        query = {
            "experiment_ids": [self.experiments[project]],
            "view_type": "SPANS",
            "metric_name": "span_count",
            "aggregations": [{"aggregation_type": "COUNT"}],
        }
        points = self.call("POST", "/api/3.0/mlflow/traces/metrics", json=query).json().get("data_points", [])
        return sum(int(point["values"]["COUNT"]) for point in points)

    def list_page(self, project: str) -> int:
        location = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": self.experiments[project]}}
        query = {"locations": [location], "max_results": PAGE_SIZE}
        return len(self.call("POST", "/api/3.0/mlflow/traces/search", json=query).json()["traces"])

    def judge_history(self, project: str) -> Judged:
        return Judged(**self.run_client("judge_mlflow.py", self.store, self.experiments[project]))
