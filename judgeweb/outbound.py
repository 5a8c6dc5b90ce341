"""Requests to addresses that users choose. They reach public hosts only, and those that the operator has listed."""

from typing import NamedTuple

import requests
from django.conf import settings
from requests_hardened import Config, Manager
from requests_hardened.ip_filter import InvalidIPAddress, get_ip_address
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from judgeweb.errors import Invalid

TIMEOUT_SECONDS = 10
REPLY_BYTES = 500


class PrivateAddress(Invalid):
    def __init__(self, host: str) -> None:
        super().__init__(
            f"{host} is a private address. The operator can allow it by adding it to JUDGEWEB_ALLOWED_PRIVATE_HOSTS."
        )


class Unreachable(Exception):
    """No reply came. The message leaves out the URL's path, which may be a secret."""


class Reply(NamedTuple):
    status: int
    text: str
    retry_after: str


def allowed_address(host: str, port: int) -> str:
    """What to connect to for this host: the checked address, since a second look-up could give another.

    Raises PrivateAddress, or OSError for a name that does not resolve.
    """
    host = host.strip("[]")
    if _is_listed(host, port):
        return host
    try:
        return str(get_ip_address(host, port, allow_loopback=False)[0])
    except InvalidIPAddress:
        raise PrivateAddress(host) from None


def post(url: str, body: bytes, headers: dict[str, str]) -> Reply:
    """Follows no redirect, and reads only the start of the reply. Raises PrivateAddress or Unreachable."""
    host = "the host"
    try:
        # The host is taken from the URL as it will be sent, so that the check and the connection cannot disagree.
        request = requests.Request("POST", url, {"User-Agent": "Judgeweb"} | headers, data=body).prepare()
        parts = parse_url(request.url or "")
        host = parts.host or ""
        config = Config(
            ip_filter_enable=not _is_listed(host, parts.port or (443 if parts.scheme == "https" else 80)),
            ip_filter_allow_loopback_ips=False,
            never_redirect=True,
            default_timeout=(TIMEOUT_SECONDS, TIMEOUT_SECONDS),
        )
        # A session's own `send` would read the whole body of a redirect, and take proxies from the environment.
        with Manager(config).get_session() as session:
            adapter = session.get_adapter(request.url or "")
            with adapter.send(request, stream=True, timeout=TIMEOUT_SECONDS) as reply:
                text = reply.raw.read1(REPLY_BYTES).decode(errors="replace").replace("\0", "")
                return Reply(reply.status_code, text, reply.headers.get("Retry-After", ""))
    except InvalidIPAddress:
        raise PrivateAddress(host) from None
    except requests.Timeout:
        raise Unreachable(f"{host} did not answer within {TIMEOUT_SECONDS} seconds.") from None
    except requests.exceptions.SSLError:
        raise Unreachable(f"The TLS connection to {host} failed. Check its certificate.") from None
    except (OSError, HTTPError, ValueError):
        raise Unreachable(f"Could not connect to {host}.") from None


def _is_listed(host: str, port: int) -> bool:
    host = host.lower().strip("[]")
    return not {host, f"[{host}]", f"{host}:{port}", f"[{host}]:{port}"}.isdisjoint(settings.ALLOWED_PRIVATE_HOSTS)
