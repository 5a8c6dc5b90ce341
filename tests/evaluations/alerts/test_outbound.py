import pytest

from judgeweb import outbound


def test_a_listed_host_is_reached(receiver):
    assert outbound.post(receiver.url, b"{}", {"X-Test": "1"}) == (200, "ok", "")
    assert receiver.received[0].headers["X-Test"] == "1"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_refused_until_it_is_listed(receiver, settings, host):
    settings.ALLOWED_PRIVATE_HOSTS = []
    with pytest.raises(outbound.PrivateAddress, match="JUDGEWEB_ALLOWED_PRIVATE_HOSTS"):
        outbound.post(receiver.url.replace("127.0.0.1", host), b"{}", {})
    assert receiver.received == []


def test_an_entry_with_a_port_allows_that_port_only(receiver, settings):
    settings.ALLOWED_PRIVATE_HOSTS = [f"127.0.0.1:{receiver.server_port}"]
    assert outbound.post(receiver.url, b"{}", {}).status == 200
    settings.ALLOWED_PRIVATE_HOSTS = [f"127.0.0.1:{receiver.server_port + 1}"]
    with pytest.raises(outbound.PrivateAddress):
        outbound.post(receiver.url, b"{}", {})


def test_a_redirect_is_not_followed(receiver):
    receiver.replies.append((307, {"Location": receiver.url + "/elsewhere"}, b""))
    assert outbound.post(receiver.url, b"{}", {}).status == 307
    assert len(receiver.received) == 1


def test_only_the_start_of_a_reply_is_read(receiver):
    receiver.replies.append((500, {}, b"x" * 20_000))
    assert outbound.post(receiver.url, b"{}", {}).text == "x" * outbound.REPLY_BYTES


def test_a_proxy_in_the_environment_is_not_used(receiver, monkeypatch):
    monkeypatch.setenv("http_proxy", receiver.url)
    monkeypatch.setenv("no_proxy", "")
    outbound.post(receiver.url, b"{}", {})
    assert receiver.received[0].path == "/hook"


@pytest.mark.parametrize(
    "address", ["10.1.2.3", "192.168.0.9", "100.64.0.1", "169.254.1.1", "[::1]", "::ffff:10.0.0.1"]
)
def test_addresses_that_are_not_public_are_classed_as_private(address):
    with pytest.raises(outbound.PrivateAddress):
        outbound.allowed_address(address, 443)


def test_a_public_address_is_returned():
    assert outbound.allowed_address("93.184.215.14", 443) == "93.184.215.14"
