"""The manual is run, and its links and lists checked. Examples of code and filters are tested with their subjects."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from django.core.management import get_commands

from tests.support.live_fixtures import action_group, work_off
from tests.support.server import wait_until

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def page(name):
    return (ROOT / f"docs/{name}.md").read_text()


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)


def listed(name, heading):
    """What is in backticks in the first column of the first table under a heading."""
    table = re.search(r"(^\|.*\n)+", page(name).partition(f"# {heading}\n")[2], re.MULTILINE)[0]
    return {word for row in table.splitlines()[2:] for word in re.findall(r"`(\w+)", row.split("|")[1])}


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(item) for item in value] if isinstance(value, list) else None


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / (file or path.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_curl_commands_work_in_order(stack):
    project = stack.project()

    def curl(name):
        [block] = [block for block in blocks(name, "sh") if "curl " in block]
        command = block[block.index("curl ") :].replace("http://127.0.0.1:8000", stack.url)
        env = os.environ | {"JUDGEWEB_API_KEY": project.keys["admin"], "no_proxy": "127.0.0.1"}
        command = command.replace("support-bot", project.slug)
        return json.loads(subprocess.run(command, shell=True, env=env, capture_output=True, check=True).stdout)

    judge_id = curl("api")["judge_id"]
    assert [curl("live-scoring")] == [*map(json.loads, blocks("live-scoring", "json"))]

    attributes = {"openinference.span.kind": "LLM", "output.value": "Try Hooli."}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "startTimeUnixNano": 10**18, "endTimeUnixNano": 10**18 + 1}
    span["attributes"] = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    project.api().post("/v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    project.api().post("runs", json={"judge_id": judge_id})
    assert wait_until(lambda: curl("browsing")["spans"])[0]["output"] == "Try Hooli."


def test_a_webhook_has_the_keys_shown_and_passes_the_check_shown(make_live, make_spans, receiver):
    secret = "whsec_c2l4dGVlbiBieXRlcyBvaw=="
    make_live(action_groups=[action_group(("webhook", {"url": receiver.url, "secret": secret}))])
    make_spans("Try Hooli.")
    work_off()
    names = {"secret": secret, "request": receiver.received[0]}
    exec(*blocks("alerts", "python"), names)
    assert shape(names["event"]) == shape(json.loads(*blocks("alerts", "json")))


def test_the_provider_and_prompt_shown_give_a_verdict(transactional_db, api, mock, make_llm_judge):
    provider = json.loads(*blocks("llm-judges", "json")) | {"base_url": mock.settings()["base_url"]}
    provider["api_key"] = mock.settings()["api_key"]
    assert api.post("providers", provider).status_code == 200
    [documents] = re.findall(r"might be `(.*?)`", page("llm-judges"))
    make_llm_judge("policy", *blocks("llm-judges", "text"), config={"mapping": {"policy": documents}})
    attributes = {"output.value": "Yes.", "retrieval.documents.0.document.content": "No refunds."}
    assert api.post("check", {"judges": ["policy"], "span": {"attributes": attributes}}).json()["passed"]
    assert "No refunds." in str(mock.requests)


def test_every_setting_command_and_metric_is_listed(api):
    variables = re.findall(r'(?:_text|_url|env\.\w+)\("([A-Z_]+)"', (ROOT / "judgeweb/settings.py").read_text())
    assert listed("operating", "Settings") == {*variables, "UV_DEFAULT_INDEX"}
    commands = {name for name, app in get_commands().items() if app.startswith(("judge", "evaluations"))}
    assert listed("operating", "Commands") == commands - {"demo"}
    assert listed("operating", "Metrics") == set(re.findall(r"# TYPE judgeweb_(\w+)", api.get("metrics").text))
