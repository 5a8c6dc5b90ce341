import pytest

from judges.models import Judge, Version
from judges.services import actions
from tests.fixtures import KEYWORD_SOURCE, ProjectClient
from tests.judges.api.bodies import GROUP, LABELS, NINE, PROMPT, bundle, copy, create, lookup, snapshot, update, ver

EVERY_SETTING = {
    "online_evaluation_mode": "continuous",
    "online_sampling_rate": 12.5,
    "online_environment_names": ["production"],
    "online_span_triggers": {"kind": "or", "conditions": [{"field": "span_name", "operator": "exists"}]},
    "online_session_scoring": True,
    "session_evaluation_count_enabled": True,
    "session_evaluation_min_candidate_traces": 3,
    "session_evaluation_idle_enabled": False,
    "session_evaluation_max_wait_minutes": 5,
}
SCORER = """
from judgeval.scorers import JudgevalScorer

class Scorer(JudgevalScorer):
    def __init__(self):
        super().__init__(threshold=%s)

    def score_example(self, example):
        self.score, self.success = 0.7, 0.7 >= self.threshold
"""
TYPESCRIPT_SCORER = """
import { JudgevalScorer } from "@judgment/sdk";

export class Scorer extends JudgevalScorer {
  constructor() { super("scorer", %s); }
  async scoreExample() { return { score: 0.7, success: 0.7 >= this.threshold }; }
}
"""
EXTENSIONS = {"scope": "span", "filter": "kind = 'LLM'", "threshold": 0.7, "higher_is_better": False}
OF_THE_VERSION = {"judge_version_id", "judge_minor_version", "is_production", "updated_at"}
OF_THE_VERSION |= {"version_created_at", "version_updated_at"}


def content(judge):
    return {key: value for key, value in judge.items() if key not in OF_THE_VERSION}


def test_a_description_alone_makes_no_version(api):
    created = create(api)
    reply = update(api, created, judgeDescription="Flags rivals").json()
    assert reply == {"judge_id": created["judge_id"], "judge_version_id": None, "implementation_id": None}
    assert (lookup(api, created)["judge_description"], Version.objects.count()) == ("Flags rivals", 1)
    update(api, created, judgeDescription=None)
    assert lookup(api, created)["judge_description"] is None


def test_a_snapshot_is_stored_and_returned_whole(api):
    created = create(api)
    body = snapshot("2.5", advancedSettings=EVERY_SETTING, actionConfig={"action_groups": [GROUP]})
    assert update(api, created, newVersion=body, judgeDescription="Both").status_code == 200
    judge = lookup(api, created)
    assert {key: judge[key] for key in NINE} == EVERY_SETTING
    assert (judge["scope"], judge["judge_description"], judge["is_production"]) == ("session", "Both", False)
    assert judge["definition"]["expression"]["keywords"] == ["Initech"]
    assert judge["action_config"]["action_groups"][0]["actions"][0]["config"]["secret"] == actions.MASK


def test_latest_is_the_version_saved_last(api):
    created = create(api)
    update(api, created, newVersion=snapshot("3.0", promoteToProduction=True))
    update(api, created, newVersion=snapshot("0.1"))
    listed = api.get(f"judges/{created['judge_id']}/versions").json()["versions"]
    assert [(v["major"], v["minor"], v["is_production"], v["is_latest"]) for v in listed] == [
        (0, 0, False, False),
        (3, 0, True, False),
        (0, 1, False, True),
    ]


@pytest.mark.parametrize("judge_type", ["deterministic", "prompt", "custom"])
def test_what_lookup_returns_can_be_sent_back_and_loses_nothing(api, judge_type):
    outputs = [{"name": "flagged", "description": "Rival", "passes": True}, {"name": "ok", "passes": None}]
    config = bundle(parameters={"limit": 3}) if judge_type == "custom" else None
    first = {"outputs": outputs, "advancedSettings": EXTENSIONS, "actionConfig": {"action_groups": [GROUP]}}
    created = create(api, judge_type, config, **first)
    before = lookup(api, created)
    body = snapshot(judgeType=judge_type, config=before["definition"], actionConfig=before["action_config"])
    as_the_sdk = {
        "outputs": [{"behaviorId": output["behavior_id"]} for output in before["outputs"]],
        "advancedSettings": {key: before[key] for key in NINE},
    }
    verbatim = {"outputs": before["outputs"], "advancedSettings": {key: before[key] for key in NINE | EXTENSIONS}}
    for target, parts in (("0.1", as_the_sdk), ("0.2", verbatim)):
        reply = update(api, created, newVersion=body | parts | {"targetVersion": ver(target)})
        assert reply.json()["implementation_id"] == created["implementation_id"], reply.json()
        assert content(lookup(api, created)) == content(before)
    assert actions.reveal(Judge.objects.get().latest().action_groups[0]["actions"][0]["config"]["secret"]) == "s3"


