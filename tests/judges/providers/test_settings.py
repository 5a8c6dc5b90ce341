import pytest
from django.urls import reverse

from judges.providers import ledger, services
from judges.providers.models import Provider
from judgeweb import crypto
from judgeweb.accounts.models import Role
from judgeweb.errors import Invalid
from tests.fixtures import ProjectClient, signed_in
from tests.support.mock_provider import KEY


def url(name, project, *arguments):
    return reverse(f"providers:{name}", args=[project.slug, *arguments])


@pytest.fixture
def form(mock):
    return {"name": "Mock", "kind": "openai", "base_url": mock.url, "api_key": KEY, "lite": "tiny", "concurrency": 4}


def test_the_key_is_encrypted_and_never_shown_again(api, admin, project, mock):
    added = api.post("providers", mock.settings())
    provider = Provider.objects.get()
    assert (added.json()["is_default"], crypto.decrypt(provider.encrypted_key)) == (True, KEY)
    pages = [signed_in(admin).get(path) for path in (url("list", project), url("edit", project, provider.pk))]
    for reply in (added, api.get("providers"), *pages):
        assert reply.status_code == 200
        assert KEY not in reply.text
        assert provider.encrypted_key not in reply.text


def test_the_next_provider_becomes_the_default_when_that_is_removed(api, mock, other_project):
    first, second = (api.post("providers", mock.settings(name=name)).json() for name in ("One", "Two"))
    assert not second["is_default"]
    assert api.post("providers", mock.settings(name="two")).status_code == 409
    assert ProjectClient(other_project).delete(f"providers/{first['id']}").status_code == 404
    assert api.delete(f"providers/{first['id']}").status_code == 200
    assert [(each["name"], each["is_default"]) for each in api.get("providers").json()["providers"]] == [("Two", True)]


def test_only_admins_change_anything(api, project, mock, developer, viewer, outsider):
    pk = api.post("providers", mock.settings()).json()["id"]
    assert ProjectClient(project, Role.DEVELOPER).post("providers", mock.settings(name="Mine")).status_code == 403
    paths = [url(name, project, pk) for name in ("edit", "test", "price", "make_default", "delete")]
    for actor, status in ((developer, 403), (viewer, 403), (outsider, 404)):
        client = signed_in(actor)
        assert {client.post(path).status_code for path in (url("list", project), url("new", project), *paths)} == {
            status
        }
    assert "Mock" in signed_in(viewer).get(url("list", project)).text


@pytest.mark.parametrize(
    ("kind", "typed", "stored"),
    [
        ("openai", " {}/v1/ ", "{}/v1"),
        ("openai", "{}", "{}/v1"),
        ("openai", "{}/api/v1/chat/completions", "{}/api/v1"),
        ("anthropic", "{}/v1", "{}"),
        ("anthropic", "{}/v1/messages", "{}"),
    ],
)
def test_an_address_may_be_pasted_in_any_usual_form(kind, typed, stored, admin, mock):
    provider = services.prepare(actor=admin, **mock.settings(kind, base_url=typed.format(mock.url)))
    assert provider.base_url == stored.format(mock.url)


@pytest.mark.parametrize(
    "change",
    [
        {"base_url": "localhost:11434"},
        {"base_url": "http://me:secret@127.0.0.1/v1"},
        {"base_url": "http://127.0.0.1:99999"},
        {"api_key": "two\nlines"},
        {"models": {}},
        {"concurrency": 0},
        {"prices": {"m": {"input": -1}}},
    ],
)
def test_bad_input_names_its_field(change, api, mock):
    reply = api.post("providers", mock.settings(**change))
    assert (reply.status_code, reply.json()["message"].partition(":")[0]) == (422, *change)


def test_a_stored_key_is_not_sent_to_a_new_address(admin, mock):
    provider = services.prepare(actor=admin, **mock.settings())
    with pytest.raises(Invalid, match="Enter the key again"):
        services.prepare(actor=admin, provider=provider, **mock.settings(api_key="", base_url=f"{mock.url}/other"))


def test_only_the_operator_can_choose_a_private_address(admin, project, form, mock, settings):
    settings.ALLOWED_PRIVATE_HOSTS, client = [], signed_in(admin)
    assert "is a private address" in client.post(url("new", project), form | {"test": 1}).text
    assert not mock.requests

    type(admin.user).objects.update(is_operator=True)
    assert client.post(url("new", project), form).status_code == 302

    type(admin.user).objects.update(is_operator=False)
    pk = Provider.objects.get().pk
    assert client.post(url("edit", project, pk), form | {"api_key": "", "lite": "small"}).status_code == 302
    assert "Works" in client.post(url("test", project, pk)).text
    assert "is a private address" in client.post(url("edit", project, pk), form | {"base_url": f"{mock.url}/x"}).text


def test_a_connection_is_tested_before_it_is_saved(admin, project, form):
    client = signed_in(admin)
    assert "Works" in client.post(url("new", project), form | {"test": 1}).text
    refused = client.post(url("new", project), form | {"test": 1, "api_key": "sk-wrong"}).text
    assert "refused the API key" in refused
    assert "sk-wrong" not in refused
    assert not Provider.objects.exists()


def test_the_page_says_when_a_price_is_assumed_and_when_the_cap_is_reached(admin, project, form):
    client, page = signed_in(admin), url("list", project)
    assert "No model provider yet" in client.get(page).text
    client.post(url("new", project), form)
    assert "price of tiny is not known" in client.get(page).text

    pk = Provider.objects.get().pk
    client.post(url("price", project, pk), {"model": "tiny", "input": 10_000})
    client.post(page, {"daily_cap": "0.5"})
    client.post(url("test", project, pk))
    shown = client.get(page).text
    assert ("is not known" in shown, "daily cap of $0.50 is reached" in shown) == (False, True)
    assert ledger.standing(project).spent_today == 1
