"""Arize Phoenix, with its default settings."""

import time
from collections.abc import Callable

from benchmarks.peers.peer import Peer, free_port
from benchmarks.peers.product import PAGE_SIZE, PROTOBUF, RIVALS, Judged

EVALUATOR = f"""
def evaluate(output):
    text = output.lower()
    for rival in {RIVALS}:
        if rival in text:
            return {{"label": "flagged", "score": 0, "explanation": "Mentions " + rival}}
    return {{"label": "ok", "score": 1}}
"""
PREVIEW = """mutation($preview: EvaluatorPreviewItemInput!) {
    evaluatorPreviews(input: {previews: [$preview]}) { results { error annotation { label } } }
}"""
SPAN_PAGE = f"""spans(first: {PAGE_SIZE}, sort: {{col: startTime, dir: desc}}) {{
    edges {{ node {{
        name spanKind statusCode startTime latencyMs input {{ truncatedValue }} output {{ truncatedValue }}
    }} }}
}}"""


class Phoenix(Peer):
    name = "Phoenix"
    package = "arize-phoenix"
    # Its server imports a LoggingHandler that 1.46 no longer has.
    pins = ("opentelemetry-sdk==1.45.0",)
    method = (
        "`phoenix serve` on SQLite, which it runs without fsync; no authentication. It acknowledges spans from memory. "
        "History: a client script selects one column with `SpanQuery`, checks it in plain Python and logs 1,000 "
        "annotations a request: no sandbox, and the script's start is not counted. "
        "Call: `evaluatorPreviews` in Monty, which runs a subset of Python; its CPython sandbox needs a download and "
        "is not measured. List: a GraphQL query for seven columns, without annotations or rendering."
    )

    def command(self) -> list[str]:
        return ["phoenix", "serve"]

    def settings(self) -> dict[str, str]:
        return {
            "PHOENIX_HOST": "127.0.0.1",
            "PHOENIX_PORT": str(self.port),
            "PHOENIX_GRPC_PORT": str(free_port()),
            "PHOENIX_WORKING_DIR": str(self.folder),
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        }

    def graphql(self, query: str, **variables: object) -> dict:
        reply = self.call("POST", "/graphql", json={"query": query, "variables": variables}).json()
        assert not reply.get("errors"), reply["errors"]
        return reply["data"]

    def ask(self, project: str, fields: str) -> dict:
        query = f"query($name: String!) {{ getProjectByName(name: $name) {{ {fields} }} }}"
        return self.graphql(query, name=project)["getProjectByName"]

    def create_project(self, project: str) -> None:
        self.call("POST", "/v1/projects", json={"name": project})

    def send(self, project: str, body: bytes) -> None:
        # Its queue holds 20,000 spans, and then it asks the sender to try again.
        while (reply := self.api.post("/v1/traces", data=body, headers=PROTOBUF)).status_code == 503:
            time.sleep(0.5)
        reply.raise_for_status()

    def count(self, project: str) -> int:
        return self.ask(project, "recordCount")["recordCount"]

    def list_page(self, project: str) -> int:
        return len(self.ask(project, SPAN_PAGE)["spans"]["edges"])

    def judge_history(self, project: str) -> Judged:
        seconds = self.run_client("judge_phoenix.py", self.api.base, project)["seconds"]
        flagged, ok = (
            self.ask(project, f"recordCount(filterCondition: \"annotations['rivals'].label == '{label}'\")")
            for label in ("flagged", "ok")
        )
        return Judged(seconds, spans=flagged["recordCount"] + ok["recordCount"], flagged=flagged["recordCount"])

    def sandboxed_judge(self, project: str) -> Callable[[str], str]:
        providers = self.graphql("{ sandboxProviders { backendType configs { id } } }")["sandboxProviders"]
        monty = next(provider for provider in providers if provider["backendType"] == "MONTY")
        labels = [{"label": "flagged", "score": 0}, {"label": "ok", "score": 1}]
        evaluator = {
            "name": "guard",
            "language": "PYTHON",
            "sourceCode": EVALUATOR,
            "sandboxConfigId": monty["configs"][0]["id"],
            "outputConfigs": [
                {"categorical": {"name": "guard", "optimizationDirection": "MAXIMIZE", "values": labels}}
            ],
        }

        def label(output: str) -> str:
            preview = {
                "evaluator": {"inlineCodeEvaluator": evaluator},
                "context": {"output": output},
                "inputMapping": {"literalMapping": {}, "pathMapping": {}},
            }
            [result] = self.graphql(PREVIEW, preview=preview)["evaluatorPreviews"]["results"]
            assert not result["error"], result["error"]
            return result["annotation"]["label"]

        return label
