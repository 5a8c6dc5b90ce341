import json
import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import ApiKey, Project
from judgeweb.accounts.services.keys import create_key
from tests.fixtures import signed_in

KEYS = "/p/support-bot/settings/keys/"


def token(project, role="ingest"):
    call_command("token", "--project", project, "--role", role, stdout=(out := StringIO()))
    return json.loads(out.getvalue())


def test_key_is_shown_once_and_not_stored(admin, project):
    client = signed_in(admin)
    key = re.search(r"jw_[\w-]{40,}", client.post(KEYS, {"name": "CI", "role": "viewer"}).text)[0]
    assert (Actor.for_key(key).project, Actor.for_key(key).role) == (project, "viewer")
    assert key not in client.get(KEYS).text + str(ApiKey.objects.values()) + str(project.audit.values())


def test_new_ingest_key_comes_with_this_servers_endpoint(admin, settings):
    client, form = signed_in(admin), {"name": "Exporter", "role": "ingest"}
    assert "ENDPOINT=http://testserver/v1/traces\n" in client.post(KEYS, form).text
    settings.CONFIGURED_URL = "https://judge.example.com"
    assert "ENDPOINT=https://judge.example.com/v1/traces\n" in client.post(KEYS, form).text


def test_revoked_key_opens_nothing(admin, outsider):
    key = create_key(actor=admin, name="CI", role="admin")
    path = f"settings/keys/{ApiKey.objects.get().pk}/revoke/"
    assert signed_in(outsider).post(f"/p/other/{path}").status_code == 404
    assert Actor.for_key(key)
    signed_in(admin).post(f"/p/support-bot/{path}")
    assert Actor.for_key(key) is None


def test_only_admins_make_keys(developer, viewer, outsider):
    replies = [signed_in(who).post(KEYS, {"name": "CI", "role": "admin"}) for who in (developer, viewer, outsider)]
    assert [reply.status_code for reply in replies] == [403, 403, 404]
    assert not ApiKey.objects.exists()


def test_token_makes_the_project_once_and_finds_it_by_name_or_id(db):
    replies = [token("Support Bot"), token(" support  bot "), token("support-bot", "ADMIN")]
    assert set(replies[0]) == {"project_id", "organization_id", "api_key"}
    assert {reply["project_id"] for reply in replies} == {Project.objects.get().slug}
    assert Actor.for_key(replies[2]["api_key"]).role == "admin"


def test_token_refuses_an_empty_name(db):
    with pytest.raises(CommandError, match="1 to 100 characters"):
        token(" ")
