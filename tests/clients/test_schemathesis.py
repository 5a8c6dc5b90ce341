import json
import re

import pytest

from tests.clients.environments import HERE, SCHEMATHESIS, run
from tests.judges.api.bodies import new_judge

pytestmark = pytest.mark.clients

# Adding a provider calls the provider.
LEFT_OUT = "v1_projects_providers_create"
TRACE_ID = "ab" * 16


def furnish(site):
    """Fills the project, and returns the ids of what is in it by the names of the routes' parameters."""
    api = site.api()
    span = {"traceId": TRACE_ID, "spanId": "cd" * 8, "name": "answer", "startTimeUnixNano": 1, "endTimeUnixNano": 2}
    api.post("/v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).raise_for_status()
    kinds = ("deterministic", "prompt", "custom")
    judges = [api.post("judges", json=new_judge(kind, name=kind)).json()["judge_id"] for kind in kinds]
    api.post("datasets", json={"name": "golden", "examples": [{"input": "a"}]}).raise_for_status()
    return {
        "project": [site.slug],
        "project_name": [site.slug],
        "judge_id": judges,
        "behavior_id": [api.get("judges").json()["judges"][0]["outputs"][0]["behavior_id"]],
        "run_id": [api.post("runs", json={"judge_id": judges[0]}).json()["id"]],
        "id_or_name": ["golden"],
        "trace_id": [TRACE_ID],
    }


def test_generated_requests_cause_no_server_error(stack, tmp_path):
    site = stack.project()
    arguments = [
        *("-m", "schemathesis.cli", "run", f"{stack.url}/v1/openapi.json", "--checks", "not_a_server_error"),
        *("--header", f"Authorization: Bearer {site.keys['admin']}", "--exclude-operation-id", LEFT_OUT),
        *("--phases", "fuzzing", "--max-examples", "15", "--seed", "1", "--generation-database", "none"),
        *("--suppress-health-check", "all", "--warnings", "off", "--no-color"),
    ]
    hooks = str(HERE / "scripts/schemathesis_hooks.py")
    report = run(SCHEMATHESIS, arguments, site, tmp_path, SCHEMATHESIS_HOOKS=hooks, IDS=json.dumps(furnish(site)))
    operations = sum(map(len, site.api().get("/v1/openapi.json").json()["paths"].values()))
    assert int(re.search(r"Tested: (\d+)", report)[1]) == operations - 1, report
