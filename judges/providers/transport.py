"""The HTTP client that the SDKs are given. It takes no proxy, key or header from the environment."""

from collections.abc import Iterator
from secrets import token_hex

import httpx2

from judges.providers.models import MAX_CONCURRENCY
from judges.runtime.types import OWN_TRACE_PREFIX
from judgeweb import outbound

MAX_REPLY_BYTES = 32 * 2**20

_PASSED_ON = ("host", "accept", "content-type", "content-length", "anthropic-version")


class Unacceptable(httpx2.TransportError):
    """The request was not sent, or its reply not read, and trying again would change nothing."""


def client(credentials: dict[str, str], *, may_be_private: bool) -> httpx2.Client:
    return httpx2.Client(transport=_Guarded(credentials, may_be_private), follow_redirects=False, trust_env=False)


class _Guarded(httpx2.HTTPTransport):
    def __init__(self, credentials: dict[str, str], may_be_private: bool) -> None:
        super().__init__(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=MAX_CONCURRENCY))
        self._headers = credentials | {"user-agent": "Judgeweb", "accept-encoding": "identity"}
        self._may_be_private = may_be_private

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url, host = request.url, request.url.raw_host.decode()
        if not self._may_be_private:
            try:
                address = outbound.allowed_address(host, url.port or (443 if url.scheme == "https" else 80))
            except outbound.PrivateAddress as error:
                raise Unacceptable(error.message) from None
            except (OSError, UnicodeError):
                raise httpx2.ConnectError(f"The name {host} was not found.") from None
            url = url if address == host else url.copy_with(host=address)
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers} | self._headers
        # A gateway that traces this call into the project files it under an id that live scoring passes over.
        headers["traceparent"] = f"00-{OWN_TRACE_PREFIX}{token_hex(8)}-{token_hex(8)}-01"
        extensions = {**request.extensions, "sni_hostname": host}
        checked = httpx2.Request(request.method, url, headers=headers, stream=request.stream, extensions=extensions)
        response = super().handle_request(checked)
        if response.headers.get("content-encoding", "identity") != "identity":
            response.close()
            raise Unacceptable("The reply was compressed, although the request asked for it not to be.")
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _Capped(response.stream)
        return response


class _Capped(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise Unacceptable(f"The reply is over the limit of {MAX_REPLY_BYTES // 2**20} MB.")
            yield chunk

    def close(self) -> None:
        self._stream.close()
