"""Refusals as the editor shows them: beside the input, or on the line of code, that caused them."""

from functools import wraps
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django_htmx.http import reswap, trigger_client_event

from judges.services import drafts
from judges.services.configs import BadCode
from judgeweb.accounts.access import PageRequest, View
from judgeweb.errors import Conflict, Invalid, Refused

_PATHS = {
    "outputs": "labels",
    "scoreType": "score_type",
    "actionConfig": "settings.action_groups",
    "online_span_triggers": "settings.triggers",
    **{name: f"settings.{name}" for name in drafts.SETTINGS},
}


def problem(error: Refused) -> dict[str, Any]:
    """`path` leads to an input of the document."""
    place = {"file": error.file, "line": error.line} if isinstance(error, BadCode) else {}
    return {"message": error.message, "path": _PATHS.get(error.field, error.field), **place}


def shown_in_editor(view: View) -> View:
    @wraps(view)
    def guarded(request: PageRequest) -> HttpResponseBase:
        try:
            return view(request)
        except (Invalid, Conflict) as error:
            # It travels in a header, which proxies keep short.
            details = problem(error) | {"message": error.message[:600]}
            return trigger_client_event(reswap(HttpResponse(), "none"), "editor:problem", details)

    return guarded
