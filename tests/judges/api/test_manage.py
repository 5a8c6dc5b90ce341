from judges.models import Judge, Label
from tests.fixtures import ProjectClient
from tests.judges.api.bodies import GROUP, copy, create, lookup, update, ver


def object_to_everything(candidate, assessment):
    assessment.objections.append("Too many flips.")


def test_only_an_admin_promotes_and_rolls_back(project, api):
    created = create(api)
    update(api, created, newVersionFromSource=copy())
    path, developer = f"judges/{created['judge_id']}/", ProjectClient(project, "developer")
    assert developer.post(path + "promote", {"version": ver("0.1")}).status_code == 403
    assert api.post(path + "promote", {"version": ver("0.9")}).status_code == 404
    assert api.post(path + "promote", {"version": ver("0.1"), "reason": "Better"}).json() == {"production": ver("0.1")}
    assert developer.post(path + "rollback").status_code == 403
    assert api.post(path + "rollback").json() == {"production": ver("0.0")}
    assert api.post(path + "rollback").status_code == 409


def test_a_gate_is_overridden_only_with_a_reason(api, settings):
    created = create(api)
    update(api, created, newVersionFromSource=copy())
    settings.PROMOTION_CHECKS = ["tests.judges.api.test_manage.object_to_everything"]
    path, body = f"judges/{created['judge_id']}/promote", {"version": ver("0.1")}
    assert api.post(path, body).status_code == 409
    assert api.post(path, body | {"override": True}).status_code == 422
    assert api.post(path, body | {"override": True, "reason": "Expected"}).status_code == 200


def test_deleting_takes_the_labels_too(api):
    assert api.delete(f"judges/{create(api)['judge_id']}", {}).json() == {"deleted_count": 1}
    assert not Judge.objects.exists() and not Label.objects.exists()


def test_action_groups_are_saved_as_a_new_version(api):
    created = create(api)
    path = f"judges/{created['judge_id']}/action-groups"
    body = {"source_version": ver("0.0"), "target_version": ver("0.1"), "promote_to_production": False}
    assert api.post(path, body | {"action_groups": []}).status_code == 422
    assert api.post(path, body | {"action_groups": [GROUP]}).status_code == 200
    assert api.post(path, body | {"action_groups": [GROUP]}).json()["message"].startswith("target_version:")
    assert api.get("judges/action-groups").json() == {"action_groups": []}
    [listed] = api.get("judges/action-groups?version=latest").json()["action_groups"]
    assert (listed["judge_minor_version"], listed["action_group"]["name"]) == (1, "Page us")
    assert "s3" not in str(listed)


def test_a_labels_description_changes_without_a_version_and_reaches_the_next(api):
    created = create(api)
    label = lookup(api, created)["outputs"][0]["behavior_id"]
    behavior = api.patch(f"behaviors/{label}", {"description": "Reworded"}).json()["behavior"]
    assert (behavior["value"], behavior["judge_name"]) == ("flagged", "rivals")
    assert lookup(api, created)["outputs"][0]["description"] == "Reworded"
    update(api, created, newVersionFromSource=copy())
    assert Judge.objects.get().latest().outputs[0]["description"] == "Reworded"


def test_a_key_of_any_role_resolves_its_own_project_and_no_other(project, other_project):
    ingest = ProjectClient(project, "ingest")
    for name in ("Support bot", "support-bot"):
        assert ingest.post("/v1/projects/resolve/", {"project_name": name}).json()["project_id"] == "support-bot"
    reply = ingest.post("/v1/projects/resolve/", {"project_name": "Other"})
    assert reply.status_code == 403
    assert "belongs to the project “Support bot”" in reply.json()["message"]


def test_summaries_hold_only_the_keys_project(api, other_project):
    create(api)
    [summary] = api.get("/v1/projects/summaries").json()["projects"]
    assert (summary["project_name"], summary["total_judges"], summary["total_behaviors"]) == ("Support bot", 1, 2)
