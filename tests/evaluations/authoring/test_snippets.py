"""What Via Code and Via Skills hand out is run as it is, against a real server."""

import html
import os
import re
import subprocess
import sys

import pytest

from benchmarks import workload
from tests.support.server import Api, wait_until


@pytest.fixture
def served(stack):
    project = stack.project()
    for body in workload.requests(workload.spans(60)):
        project.api("ingest").post("/v1/traces", data=body, headers={"Content-Type": "application/x-protobuf"})
    return project


def fetch(project, path):
    cookie = project.person("developer").cookie
    reply = Api(project.url).get(f"evaluators/new/{path}", cookies={cookie["name"]: cookie["value"]})
    assert reply.status_code == 200
    return reply.text


def run(project, folder, *command):
    env = os.environ | {"JUDGEWEB_API_KEY": project.keys["developer"], "no_proxy": "127.0.0.1"}
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr
    return done.stdout


def model_calls(project):
    return project.api().get("spans/count", params={"filter": "kind = 'LLM'"}).json()["count"]


def test_both_snippets_create_an_evaluator_and_run_it(served, tmp_path):
    curl, python = map(html.unescape, re.findall(r"<pre>(.*?)</pre>", fetch(served, "via-code/"), re.DOTALL))
    run_id = re.search(r'\{"id":"(.*?)"', run(served, tmp_path, "sh", "-ec", curl))[1]
    wait_until(lambda: served.api().get(f"runs/{run_id}").json()["scored"] == model_calls(served) > 0)
    assert run(served, tmp_path, sys.executable, "-c", python).startswith("completed {'")
    assert {judge["name"] for judge in served.api().get("judges").json()["judges"]} == {"no-apologies", "concise"}
    assert "no-apologies-2" in fetch(served, "via-code/")


def test_the_skills_commands_work_in_order(served, tmp_path):
    skill = fetch(served, "SKILL.md")
    assert skill.startswith("---\nname: judgeweb\n")
    said = run(served, tmp_path, "bash", "-eo", "pipefail", "-c", "".join(re.findall(r"```sh\n(.*?)```", skill, re.S)))
    count = model_calls(served)
    assert f'{{"scored":{count},"skipped":0,"failed":0,' in said
    assert said.count('"state":"completed"') == 2
    assert f'"compared":{count}' in said
    assert [judge["is_production"] for judge in served.api().get("judges").json()["judges"]] == [False]
