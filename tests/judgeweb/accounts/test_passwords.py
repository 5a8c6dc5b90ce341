import re
from io import StringIO

import pytest
from django.core.cache import cache
from django.core.management import CommandError, call_command
from django.test import Client

from tests.fixtures import signed_in

NEW = {"new_password1": "a brand new password", "new_password2": "a brand new password"}


def path_in(text):
    return re.search(r"/password/[\w-]+/[\w-]+/", text)[0]


def use(path):
    client = Client()
    opened = client.get(path)
    return opened.status_code == 302 and client.post(opened.url, NEW).status_code == 302


def printed_link(email):
    call_command("reset_password", email, stdout=(out := StringIO()))
    return path_in(out.getvalue())


def test_command_prints_a_link_that_works_once(viewer):
    path = printed_link(viewer.user.email.upper())
    assert use(path)
    assert not use(path)
    viewer.user.refresh_from_db()
    assert viewer.user.check_password(NEW["new_password1"])


def test_command_names_an_unknown_address(db):
    with pytest.raises(CommandError, match=r"nobody@example\.com"):
        printed_link("nobody@example.com")


def test_new_password_lifts_a_lockout(client, viewer):
    for _ in range(10):
        client.post("/sign-in/", {"username": viewer.user.email, "password": "wrong"})
    assert use(printed_link(viewer.user.email))
    assert client.post("/sign-in/", {"username": viewer.user.email, "password": NEW["new_password1"]}).url == "/"


def test_only_the_operator_makes_links_for_others(admin, viewer, project):
    url = f"/p/{project.slug}/settings/members/{viewer.user.memberships.get().pk}/password-link/"
    assert signed_in(admin).post(url).status_code == 403
    admin.user.is_operator = True
    admin.user.save()
    assert use(path_in(signed_in(admin).post(url).text))


def test_without_mail_the_page_says_whom_to_ask(client, viewer, mailoutbox):
    assert "reset_password" in client.post("/password/forgot/", {"email": viewer.user.email}).text
    assert mailoutbox == []


def test_mailed_link_uses_the_public_address_and_is_sent_once(client, viewer, mailoutbox, settings):
    settings.EMAIL_CONFIGURED, settings.PUBLIC_URL = True, "https://judge.example.com"
    cache.clear()
    for email in (viewer.user.email, viewer.user.email, "nobody@example.com"):
        assert "Check your mail" in client.post("/password/forgot/", {"email": email}, HTTP_HOST="other.test").text
    [mail] = mailoutbox
    assert "https://judge.example.com/password/" in mail.body
    assert use(path_in(mail.body))


def test_change_needs_the_old_password_and_signs_other_browsers_out(viewer):
    viewer.user.set_password("the old password")
    viewer.user.save()
    here, elsewhere = signed_in(viewer), signed_in(viewer)
    assert here.post("/password/", {"old_password": "wrong", **NEW}).status_code == 200
    assert here.post("/password/", {"old_password": "the old password", **NEW}).status_code == 302
    assert (here.get("/password/").status_code, elsewhere.get("/password/").status_code) == (200, 302)
