import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.evaluations.traces.exports import CAPTURES, JSON

GUIDE = (Path(__file__).parents[3] / "docs/sending-traces.md").read_text()


def test_the_example_in_the_guide(stack):
    project = stack.project()
    exports = GUIDE.replace("http://127.0.0.1:8000", stack.url).replace("YOUR_KEY", project.keys["ingest"])
    variables = dict(re.findall(r'^export (\w+)="?([^"\n]+)', exports, re.MULTILINE))
    code = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, check=True)
    assert done.stderr == b""
    [span] = project.api().get("spans").json()["spans"]
    facts = (span["kind"], span["output"], span["session_id"], span["environment"])
    assert facts == ("LLM", "It ships tomorrow.", "chat-42", "production")


def test_a_gzipped_body_in_chunks(stack):
    project = stack.project()
    body = gzip.compress((CAPTURES / "vercel-ai-v6.json").read_bytes())
    headers = {"Content-Type": JSON, "Content-Encoding": "gzip"}
    reply = project.api("ingest").post("/v1/traces", data=iter([body[:100], body[100:]]), headers=headers)
    assert (reply.request.headers["Transfer-Encoding"], reply.json()) == ("chunked", {})
    assert project.api().get("spans/count").json() == {"count": 14}


def test_a_sender_of_too_much_hears_the_limit(stack):
    reply = stack.project().api("ingest").post("/v1/traces", data=bytes(100 * 2**20), headers={"Content-Type": JSON})
    assert (reply.status_code, "64 MB" in reply.json()["message"]) == (413, True)


@pytest.mark.parametrize("body", [bytes(2**20), iter([b"{"])], ids=["large", "chunked"])
def test_a_refusal_does_not_cost_the_sender_its_next_batch(stack, body):
    api = stack.project().api("ingest")
    refused = api.post("/v1/traces", data=body, headers={"Content-Type": "text/plain"})
    assert (refused.status_code, refused.headers["Connection"]) == (415, "close")
    assert api.post("/v1/traces", json={"resourceSpans": []}).status_code == 200
