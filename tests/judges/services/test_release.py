import pytest

from judges.models import Judge, Number
from judges.services.releases import promote, rollback
from judgeweb.errors import Conflict, Forbidden


@pytest.fixture
def versions(make_judge, make_version):
    first = make_judge()
    return [first, *(make_version(first, sampling_rate=rate) for rate in (1, 2, 3))]


def production():
    return str(Judge.objects.get().production)


def test_each_rollback_goes_one_further_back(admin, versions):
    judge = versions[0].judge
    promote(actor=admin, version=versions[2])
    promote(actor=admin, version=versions[1])
    rollback(actor=admin, judge=judge)
    assert production() == "0.2"
    promote(actor=admin, version=versions[3])
    for expected in ("0.2", "0.0"):
        rollback(actor=admin, judge=judge)
        assert production() == expected
    with pytest.raises(Conflict, match="no earlier"):
        rollback(actor=admin, judge=judge)


def test_a_move_is_recorded_once(admin, project, versions):
    for _ in range(2):
        promote(actor=admin, version=versions[1], reason="Fewer false alarms")
    _, move = versions[0].judge.promotions.order_by("pk")
    assert (move.before, move.after, move.actor, move.reason) == (*versions[:2], admin.name, "Fewer false alarms")
    assert project.audit.filter(summary__contains="Fewer false alarms").count() == 1


def test_only_an_admin_moves_production(admin, developer, versions):
    promote(actor=admin, version=versions[1])
    with pytest.raises(Forbidden):
        promote(actor=developer, version=versions[2])
    with pytest.raises(Forbidden):
        rollback(actor=developer, judge=versions[0].judge)
    assert production() == "0.1"


def test_an_admin_who_saw_an_older_production_is_stopped(admin, versions):
    promote(actor=admin, version=versions[1])
    with pytest.raises(Conflict, match=r"moved production to 0\.1"):
        promote(actor=admin, version=versions[2], expected=Number(0, 0))
