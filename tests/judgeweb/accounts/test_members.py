import pytest

from judgeweb.accounts.models import User
from tests.fixtures import signed_in


def act(who, action, on, role="developer"):
    url = f"/p/support-bot/settings/members/{on.user.memberships.get().pk}/{action}/"
    return signed_in(who).post(url, {"role": role})


def test_admin_changes_a_role_and_it_is_recorded(admin, viewer, project):
    act(admin, "role", viewer)
    assert viewer.user.memberships.get().role == "developer"
    assert "from viewer to developer" in project.audit.get().summary


def test_removed_member_loses_access_at_once(admin, viewer):
    client = signed_in(viewer)
    act(admin, "remove", viewer)
    assert client.get("/p/support-bot/settings/").status_code == 404
    assert "You are in no project" in client.get("/", follow=True).text


@pytest.mark.parametrize("action", ["role", "remove"])
def test_others_are_refused(action, admin, developer, viewer, outsider):
    assert [act(who, action, viewer).status_code for who in (developer, viewer, outsider)] == [403, 403, 404]
    assert act(admin, action, outsider).status_code == 404
    assert (viewer.user.memberships.get().role, outsider.user.memberships.get().role) == ("viewer", "admin")


@pytest.mark.parametrize("action", ["role", "remove"])
def test_project_is_never_left_without_an_admin(action, admin):
    assert act(admin, action, admin).status_code == 409
    User.objects.create(email="operator@example.com", is_operator=True)
    assert act(admin, action, admin).status_code == 302


def test_viewer_sees_members_but_no_controls(admin, viewer):
    page = signed_in(viewer).get("/p/support-bot/settings/members/").text
    assert admin.user.email in page
    assert "Remove" not in page
    assert "invitation link" not in page
