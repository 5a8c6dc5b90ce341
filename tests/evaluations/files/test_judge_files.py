from copy import deepcopy
from dataclasses import replace

import pytest
import yaml
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.datasets.services import ensure_dataset
from evaluations.files.exporting import export_units
from evaluations.files.judge_files import document, export_judge, reviews
from evaluations.review.services import Opinion, add_reviews, set_gates
from evaluations.scoring import selection
from judges.models import Judge
from judges.services import actions, releases
from judgeweb.errors import Invalid
from tests.fixtures import KEYWORD_SOURCE, signed_in

WEBHOOK = {"url": "https://example.com/hook/token-in-address", "secret": "whsec_c2VjcmV0"}
GROUP = {
    "id": "g",
    "name": "Page us",
    "enabled": True,
    "environment_names": [],
    "when": {"kind": "any"},
    "frequency": {"count": 1, "window_seconds": 60},
    "cooldown_seconds": 0,
    "actions": [{"id": "a", "type": "webhook", "enabled": True, "config": WEBHOOK}],
}


@pytest.fixture
def judge(make_judge, make_version):
    first = make_judge(source=KEYWORD_SOURCE, description="Rivals stay unnamed")
    second = make_version(first, filter="kind = 'LLM'", action_groups=[GROUP], promote=True)
    return make_version(second, source=KEYWORD_SOURCE.replace("hooli", "globex") + "# ends in a space \n").judge


def test_the_file_is_readable_and_has_no_secrets(judge, viewer):
    text = signed_in(viewer).get(reverse("files:export_judge", args=["support-bot", judge.pk])).content.decode()
    assert text == export_judge(judge)
    assert text.count("class Evaluator:\n") == 2
    assert "Page us" in text
    assert not any(secret in text for secret in ("sealed:", "whsec", "token-in-address"))


def test_it_imports_into_another_project_once(judge, outsider, load):
    report = load(export_judge(judge), actor=outsider)
    assert (str(report), "webhook action of the rule “Page us” is off" in report.notes[0]) == ("3 versions added", True)
    copy = outsider.project.judges.get()
    assert (copy.description, str(copy.production), copy.promotions.count()) == (judge.description, "0.1", 1)
    ours, theirs = (
        [(str(v), v.config, v.filter, [o.passes for o in v.spec.outputs]) for v in each.versions.order_by("pk")]
        for each in (judge, copy)
    )
    assert ours == theirs
    assert str(load(export_judge(judge), actor=outsider)) == "0 versions added, 3 already there"


def test_a_developers_import_is_a_draft_and_later_versions_never_move_production(judge, outsider, load, make_version):
    load(export_judge(judge), actor=replace(outsider, role="developer"))
    make_version(judge.latest(), sampling_rate=5, promote=True)
    judge.refresh_from_db()
    report = load(export_judge(judge), actor=outsider)
    copy = outsider.project.judges.get()
    assert (report.added, copy.production, copy.latest().sampling_rate) == (1, None, 5)
    assert "0.3 in production" in report.notes[0]


def action(kind, **config):
    return {"id": kind, "type": kind, "enabled": True, "config": config}


def test_actions_name_their_targets_and_those_that_send_arrive_off(admin, outsider, make_judge, load):
    dataset, helper, absent = ensure_dataset(actor=admin, name="Bad"), make_judge("helper"), make_judge("absent")
    wanted = [
        action("dataset", dataset_id=str(dataset.pk)),
        action("run_behavior", judge_ids=[str(helper.judge_id), str(absent.judge_id)]),
        action("email", email_address="oncall@example.com"),
        action("slack", webhook_url="https://example.com/slack-token", message="Look"),
        action("webhook", **WEBHOOK),
    ]
    text = export_judge(make_judge(action_groups=[GROUP | {"actions": wanted}]).judge)
    assert not any(private in text for private in ("sealed:", "slack-token", str(dataset.pk), str(helper.judge_id)))
    load(export_judge(helper.judge), actor=outsider)
    notes, judges = load(text, actor=outsider).notes, outsider.project.judges
    (group,) = actions.masked(judges.exclude(name="helper").get().production.action_groups)
    assert group == GROUP | {
        "actions": [
            action("dataset", dataset_id=str(outsider.project.datasets.get(name="Bad").pk)),
            action("run_behavior", judge_ids=[str(judges.get(name="helper").pk)]),
            action("email", email_address="oncall@example.com") | {"enabled": False},
            action("slack", message="Look") | {"enabled": False},
            action("webhook", url="https://example.invalid/enter-the-address", secret="********") | {"enabled": False},
        ]
    }
    assert (len(notes), "will not run “absent”" in notes[0]) == (4, True)


