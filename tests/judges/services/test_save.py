from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection, transaction

from judges.models import Implementation, Judge, Number, Version
from judges.services import actions, releases
from judges.services.drafts import draft_from
from judges.services.versions import delete_judge, save_version
from judgeweb.errors import Conflict, Forbidden, Invalid
from tests.fixtures import webhook_group


def test_an_admins_judge_starts_in_production_and_a_developers_as_a_draft(make_judge, developer):
    assert make_judge("a").is_production
    assert make_judge("b", actor=developer).judge.production is None


def test_saving_never_changes_production(make_judge, make_version):
    first = make_judge()
    second = make_version(first, keywords=["Globex"])
    assert (str(second), Judge.objects.get().production) == ("0.1", first)
    assert [output["id"] for output in second.outputs] == [output["id"] for output in first.outputs]


def test_a_change_of_settings_alone_keeps_the_implementation(make_judge, make_version):
    first = make_judge()
    assert make_version(first, sampling_rate=5).implementation_id == first.implementation_id


def test_the_database_refuses_to_change_a_version_or_a_type(make_judge):
    make_judge()
    for model, change in (
        (Version, {"note": "x"}),
        (Implementation, {"config": {}}),
        (Judge, {"score_type": "binary"}),
    ):
        with pytest.raises(DatabaseError), transaction.atomic():
            model.objects.update(**change)


def test_roles(make_judge, make_version, viewer, developer):
    first = make_judge()
    with pytest.raises(Forbidden):
        make_version(first, actor=viewer)
    with pytest.raises(Forbidden):
        make_version(first, actor=developer, promote=True)
    with pytest.raises(Forbidden):
        delete_judge(actor=developer, judge=first.judge)
    assert Version.objects.count() == 1


def test_code_that_does_not_load_is_refused_with_its_line(make_judge):
    with pytest.raises(Invalid, match="line 2"):
        make_judge(source="class Evaluator:\n    def evaluate(self, span) pass")
    assert not Judge.objects.exists()


def test_saving_on_top_of_a_newer_version_says_so(admin, make_judge, make_version):
    first = make_judge()
    make_version(first, sampling_rate=5)
    with pytest.raises(Conflict, match=r"saved version 0\.1"):
        save_version(actor=admin, draft=draft_from(first), expected_latest=Number(0, 0))


@pytest.mark.django_db(transaction=True)
def test_people_saving_and_promoting_at_once_get_their_own_numbers_and_one_history(admin, make_judge):
    make_judge()

    def save(_):
        try:
            return str(save_version(actor=admin, draft=draft_from(Version.objects.earliest("pk")), promote=True))
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(save, range(6))) == [f"0.{n}" for n in range(1, 7)]
    moves = list(Judge.objects.get().promotions.order_by("pk"))
    assert [move.before for move in moves[1:]] == [move.after for move in moves[:-1]]


def test_cycles_are_refused_at_save_and_at_promotion(admin, make_judge, make_version):
    a, b = make_judge("a"), make_judge("b")
    with pytest.raises(Invalid, match="a → a"):
        make_version(a, filter="eval.a.label = 'ok'")
    a_after_b = make_version(a, filter="eval.b.label = 'ok'")
    make_version(b, filter="eval.a.label = 'ok'", promote=True)
    with pytest.raises(Invalid, match="a → b → a"):
        releases.promote(actor=admin, version=a_after_b)
    with pytest.raises(Invalid, match="a → b → a"):
        make_version(a, filter="eval.b.label = 'ok'")


def test_a_judge_that_another_waits_for_cannot_be_deleted(admin, make_judge, make_spans, run_all):
    make_spans("fine")
    first, second = make_judge("a"), make_judge("b", filter="eval.a.label = 'ok'")
    run_all(second)
    with pytest.raises(Conflict, match="“b” uses"):
        delete_judge(actor=admin, judge=first.judge)
    delete_judge(actor=admin, judge=second.judge)
    assert (Version.objects.get(), first.results.count()) == (first, 1)


def test_a_secret_is_stored_encrypted_and_survives_its_mask(make_judge, make_version):
    first = make_judge(action_groups=webhook_group("hunter2"))
    assert "hunter2" not in str(Version.objects.get().action_groups)
    assert actions.masked(first.action_groups) == webhook_group(actions.MASK)
    second = make_version(first, action_groups=webhook_group(actions.MASK))
    assert actions.reveal(second.action_groups[0]["actions"][0]["config"]["secret"]) == "hunter2"


def test_a_mask_keeps_the_secret_of_the_version_being_edited_and_not_a_later_drafts(make_judge, make_version):
    production = make_judge(action_groups=webhook_group("approved"))
    make_version(production, action_groups=webhook_group("abandoned"))
    edited = make_version(production, action_groups=webhook_group(actions.MASK), sampling_rate=5)
    assert actions.reveal(edited.action_groups[0]["actions"][0]["config"]["secret"]) == "approved"
