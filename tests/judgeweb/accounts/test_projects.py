import pytest

from judgeweb.accounts.models import Project
from judgeweb.accounts.services.projects import create_project
from tests.fixtures import signed_in

SETTINGS = "/p/support-bot/settings/"


def test_creator_becomes_admin(admin):
    assert signed_in(admin).post("/projects/new/", {"name": "Café search"}).url == "/p/cafe-search/"
    assert admin.user.memberships.get(project__name="Café search").role == "admin"


def test_developer_cannot_create_a_project(developer):
    assert signed_in(developer).post("/projects/new/", {"name": "Mine"}).status_code == 403
    assert Project.objects.count() == 1


@pytest.mark.parametrize(
    ("name", "slug"), [("Support bot!", "support-bot-2"), ("客服", "project"), ("Resolve", "resolve-2")]
)
def test_every_name_gets_a_free_id(project, name, slug):
    assert create_project(name=name).slug == slug


def test_rename_keeps_the_id(admin, project):
    signed_in(admin).post(SETTINGS, {"name": "Helpdesk"})
    project.refresh_from_db()
    assert (project.name, project.slug) == ("Helpdesk", "support-bot")


def test_taken_name_is_refused_in_any_case(admin, other_project):
    for url in (SETTINGS, "/projects/new/"):
        assert "already a project called" in signed_in(admin).post(url, {"name": "OTHER"}).text


def test_only_admins_rename(developer, viewer, outsider):
    replies = [signed_in(who).post(SETTINGS, {"name": "Mine"}) for who in (developer, viewer, outsider)]
    assert [reply.status_code for reply in replies] == [403, 403, 404]
