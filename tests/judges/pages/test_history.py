import pytest

from judges.models import Judge
from judges.pages import changes
from judges.runtime.types import Output
from judges.services.actions import MASK
from tests.fixtures import signed_in, webhook_group


@pytest.fixture
def judge(make_judge, make_version):
    """0.0, then 0.1 in production, then the draft 0.2."""
    second = make_version(make_judge(), keywords=["Hooli", "Globex"], promote=True)
    return make_version(second, sampling_rate=10).judge


def address(judge, page):
    return f"/p/support-bot/evaluators/{judge.pk}/{page}/"


def test_the_timeline_is_newest_first_and_compares_a_draft_with_production(viewer, judge):
    reply = signed_in(viewer).get(address(judge, "versions"))
    events = [f"→{event.after}" if hasattr(event, "after") else str(event) for event in reply.context["events"]]
    assert events == ["0.2", "→0.1", "0.1", "→0.0", "0.0"]
    assert reply.context["changes"] == changes.Changes([], [("Sampling", "100%", "10%")])
    assert "Promote<" not in reply.text and "Roll back" not in reply.text


def test_any_two_versions_can_be_compared(viewer, judge):
    client = signed_in(viewer)
    [checks] = client.get(address(judge, "versions"), {"from": "0.2", "to": "0.0"}).context["changes"].texts
    assert set(checks.before.splitlines()) - set(checks.after.splitlines()) == {'  - "Globex"'}
    assert client.get(address(judge, "versions"), {"to": "7.7"}).status_code == 404


def test_a_diff_shows_a_label_that_no_longer_passes(make_judge, make_version):
    before = make_judge()
    after = make_version(before, outputs=[Output("flagged", False), Output("ok", None)])
    assert changes.between(before, after).texts == [
        ("Labels", "flagged (fails)\nok (passes)", "flagged (fails)\nok (neutral)")
    ]


def test_rolling_back_names_its_target_and_is_recorded(admin, judge):
    client = signed_in(admin)
    assert "Roll back to 0.0" in client.get(address(judge, "rollback")).text
    reply = client.post(address(judge, "rollback"), {"expected": "0.1", "reason": "Too strict"})
    assert reply.url == judge.get_absolute_url()
    assert str(Judge.objects.get().production) == "0.0"
    assert "Too strict" in client.get(address(judge, "versions")).text
    assert client.post(address(judge, "rollback"), {"expected": "0.1"}).status_code == 409


def test_a_developer_shadows_and_describes_but_cannot_move_production(developer, judge):
    client = signed_in(developer)
    client.post(address(judge, "shadow"), {"version": "0.2"})
    client.post(address(judge, "describe"), {"description": "No rivals"})
    judge.refresh_from_db()
    assert (str(judge.shadow), judge.description, judge.versions.count()) == ("0.2", "No rivals", 3)
    assert "Request promotion" in client.get(address(judge, "versions")).text
    assert {client.post(address(judge, page)).status_code for page in ("rollback", "pause", "delete")} == {403}


def test_an_admin_pauses_resumes_and_deletes(admin, judge):
    client = signed_in(admin)
    for paused in (True, False):
        client.post(address(judge, "pause"), {"paused": str(paused).lower()})
        assert Judge.objects.get().paused is paused
    client.post(address(judge, "delete"))
    assert not Judge.objects.exists()


def test_a_diff_shows_that_a_webhook_moved_and_keeps_its_token_from_viewers(viewer, make_judge, make_version):
    before, after = (webhook_group("hunter2", f"https://hooks.example.com/catch/{token}") for token in ("t0k1", "t0k2"))
    first = make_judge(action_groups=before)
    after[0]["actions"][0]["config"]["secret"] = MASK
    reply = signed_in(viewer).get(address(make_version(first, action_groups=after).judge, "versions"))
    assert [change.title for change in reply.context["changes"].texts] == ["Actions"]
    assert "hooks.example.com" in reply.text and "t0k" not in reply.text
