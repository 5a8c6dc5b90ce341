import pytest

from judges.runtime.types import Output
from judges.services import actions, drafts
from tests.fixtures import KEYWORD_SOURCE, signed_in
from tests.judges.pages.editing import RULE, Editor

SETTINGS = {
    "scope": "session",
    "filter": "kind = 'LLM'",
    "triggers": {"kind": "and", "conditions": [{"field": "span_name", "operator": "equals", "value": "answer"}]},
    "span_filter": "status = 'OK'",
    "sampling_rate": 12.5,
    "environments": ["a, b"],
    "session_count_enabled": False,
    "session_max_wait_minutes": 1.5,
    "action_groups": [RULE],
    "outputs": [Output("flagged", False, "Names a rival"), Output("ok", None)],
}
BUNDLE = {
    "files": {"pkg/main.py": KEYWORD_SOURCE.replace("\n", "\r\n"), "notes.txt": "", "requirements.txt": "unused"},
    "binary_files": {"table.bin": "AAEC"},
    "entrypoint": "pkg/main.py",
    "class_name": "Evaluator",
    "parameters": {"empty": "", "big": 2**70, "items": ["a, b", " c"]},
}
CHECKS = {
    "not": {
        "any": [
            {"not": {"not": {"check": "contains_all", "keywords": ['say "a, b"', "two\nlines"], "whole_word": True}}},
            {"check": "exact_match", "other_field": "attributes.expected"},
            {"check": "threshold", "field": "latency_ms", "operator": "eq", "value": 0.1},
            {"check": "json_schema", "schema": True},
        ]
    }
}
PROMPT = {"prompt": "Polite? {reply}", "description": "From the SDK", "mapping": {"reply": "output", "unused": "input"}}


@pytest.mark.parametrize(
    ("judge_type", "config"), [("deterministic", {"expression": CHECKS}), ("custom", BUNDLE), ("prompt", PROMPT)]
)
def test_editing_one_setting_loses_nothing_else(admin, make_judge, judge_type, config):
    before = make_judge(judge_type=judge_type, config=config, **SETTINGS)
    editor = Editor.on(admin, before)
    editor.test()
    editor.document["settings"]["cadence"] = "continuous"
    after = editor.save(note="Go live")
    assert (str(after), after.note, after.cadence, after.is_production) == ("0.1", "Go live", "continuous", False)
    assert (after.implementation_id, after.outputs) == (before.implementation_id, before.outputs)
    assert all(getattr(after, name) == getattr(before, name) for name in drafts.SETTINGS if name != "cadence")


def test_editing_one_file_keeps_the_rest_of_a_bundle(admin, make_judge):
    editor = Editor.on(admin, make_judge(judge_type="custom", config=BUNDLE))
    for file in editor.document["code"]["files"]:
        file["text"] = "Read me" if file["path"] == "notes.txt" else None
    assert editor.save().config == BUNDLE | {"files": BUNDLE["files"] | {"notes.txt": "Read me"}}


def test_editing_one_check_keeps_the_others(admin, make_judge):
    before = make_judge(config={"expression": CHECKS})
    editor = Editor.on(admin, before)
    editor.document["checks"]["items"][2]["value"] = "7"
    old, new = before.config["expression"]["not"]["any"], editor.save().config["expression"]["not"]["any"]
    assert new == [old[0]["not"]["not"], old[1], old[2] | {"value": 7}, old[3]]


def test_a_secret_is_never_shown_and_survives_an_edit_of_its_rule(admin, make_judge):
    before = make_judge(action_groups=[RULE])
    editor = Editor.on(admin, before)
    editor.document["settings"]["action_groups"][0]["cooldown_seconds"] = 600
    dialog = editor.post("save").text
    stored = editor.save().action_groups[0]["actions"][0]["config"]["secret"]
    assert actions.reveal(stored) == "hush-hush"
    history = editor.client.get(f"{editor.base}{before.judge_id}/versions/?to=0.0").text
    assert not any(secret in page for secret in ("hush-hush", stored) for page in (editor.page.text, dialog, history))


def test_a_threshold_that_a_person_set_is_not_taken_from_the_code_again(admin):
    editor = Editor.new(admin, starter="judgeval-scorer")
    editor.document["pinned"], editor.document["settings"]["threshold"] = ["threshold"], 0.9
    editor = Editor.on(admin, editor.save())
    assert editor.paste(editor.document["code"]["files"][0]["text"] + "# more\n").save().threshold == 0.9


def test_saving_on_top_of_a_newer_version_says_so_and_goes_on(admin, developer, make_judge, make_version):
    first = make_judge()
    editor = Editor.on(developer, first)
    editor.document["checks"]["keywords"] = "Globex"
    make_version(first, keywords=["Initech"])
    warning = editor.submit(note="Mine")
    assert f"{admin.name} saved version 0.1 while you were editing" in warning.text
    assert "Initech" in warning.text and 'value="Mine"' in warning.text
    assert first.judge.versions.count() == 2
    assert str(editor.save(latest="0.1", major="on")) == "1.0"


def test_an_unchanged_version_is_not_saved_again(admin, make_judge):
    assert "Nothing has changed" in Editor.on(admin, make_judge()).post("save")["HX-Trigger"]


def test_only_the_projects_developers_reach_the_editor(admin, viewer, outsider, make_judge):
    version = make_judge()
    editor = Editor.on(admin, version)
    for person, status in ((viewer, 403), (outsider, 404)):
        editor.client = signed_in(person)
        assert editor.client.get(f"{editor.base}{version.judge_id}/edit/").status_code == status
        assert {editor.post(action).status_code for action in ("save", "test", "install", "as-code")} == {status}
    editor.base = "/p/other/evaluators/"
    assert editor.submit().status_code == 404
