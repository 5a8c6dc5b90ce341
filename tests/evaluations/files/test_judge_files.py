from dataclasses import replace

import pytest
import yaml
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.files import judge_files
from evaluations.files.judge_files import export_judge
from judges.models import Judge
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
    assert (str(report), "Actions are not imported" in report.notes[0]) == ("3 versions added", True)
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


def test_a_changed_version_is_a_conflict(judge, load):
    with pytest.raises(Invalid, match=r"Version 0\.2: .* has a different version of that number"):
        load(export_judge(judge).replace("globex", "initech"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("judge_type: deterministic", "judge_type: magic", "judge_type"),
        ("contains_any", "contains_some", "Version 0.0"),
        ("  config:", "  settings: {speed: 1}\n  config:", "no setting “speed”"),
        ("  config:", "  settings: {sampling_rate: [1]}\n  config:", "Version 0.0"),
        ("description: ''", "description: *a", "alias"),
        ("description: ''", "description: " + "[" * 200, "100 levels"),
        ("description: ''", "description: !!python/name:print", "cannot be read"),
    ],
)
def test_a_bad_file_names_the_cause_and_adds_nothing(make_judge, outsider, load, old, new, cause):
    with pytest.raises(Invalid, match=cause):
        load(export_judge(make_judge().judge).replace(old, new, 1), actor=outsider)
    assert not Judge.objects.filter(project=outsider.project).exists()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("a \t\n\r#:-'\"|\x85\u2028\ufeffé🌙", max_size=12))
def test_any_code_reads_back_exactly(text):
    written = yaml.dump({"files": {"a.py": text}, "next": 1}, Dumper=judge_files._Dumper, allow_unicode=True)
    assert yaml.load(written.encode(), judge_files._Loader)["files"]["a.py"] == text
