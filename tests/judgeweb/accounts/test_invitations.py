import re
from functools import partial

import pytest
from django.test import Client
from django.utils import timezone

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Invitation, User
from judgeweb.accounts.services.people import change_role, invite, invite_first_admin, remove_member
from tests.fixtures import signed_in

ACCOUNT = {"name": "New", "email": "New@Example.com", "password": "correct horse battery"}


@pytest.fixture
def link(admin):
    return f"/join/{invite(actor=admin, role='developer')}/"


def test_first_admin_sees_projects_made_before(client, project):
    earlier, token = invite_first_admin(), invite_first_admin()
    client.post(f"/join/{token}/", ACCOUNT)
    assert client.get(f"/p/{project.slug}/settings/keys/").status_code == 200
    assert [Client().get(f"/join/{used}/").status_code for used in (earlier, token)] == [404, 404]
    assert invite_first_admin() is None


def test_link_from_the_page_makes_one_member(client, admin, project):
    shown = signed_in(admin).post(f"/p/{project.slug}/settings/members/", {"role": "viewer"})
    link = re.search(r"/join/[\w-]+/", shown.text)[0]
    assert "no-store" in shown["Cache-Control"]
    assert link.split("/")[2] not in Invitation.objects.get().digest
    assert client.post(link, ACCOUNT).url == project.get_absolute_url()
    assert project.memberships.get(user__email="new@example.com").role == "viewer"
    assert Client().post(link, ACCOUNT | {"email": "second@example.com"}).status_code == 404


def test_existing_account_joins_by_post_only(link, outsider, project):
    client = signed_in(outsider)
    client.get(link)
    assert not project.memberships.filter(user=outsider.user).exists()
    client.post(link)
    assert project.memberships.get(user=outsider.user).role == "developer"


def test_member_keeps_their_role_and_the_link_is_not_spent(link, admin):
    assert signed_in(admin).post(link).status_code == 409
    assert (admin.user.memberships.get().role, Invitation.objects.count()) == ("admin", 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"password": "short"}, "too short"),
        ({"password": "1234567890"}, "too common"),
        ({"email": "ADMIN@support-bot.example.com"}, "already has an account"),
    ],
)
def test_bad_account_is_explained_and_the_link_is_kept(client, link, change, message):
    assert message in client.post(link, ACCOUNT | change).text
    assert (User.objects.count(), Invitation.objects.count()) == (1, 1)


def test_expired_link_is_dead(client, link):
    Invitation.objects.update(expires_at=timezone.now())
    assert client.post(link, ACCOUNT).status_code == 404


def test_only_its_own_admin_withdraws_a_link(client, link, admin, outsider):
    path = f"settings/invitations/{Invitation.objects.get().pk}/withdraw/"
    assert signed_in(outsider).post(outsider.project.get_absolute_url() + path).status_code == 404
    signed_in(admin).post(admin.project.get_absolute_url() + path)
    assert client.get(link).status_code == 404


def test_only_admins_invite_and_only_to_a_persons_role(admin, developer, viewer, outsider):
    url = "/p/support-bot/settings/members/"
    statuses = [signed_in(who).post(url, {"role": "admin"}).status_code for who in (developer, viewer, outsider)]
    assert statuses == [403, 403, 404]
    assert signed_in(admin).post(url, {"role": "ingest"}).status_code == 422
    assert not Invitation.objects.exists()


@pytest.mark.parametrize("depose", [remove_member, partial(change_role, role="viewer")])
def test_an_admins_links_end_with_their_role(client, link, admin, project, depose):
    User.objects.create(email="operator@example.com", is_operator=True)
    other = Actor.for_command(project)
    kept = invite(actor=other, role="viewer")
    depose(actor=other, membership_id=project.memberships.get(user=admin.user).pk)
    assert [client.get(path).status_code for path in (link, f"/join/{kept}/")] == [404, 200]
