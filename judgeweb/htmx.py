"""Lets a view answer htmx as it answers a browser: with `redirect()` and Django's messages."""

import json
from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.messages import get_messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.utils.cache import patch_vary_headers

View = Callable[[HttpRequest], HttpResponse]


def feedback_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # One address may serve a page and a fragment, and Back must not show the fragment.
        patch_vary_headers(response, ["HX-Request"])
        if "HX-Request" not in request.headers:
            return response
        if response.status_code in (302, 303):
            return _redirect(response)
        if "HX-Redirect" in response or "HX-Refresh" in response:
            return response
        if messages := [{"text": str(message), "level": message.level_tag} for message in get_messages(request)]:
            response["X-Messages"] = json.dumps(messages)
        return response

    return middleware


def _redirect(response: HttpResponse) -> HttpResponse:
    """The browser would follow a redirect unseen, and htmx would put the whole page where a fragment belongs."""
    if urlsplit(response["Location"]).path == resolve_url(settings.LOGIN_URL):
        return HttpResponse(
            "You are signed out. Nothing here can load or be saved.", status=401, content_type="text/plain"
        )
    response.status_code = 200
    response["HX-Redirect"] = response["Location"]
    del response["Location"]
    return response