def test_a_changed_rule_keeps_the_address_and_the_rules_that_were_entered_here(judge, make_version, load):
    text = export_judge(judge)
    own = make_version(judge.latest(), action_groups=[GROUP, GROUP | {"id": "own"}])
    file = yaml.safe_load(text)
    later = deepcopy(file["versions"][-1]) | {"version": "1.0"}
    later["settings"]["action_groups"][0]["cooldown_seconds"] = 60
    file["versions"].append(later)
    assert load(yaml.dump(file, sort_keys=False)).notes == []
    assert judge.latest().action_groups == [own.action_groups[0] | {"cooldown_seconds": 60}, own.action_groups[1]]


def test_gates_shadow_and_pause_come_along_for_an_admin(judge, admin, outsider, load):
    set_gates(actor=admin, judge=judge, min_agreement=90, no_regressions=True, max_error_rate=0)
    releases.set_shadow(actor=admin, judge=judge, version=judge.latest())
    releases.set_paused(actor=admin, judge=judge, paused=True)
    load(export_judge(judge), actor=outsider)
    copy = outsider.project.judges.get()
    assert (str(copy.production), str(copy.shadow), copy.paused) == ("0.1", "0.2", True)
    assert copy.gates.rules == judge.gates.rules
    notes = load(export_judge(judge).replace(judge.name, "other"), actor=replace(outsider, role="developer")).notes
    assert "yet to set the file's gates: At least 90%" in notes[1]


@pytest.mark.parametrize("scope", ["span", "trace", "session"])
def test_peoples_labels_follow_their_units(admin, outsider, make_judge, make_spans, load, scope):
    make_spans({"output.value": "Hooli", "session.id": "chat"})
    judge, unit = make_judge(scope=scope).judge, selection.MODELS[scope].objects.get()
    add_reviews(actor=admin, judge=judge, opinions=[Opinion(scope, unit.pk, "flagged", "A rival")])
    text = export_judge(judge)
    assert "that this project lacks: 1." in load(text, actor=outsider).notes[0]
    load(b"".join(export_units(actor=admin, format="jsonl")), actor=outsider)
    assert [load(text, actor=actor).labelled for actor in (outsider, outsider, admin)] == [1, 0, 0]
    review = outsider.project.judges.get().reviews.get()
    assert review.unit_id == selection.MODELS[scope].objects.get(project=outsider.project).pk
    assert (review.label, review.note) == ("flagged", "A rival")
    assert review.reviewer == f"{judge.reviews.get().reviewer} (reported)"


def test_a_file_says_when_it_holds_only_the_latest_labels(admin, make_judge, make_spans, monkeypatch):
    monkeypatch.setattr(reviews, "MAX_REVIEWS", 2)
    judge, spans = make_judge().judge, make_spans(*"abc")
    add_reviews(actor=admin, judge=judge, opinions=[Opinion("span", span.pk, "ok") for span in spans])
    text = export_judge(judge)
    assert len(yaml.safe_load(text)["reviews"]) == 2
    assert text.endswith("# These are the latest 2 of 3 people's labels.\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_the_same_evaluator(judge, load, encoding):
    content = export_judge(judge).replace("\n", "\r\n").encode(encoding)
    assert str(load(content)) == "0 versions added, 3 already there"


def test_a_key_left_empty_is_an_absent_one(make_judge, outsider, load):
    load(
        export_judge(make_judge().judge) + "description:\ngates:\n  max_changed:\n  min_agreement: '90'\n",
        actor=outsider,
    )
    copy = outsider.project.judges.get()
    assert (copy.description, copy.gates.min_agreement, copy.gates.max_changed) == ("", 90, None)


def test_a_changed_version_is_a_conflict(judge, load):
    with pytest.raises(Invalid, match=r"Version 0\.2: .* has a different version of that number"):
        load(export_judge(judge).replace("globex", "initech"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("judge_type: deterministic", "judge_type: Magic", "judge_type.*Use deterministic, custom or prompt"),
        ("version: '0.0'", "version: 0.0", r"versions\[0\].version.*in quotes"),
        ("versions:\n", "versions:\n\t", "at line .* not tabs"),
        ("contains_any", "contains_some", "Version 0.0"),
        ("  config:", "  settings: {speed: 1}\n  config:", "no setting “speed”"),
        ("  config:", "  settings: {sampling_rate: [1]}\n  config:", "Version 0.0"),
        ("score_type:", "description: *a\nscore_type:", "alias"),
        ("score_type:", "description: " + "[" * 200, "100 levels"),
        ("score_type:", "description: !!python/name:print\nscore_type:", "cannot be read"),
    ],
)
def test_a_bad_file_names_the_cause_and_adds_nothing(make_judge, outsider, load, old, new, cause):
    with pytest.raises(Invalid, match=cause):
        load(export_judge(make_judge().judge).replace(old, new, 1), actor=outsider)
    assert not Judge.objects.filter(project=outsider.project).exists()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("a \t\n\r#:-'\"|\x85\u2028\ufeffé🌙", max_size=12))
def test_any_code_reads_back_exactly(text):
    written = yaml.dump({"files": {"a.py": text}, "next": 1}, Dumper=document._Dumper, allow_unicode=True)
    assert yaml.load(written.encode(), document._Loader)["files"]["a.py"] == text
