"""What a provider's error means: try again, give up on this unit, or stop until someone acts."""

import re
from email.utils import parsedate_to_datetime
from math import isfinite
from time import time
from typing import Any

import httpx2

from judges.providers.pins import Route
from judges.providers.transport import Unacceptable
from judges.runtime import verdicts
from judges.runtime.types import Halt, ModelError

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_|spend limit|usage limits", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.{0,3}(length|window|size)|prompt is too long|too many tokens|request too large", re.IGNORECASE
)


class Transient(Exception):
    """A failure that may not happen again. `final` is what to raise if it keeps happening."""

    def __init__(self, final: Exception, *, wait: float | None = None, throttled: bool = False) -> None:
        super().__init__(str(final))
        self.final, self.wait, self.throttled = final, wait, throttled


class Rejected(ModelError):
    """The provider did not accept the request as it was written. `said` is its own message."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        self.said = said


def of_status(route: Route, response: httpx2.Response, key: str) -> Exception:
    status, who = response.status_code, f"“{route.provider}”"
    said = verdicts.clean(_message(response).replace(key, "[key]") if key else _message(response), 400)
    detail = f"({status}: {said})" if said else f"({status})"
    if status < 400:
        return Halt(f"{who} answered with a redirect ({status}). Redirects are not followed: give its final address.")
    if status == 402 or _NO_CREDIT.search(response.text):
        return Halt(f"The account at {who} is out of credit {detail}.")
    if status == 401 or (status == 403 and "moderation" not in said.lower()):
        return Halt(f"{who} refused the API key {detail}. An admin can change it in Settings, under Providers.")
    if status in (404, 405):
        return Halt(f"{who} has no model “{route.model}”, or its address is wrong {detail}.")
    if status == 413 or _TOO_LONG.search(said):
        advice = "Send fewer or shorter fields, lower max_tokens, or choose a model with a larger context"
        return Rejected(f"The prompt does not fit the context window of {route.model}. {advice} {detail}.", said)
    if status in (408, 409, 429) or status >= 500:
        problem = "is limiting requests" if status == 429 else "failed"
        return Transient(ModelError(f"{who} {problem} {detail}."), wait=_retry_after(response), throttled=status == 429)
    return Rejected(f"{who} rejected the request {detail}.", said)


def of_connection(route: Route, error: BaseException) -> Exception:
    cause, who = error.__cause__ or error, f"“{route.provider}”"
    if isinstance(cause, Unacceptable):
        return Halt(f"{who} cannot be used. {cause}")
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        return Transient(Halt(f"Could not connect to {who} at {route.provider.base_url} ({cause})."))
    if isinstance(cause, httpx2.TimeoutException):
        return Transient(ModelError(f"{who} did not answer in time."))
    return Transient(ModelError(f"The connection to {who} broke before it answered."))


def _message(response: httpx2.Response) -> str:
    try:
        said: Any = response.json()
    except (ValueError, RecursionError):
        return "" if "<html" in response.text[:500].lower() else response.text.strip()
    for key in ("error", "detail", "message"):
        if isinstance(said, dict):
            said = said.get(key) or said
    return str(said)


def _retry_after(response: httpx2.Response) -> float | None:
    for header, parse in (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time()),
    ):
        try:
            if isfinite(seconds := parse(response.headers[header])):
                return max(seconds, 0)
        except (KeyError, ValueError, OverflowError):
            continue
    return None
