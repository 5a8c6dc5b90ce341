import io
import json
import tarfile

import pytest
from django.test import Client

from judges.models import Judge
from tests.fixtures import KEYWORD_SOURCE, ProjectClient
from tests.judges.api.bodies import LABELS, archive, bundle, copy, create, lookup, new_judge, update


def test_an_admins_judge_starts_in_production_at_trace_scope(api):
    judge = lookup(api, create(api), "production")
    assert (judge["judge_major_version"], judge["judge_minor_version"], judge["scope"]) == (0, 0, "trace")
    assert (judge["online_evaluation_mode"], judge["online_sampling_rate"]) == ("on_demand", 100)
    assert [(output["name"], output["passes"]) for output in judge["outputs"]] == [("flagged", False), ("ok", True)]


def test_a_developers_judge_is_a_draft(project, api):
    created = create(ProjectClient(project, "developer"))
    assert not lookup(api, created)["is_production"]
    assert api.post(f"judges/{created['judge_id']}/lookup", {"version": "production"}).status_code == 404
    assert api.get("judges?version=production").json() == {"judges": []}


@pytest.mark.parametrize("role", ["viewer", "ingest"])
def test_lesser_keys_cannot_create(project, role):
    assert ProjectClient(project, role).post("judges", new_judge()).status_code == 403


def test_another_projects_key_cannot_reach_a_judge(api, other_project):
    path, stranger = f"judges/{create(api)['judge_id']}", ProjectClient(other_project)
    assert stranger.delete(path).status_code == 404
    assert stranger.delete(api.base + path).status_code == 403


def test_a_taken_name_is_a_conflict(api):
    create(api)
    reply = api.post("judges", new_judge())
    assert (reply.status_code, reply.json()["message"].split(":")[0]) == (409, "judge.name")


def test_source_alone_gives_the_labels_and_score_type(api):
    body = {"judge": {"name": "rivals", "judgeType": "custom", "config": {"source": KEYWORD_SOURCE}}}
    judge = lookup(api, api.post("judges", body).json())
    assert judge["score_type"] == "categorical"
    assert {output["name"]: output["passes"] for output in judge["outputs"]} == {"flagged": False, "ok": True}


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"outputs": LABELS[:1]}, "judge.initialVersion.outputs"),
        ({"advancedSettings": {"filter": "kind = "}}, "judge.initialVersion.advancedSettings.filter"),
        ({"advancedSettings": {"sampling": 5}}, "judge.initialVersion.advancedSettings.sampling"),
        ({"judge_type": "prompt", "config": {"minScore": 0}}, "judge.config.prompt"),
        ({"judge_type": "custom", "config": bundle(bundleBase64="!!")}, "judge.config.bundleBase64"),
        ({"judge_type": "custom", "config": bundle({"../judge.py": ""})}, "judge.config.bundleBase64"),
        ({"judge_type": "custom", "config": bundle(requirementsPath="no.txt")}, "judge.config.requirementsPath"),
        ({"judge_type": "custom", "config": {"source": "def ("}}, "judge.config"),
    ],
)
def test_an_invalid_judge_names_the_field_and_is_not_saved(api, changes, field):
    reply = api.post("judges", new_judge(**changes))
    assert (reply.status_code, reply.json()["message"].split(":")[0]) == (422, field)
    assert not Judge.objects.exists()


def test_the_list_shows_latest_or_production(api, django_assert_max_num_queries):
    update(api, create(api), newVersionFromSource=copy())
    create(api, "prompt", name="tone")
    with django_assert_max_num_queries(4):
        latest = api.get("judges").json()["judges"]
    assert [(j["name"], j["judge_minor_version"], j["reasoning_level"]) for j in latest] == [
        ("rivals", 1, None),
        ("tone", 0, "lite"),
    ]
    live = api.get("judges?version=production&summary=true").json()["judges"][0]
    assert (live["judge_minor_version"], live["is_production"], "outputs" in live) == (0, True, False)


def test_the_code_url_needs_no_key_and_expires(api, monkeypatch):
    url = lookup(api, create(api, "custom"), include_code_url=True)["definition"]["code_url"]
    with tarfile.open(fileobj=io.BytesIO(Client().get(url).content)) as tar:
        assert tar.extractfile("judge.py").read().decode() == KEYWORD_SOURCE
    assert Client().get(url + "x").status_code == 403
    monkeypatch.setattr("judges.api.downloads.LINK_MINUTES", -1)
    assert Client().get(url).status_code == 403


def upload(api, source=KEYWORD_SOURCE, **changes):
    metadata = {
        "scorer_name": "rivals",
        "entrypoint_path": "judges/a.py",
        "class_name": "Evaluator",
        "response_type": "categorical",
        "categories": [{"value": "flagged", "description": "Names one"}, {"value": "ok", "description": ""}],
    }
    parts = {"metadata": json.dumps(metadata | changes), "bundle": io.BytesIO(archive({"judges/a.py": source}))}
    return api.post("scorers/custom/bundle", parts, format="multipart")


def test_uploading_again_saves_a_draft(api):
    assert upload(api).json()["status"] == "success"
    reworded = [{"value": "flagged", "description": "Names a rival"}, {"value": "ok"}]
    assert "draft" in upload(api, KEYWORD_SOURCE + "\n", bump_major=True, categories=reworded).json()["message"]
    judge = Judge.objects.get()
    assert (str(judge.production), str(judge.latest())) == ("0.0", "1.0")
    assert judge.labels.get(name="flagged").description == "Names a rival"
    assert upload(api, response_type="binary", categories=None).status_code == 409
