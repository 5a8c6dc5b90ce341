import re

import pytest

PASSWORD = "correct horse battery"


@pytest.fixture
def user(viewer):
    viewer.user.set_password(PASSWORD)
    viewer.user.save()
    return viewer.user


def sign_in(client, email, password=PASSWORD, address="127.0.0.1", **fields):
    return client.post("/sign-in/", {"username": email, "password": password, **fields}, REMOTE_ADDR=address)


def test_stranger_is_sent_to_sign_in(client, project):
    assert client.get("/").url == "/sign-in/?next=/"
    assert "one-time link" in client.get("/sign-in/").text


def test_email_may_be_typed_in_any_case(client, user, project):
    assert sign_in(client, f" {user.email.upper()} ").url == "/"
    assert client.get("/").url == project.get_absolute_url()


def test_wrong_password_and_unknown_email_look_alike(client, user):
    for email in (user.email, "nobody@example.com"):
        assert "do not match" in sign_in(client, email, "wrong").text


def test_after_a_wrong_password_the_email_stays_and_the_password_has_the_focus(client, user):
    html = sign_in(client, user.email, "wrong").text
    (focused,) = re.findall(r"<input[^>]* autofocus[^>]*>", html)
    assert 'name="password"' in focused and f'value="{user.email}"' in html


def test_next_cannot_lead_off_the_site(client, user):
    assert sign_in(client, user.email, next="https://example.com/").url == "/"


def test_guessing_is_stopped_whatever_the_letter_case(client, user):
    for attempt in range(10):
        sign_in(client, user.email[:attempt].upper() + user.email[attempt:], "wrong")
    reply = sign_in(client, user.email)
    assert (reply.status_code, "Too many attempts" in reply.text) == (429, True)


def test_guessing_elsewhere_does_not_lock_the_owner_out(client, user):
    for _ in range(10):
        sign_in(client, user.email, "wrong", address="192.0.2.1")
    assert sign_in(client, user.email).status_code == 302


def test_sign_out_ends_the_session(client, user):
    sign_in(client, user.email)
    assert client.get("/sign-out/").status_code == 405
    client.post("/sign-out/")
    assert client.get("/").url.startswith("/sign-in/")
