"""The side panel of one span, trace or session, and the parts of it that load on demand."""

from typing import Any, NamedTuple

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from evaluations.browse import rows, tree
from evaluations.browse.display import Shortener, display_of
from evaluations.scoring import selection, shown
from evaluations.scoring.models import Result
from evaluations.traces.models import Span
from evaluations.traces.values import as_text
from judges.models import Version
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import NotFound

ATTRIBUTE_LENGTH = 600
MAX_ATTRIBUTES = 300
MAX_LISTED_PASSES = 3


class Verdict(NamedTuple):
    unit_id: int
    result: shown.Shown
    has_metadata: bool


@page(Role.VIEWER)
@require_safe
def panel(request: PageRequest, unit_id: int, scope: str | None = None) -> HttpResponse:
    unit = _find(request.project, unit_id, scope)
    versions = shown.lineage(request.project)
    context = _detail(unit, versions)
    if trace := context["trace"]:
        context["tree"] = tree.window(trace, versions, holding=unit.pk)
    return render(request, "browse/panel.html", context)


@page(Role.VIEWER)
@require_safe
def detail(request: PageRequest, unit_id: int) -> HttpResponse:
    context = _detail(_find(request.project, unit_id), shown.lineage(request.project))
    return render(request, "browse/detail.html", context)


@page(Role.VIEWER)
@require_safe
def more_nodes(request: PageRequest, unit_id: int, start: int, direction: str) -> HttpResponse:
    trace = _find(request.project, unit_id, "trace")
    window = tree.window(trace, shown.lineage(request.project), start=start)
    return render(request, "browse/panel.html#nodes", {"trace": trace, "tree": window, "direction": direction})


@page(Role.VIEWER)
@require_safe
def whole_content(request: PageRequest, unit_id: int) -> HttpResponse:
    unit = display_of(_find(request.project, unit_id), whole=True)
    return render(request, "browse/unit.html", {"unit": unit, "linked": "linked" in request.GET})


@page(Role.VIEWER)
@require_safe
def attributes(request: PageRequest, unit_id: int) -> HttpResponse:
    span = _find(request.project, unit_id, "span")
    extra = span.extra or {}
    groups = [("", span.attributes), ("Resource", extra.get("resource"))]
    groups += [("Link", {**link.pop("attributes"), **link}) for link in extra.get("links", [])]
    return _values(request, groups)


@page(Role.VIEWER)
@require_safe
def events(request: PageRequest, unit_id: int) -> HttpResponse:
    happened = (_find(request.project, unit_id, "span").extra or {}).get("events", [])
    groups = [(event.get("name"), {"time": event.get("time"), **event.get("attributes", {})}) for event in happened]
    return _values(request, groups)


@page(Role.VIEWER)
@require_safe
def metadata(request: PageRequest, unit_id: int, version_id: int) -> HttpResponse:
    """What a result carries besides its verdict. For a model's: the prompt, the raw reply, tokens and cost."""
    result = get_object_or_404(Result, version__judge__project=request.project, version=version_id, unit_id=unit_id)
    values = {key.replace("_", " "): value for key, value in (result.metadata or {}).items() if value is not None}
    numbers = {key: value for key, value in values.items() if type(value) in (int, float)}
    texts = [(key, as_text(value)) for key, value in values.items() if key not in numbers]
    return render(request, "browse/detail.html#metadata", {"numbers": numbers.items(), "texts": texts})


def _values(request: PageRequest, groups: list[tuple[str, Any]]) -> HttpResponse:
    short = Shortener("whole" in request.GET, ATTRIBUTE_LENGTH)
    listed = [(title, short.pairs(values, MAX_ATTRIBUTES)) for title, values in short.some(groups) if values]
    return render(request, "browse/values.html", {"groups": listed, "shortened": short.shortened})


def _find(project: Project, unit_id: int, scope: str | None = None) -> Any:
    """Ids are unique across scopes, so the list's address needs only the id."""
    for candidate in selection.MODELS:
        if scope in (None, candidate) and (unit := selection.units(project, candidate).filter(pk=unit_id).first()):
            return unit
    raise NotFound(f"This {scope or 'span, trace or session'} is not in the project. It may have been deleted.")


def _detail(unit: Any, versions: list[Version]) -> dict[str, Any]:
    trace = unit.in_trace if isinstance(unit, Span) else unit if unit.scope == "trace" else None
    session = trace.in_session if trace else unit
    verdicts = _verdicts(versions, [owner.pk for owner in dict.fromkeys([unit, trace, session]) if owner])
    passes = [verdict for verdict in verdicts if verdict.result.passed]
    folded = passes if len(passes) > MAX_LISTED_PASSES else []
    return {
        "subject": unit,
        "trace": trace,
        "session": session,
        "row": next(iter(rows.rows(unit.scope, [unit.pk])), None),
        "unit": display_of(unit),
        "listed": [verdict for verdict in verdicts if verdict not in folded],
        "folded": folded,
    }


def _verdicts(versions: list[Version], unit_ids: list[int]) -> list[Verdict]:
    """A unit's own results and then its trace's and session's, each with the failing ones first."""
    results = shown.results(versions, unit_ids)
    detailed = Result.objects.filter(
        ~Q(metadata={}), version__in=versions, unit_id__any=unit_ids, metadata__isnull=False
    )
    with_metadata = set(detailed.values_list("version", "unit_id"))
    return [
        Verdict(pk, result, (result.version.pk, pk) in with_metadata)
        for pk in unit_ids
        for result in sorted(results[pk].values(), key=lambda one: (one.passed is not False, one.status != "failed"))
    ]