def test_a_copy_changes_only_what_is_set(api):
    created = create(api, "prompt", advancedSettings=EVERY_SETTING, actionConfig={"action_groups": [GROUP]})
    before = lookup(api, created)
    update(api, created, newVersionFromSource=copy(config={"prompt": "Other {output}"}, actionConfig=None))
    changes = {"advancedSettings": {"online_sampling_rate": 50}, "promoteToProduction": True}
    update(api, created, newVersionFromSource=copy(target="0.2", **changes))
    assert content(lookup(api, created, "production")) == content(before) | {"online_sampling_rate": 50}
    between = lookup(api, created, ver("0.1"))
    assert (between["definition"]["prompt"], between["action_config"]) == ("Other {output}", None)


def test_absent_action_config_keeps_the_latest_groups_and_null_clears_them(api):
    created = create(api, actionConfig={"action_groups": [GROUP]})
    update(api, created, newVersion=snapshot())
    assert lookup(api, created)["action_config"]["action_groups"][0]["id"] == "g1"
    update(api, created, newVersion=snapshot("0.2", actionConfig=None))
    assert lookup(api, created)["action_config"] is None


def test_labels_are_reused_by_id_or_defined(api):
    created = create(api, "prompt")
    flagged = lookup(api, created)["outputs"][0]
    outputs = [{"name": "unsure", "description": "Cannot tell"}, {"behaviorId": flagged["behavior_id"]}]
    update(api, created, newVersionFromSource=copy(outputs=outputs))
    unsure, kept = lookup(api, created)["outputs"]
    assert (unsure["name"], unsure["passes"], kept) == ("unsure", None, flagged)


def test_source_version_reuses_stored_code(api):
    created = create(api, "custom", bundle(parameters={"limit": 3}))
    other = bundle({"judge.py": KEYWORD_SOURCE.replace("hooli", "initech")})
    changed = update(api, created, newVersion=snapshot(judgeType="custom", config=other)).json()
    assert changed["implementation_id"] != created["implementation_id"]
    assert lookup(api, created)["definition"]["parameters"] == {"limit": 3}
    reused = update(api, created, newVersion=snapshot("0.2", judgeType="custom", config={"sourceVersion": ver("0.0")}))
    assert reused.json()["implementation_id"] == created["implementation_id"]


def test_new_source_keeps_the_bundles_other_files(api):
    created = create(api, "custom", bundle({"judge.py": KEYWORD_SOURCE, "words.py": "RIVAL = 'hooli'"}))
    source = "from words import RIVAL\n" + KEYWORD_SOURCE
    assert update(api, created, newVersionFromSource=copy(config={"source": source})).status_code == 200
    definition = lookup(api, created)["definition"]
    assert (definition["source"], definition["files"]) == (source, ["judge.py", "words.py"])


def test_session_scoring_and_scope_follow_each_other(api):
    created = create(api, advancedSettings={"scope": "session"})
    assert lookup(api, created)["online_session_scoring"]
    update(api, created, newVersion=snapshot())
    assert lookup(api, created)["scope"] == "trace"


def settings(**changes):
    return {"newVersion": snapshot(advancedSettings=NINE | changes)}


