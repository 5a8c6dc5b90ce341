"""Request bodies for the judges API."""

import base64
import io
import tarfile

from tests.fixtures import KEYWORD_SOURCE, keyword_config

LABELS = [{"name": "flagged", "description": "Names a rival"}, {"name": "ok", "description": ""}]
PROMPT = {"prompt": "Is {output} kind?", "description": None, "reasoningLevel": "lite", "minScore": 0, "maxScore": 1}
NINE = {
    "online_evaluation_mode": "on_demand",
    "online_sampling_rate": 100,
    "online_environment_names": None,
    "online_span_triggers": None,
    "online_session_scoring": False,
    "session_evaluation_count_enabled": None,
    "session_evaluation_min_candidate_traces": None,
    "session_evaluation_idle_enabled": None,
    "session_evaluation_max_wait_minutes": None,
}
GROUP = {
    "id": "g1",
    "name": "Page us",
    "enabled": True,
    "environment_names": [],
    "when": {"kind": "categorical", "values": ["flagged"]},
    "frequency": {"count": 1, "window_seconds": 60},
    "cooldown_seconds": 0,
    "actions": [
        {"id": "a1", "enabled": True, "type": "webhook", "config": {"url": "https://hooks.example/x", "secret": "s3"}}
    ],
}


def ver(text):
    major, minor = text.split(".")
    return {"major": int(major), "minor": int(minor)}


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def bundle(files=None, **more):
    packed = base64.b64encode(archive(files or {"judge.py": KEYWORD_SOURCE})).decode()
    return {"bundleBase64": packed, "entrypointPath": "judge.py", "className": "Evaluator"} | more


def new_judge(judge_type="deterministic", config=None, name="rivals", **first):
    config = config or {"deterministic": keyword_config(["Hooli"]), "prompt": PROMPT, "custom": bundle()}[judge_type]
    first = {"scoreType": "categorical", "outputs": LABELS} | first
    return {"judge": {"name": name, "judgeType": judge_type, "initialVersion": first, "config": config}}


def create(api, *args, **kwargs):
    reply = api.post("judges", new_judge(*args, **kwargs))
    assert reply.status_code == 200, reply.content
    return reply.json()


def lookup(api, created, version="latest", **more):
    reply = api.post(f"judges/{created['judge_id']}/lookup", {"version": version, **more})
    assert reply.status_code == 200, reply.content
    return reply.json()["judge"]


def update(api, created, **body):
    return api.patch(f"judges/{created['judge_id']}", {"update": body})


def snapshot(target="0.1", **changes):
    return {
        "targetVersion": ver(target),
        "promoteToProduction": False,
        "judgeType": "deterministic",
        "scoreType": "categorical",
        "config": keyword_config(["Initech"]),
        "advancedSettings": NINE,
        "outputs": LABELS,
    } | changes


def copy(source="0.0", target="0.1", **changes):
    return {"sourceVersion": ver(source), "targetVersion": ver(target), "promoteToProduction": False} | changes
