"""The list of spans, traces or sessions."""

import re
from secrets import token_hex
from time import time_ns
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from evaluations.browse import completion, rows
from evaluations.browse.forms import PERIODS, ListForm
from evaluations.browse.search import Page, count_matches, search
from evaluations.scoring import selection, shown
from judges.filters.syntax import FilterError, verdict_field
from judges.models import Judge, Scope
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Invalid
from judgeweb.sql import TooSlow
from judgeweb.templatetags.ui import verdict

PAGE_SIZE = 50
SEARCH_SECONDS = 4
COUNT_SECONDS = 2


@page(Role.VIEWER)
@require_safe
def spans(request: PageRequest) -> HttpResponse:
    if not _has_spans(request.project):
        return render(request, "browse/empty.html", _first_span_example())
    form = ListForm(request.GET)
    chosen = form.selection()
    context: dict[str, Any] = chosen | {
        "form": form,
        "scopes": Scope.choices,
        "periods": {key: label for key, (label, _) in PERIODS.items()},
        "period": PERIODS.get(form.cleaned_data.get("period", "")),
        "query": urlencode({key: value for key, value in chosen.items() if value}),
    }
    if form.is_valid():
        try:
            cursor = request.GET.get("cursor", "")
            found = search(request.project, **chosen, cursor=cursor, limit=PAGE_SIZE, seconds=SEARCH_SECONDS)
        except FilterError as error:
            context["filter_error"] = error.message
        except (Invalid, TooSlow) as error:
            context["problem"] = error.message
        else:
            context |= _table(request.project, chosen["scope"], found)
    return render(request, "browse/spans.html", context)


@page(Role.VIEWER)
@require_safe
def again(request: PageRequest) -> HttpResponse:
    """The rows that are on show, with their latest results. A new search could be slow, and find other rows."""
    scope = ListForm(request.GET).selection()["scope"]
    asked = [int(pk) for pk in re.findall(r"[0-9]{1,18}", request.GET.get("rows", ""))[:PAGE_SIZE]]
    own = set(selection.units(request.project, scope).filter(pk__in=asked).values_list("pk", flat=True))
    context = _table(request.project, scope, Page([pk for pk in asked if pk in own], None))
    return render(request, "browse/spans.html#table", context | {"scope": scope})


def _has_spans(project: Project) -> bool:
    # With no order, PostgreSQL may read through other projects' spans to find one of this project's.
    return bool(selection.units(project).order_by(*selection.NEWEST_FIRST).values("pk")[:1])


def _table(project: Project, scope: str, found: Page) -> dict[str, Any]:
    versions = [version for version in shown.lineage(project) if version.scope == scope]
    judges = list({version.judge_id: version.judge for version in versions}.values())
    results = shown.results(versions, found.ids)
    openings = {judge.name: format_html('<td class="judged" data-label="{}">', judge.name) for judge in judges}
    return {
        "page": found,
        "columns": [(judge, _shortcuts(scope, judge)) for judge in judges],
        "rows": [(row, _cells(openings, results[row.pk])) for row in rows.rows(scope, found.ids)],
    }


def _cells(openings: dict[str, SafeString], results: dict[str, shown.Shown]) -> SafeString:
    """Each judge's chip. One from a former production version is marked with its number.

    A page has hundreds, and a loop in the template would take a third of its time.
    """
    chips = {
        name: verdict(result, version="" if result.version.is_production else result.version)
        for name, result in results.items()
    }
    return SafeString("".join([f"{opening}{chips.get(name, '')}</td>" for name, opening in openings.items()]))


def _shortcuts(scope: str, judge: Judge) -> list[tuple[str, str, str]]:
    passed, status = verdict_field(scope, judge.name, "passed"), verdict_field(scope, judge.name, "status")
    return [
        ("x", "Show failing", f"{passed} = false"),
        ("check", "Show passing", f"{passed} = true"),
        ("minus", "Show skipped", f"{status} = 'skipped'"),
        ("alert", "Show errors", f"{status} = 'failed'"),
    ]


def _first_span_example() -> dict[str, str]:
    now = time_ns()
    times = {"started": str(now - 800_000_000), "ended": str(now)}
    return times | {"address": settings.PUBLIC_URL, "trace_id": token_hex(16), "span_id": token_hex(8)}


@page(Role.VIEWER)
@require_safe
def first_span(request: PageRequest) -> HttpResponse:
    return HttpResponseClientRefresh() if _has_spans(request.project) else HttpResponse(status=204)


@page(Role.VIEWER)
@require_safe
def count(request: PageRequest) -> HttpResponse:
    """Asked for after the page has loaded, since counting reads everything and a page does not."""
    chosen = ListForm(request.GET).selection()
    try:
        total = count_matches(request.project, seconds=COUNT_SECONDS, **chosen)
    except TooSlow:
        total = None
    return render(request, "browse/spans.html#count", {"total": total, "scope": chosen["scope"]})


@page(Role.VIEWER)
@require_safe
def complete(request: PageRequest) -> HttpResponse:
    options = completion.complete(request.project, request.GET.get("scope", ""), request.GET.get("before", ""))
    return JsonResponse({"options": options})