def without(body, key):
    return {name: value for name, value in body.items() if name != key}


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({"newVersion": snapshot("0.0")}, 409, "newVersion.targetVersion"),
        ({"newVersion": snapshot(), "newVersionFromSource": copy()}, 422, "newVersionFromSource"),
        ({"newVersion": snapshot(judgeType="prompt")}, 422, "newVersion.judgeType"),
        ({"newVersion": snapshot(scoreType="binary")}, 422, "newVersion.scoreType"),
        ({"newVersionFromSource": copy(scoreType="binary")}, 422, "newVersionFromSource.scoreType"),
        ({"newVersionFromSource": copy("7.0")}, 422, "newVersionFromSource.sourceVersion"),
        ({"newVersionFromSource": copy(config={"prompt": "x"})}, 422, "newVersionFromSource.config.prompt"),
        *(({"newVersion": without(snapshot(), key)}, 422, f"newVersion.{key}") for key in snapshot()),
        ({"newVersion": snapshot(outputs=[])}, 422, "newVersion.outputs"),
        (
            {"newVersion": snapshot(outputs=[{"behaviorId": "0" * 32}, LABELS[1]])},
            422,
            "newVersion.outputs.0.behaviorId",
        ),
        (
            {"newVersion": snapshot(outputs=[{"name": "flagged", "description": "New"}, LABELS[1]])},
            422,
            "newVersion.outputs.0.description",
        ),
        ({"newVersion": snapshot(actionConfig={"action_groups": [{}]})}, 422, "newVersion.actionConfig"),
        (
            {"newVersion": snapshot(advancedSettings=without(NINE, "online_span_triggers"))},
            422,
            "newVersion.advancedSettings.online_span_triggers",
        ),
        (settings(online_sampling_rate=101), 422, "newVersion.advancedSettings.online_sampling_rate"),
        (settings(online_span_triggers=[{"x": 1}]), 422, "newVersion.advancedSettings.online_span_triggers"),
        (settings(online_evaluation_mode="continuous"), 422, "newVersion.advancedSettings.online_environment_names"),
        (settings(scope="session"), 422, "newVersion.advancedSettings.online_session_scoring"),
    ],
)
def test_a_refused_update_names_the_field_and_changes_nothing(api, body, status, field):
    created = create(api)
    before = lookup(api, created)
    reply = update(api, created, judgeDescription="Changed", **body)
    assert (reply.status_code, reply.json()["message"].split(":")[0]) == (status, f"update.{field}")
    assert lookup(api, created) == before


def test_a_developer_who_asks_to_promote_saves_nothing(project, api):
    created = create(api)
    reply = update(ProjectClient(project, "developer"), created, newVersion=snapshot(promoteToProduction=True))
    assert (reply.status_code, Version.objects.count()) == (403, 1)


def test_a_prompts_own_options_survive_the_sdks_five_keys(api):
    options = {"mapping": {"answer": "output"}, "temperature": 0.2, "maxTokens": 50, "model": "small"}
    created = create(api, "prompt", PROMPT | options)
    update(api, created, newVersion=snapshot(judgeType="prompt", config=PROMPT | {"prompt": "Is {answer} kind?"}))
    definition = lookup(api, created)["definition"]
    assert [definition[key] for key in ("mapping", "temperature", "max_tokens", "model")] == [*options.values()]


def test_an_unset_threshold_stays_in_the_middle_of_the_scale(api):
    created = create(api, "prompt", PROMPT | {"minScore": 1, "maxScore": 5}, scoreType="numeric")
    assert lookup(api, created)["threshold"] == 3
    update(api, created, newVersionFromSource=copy(config={"maxScore": 9}))
    assert lookup(api, created)["threshold"] == 5
    update(api, created, newVersionFromSource=copy(target="0.2", advancedSettings={"threshold": 4}))
    update(api, created, newVersionFromSource=copy("0.2", "0.3", config={"maxScore": 9}))
    assert lookup(api, created)["threshold"] == 4


@pytest.mark.parametrize("source", [SCORER, TYPESCRIPT_SCORER], ids=["python", "typescript"])
def test_a_scorer_passes_by_the_versions_threshold_which_follows_its_code_until_it_is_set(api, source):
    created = create(api, "custom", {"source": source % 0.9}, scoreType="numeric", outputs=[{"name": n} for n in "ab"])
    states = []
    changes = (
        {},
        {"config": {"source": source % 0.6}},
        {"advancedSettings": {"threshold": 0.8}},
        {"config": {"source": source % 0.1}},
    )
    for minor, change in enumerate(changes):
        update(
            api, created, newVersionFromSource=copy(f"0.{minor}", f"0.{minor + 1}", promoteToProduction=True, **change)
        )
        checked = api.post("check", {"judges": ["rivals"], "span": {"attributes": {"output.value": "Hello"}}})
        states.append((lookup(api, created)["threshold"], checked.json()["passed"]))
    assert states == [(0.9, False), (0.6, True), (0.8, False), (0.8, False)]
