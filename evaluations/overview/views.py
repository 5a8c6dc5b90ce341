"""The home page, and an evaluator's Overview and Results."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from evaluations.browse import excerpts
from evaluations.live import health
from evaluations.overview import chart, history
from evaluations.overview.history import HOUR, Timeline
from evaluations.review import services as review
from evaluations.review.models import PromotionRequest
from evaluations.runs.models import ACTIVE
from evaluations.scoring import totals
from evaluations.scoring.models import Status
from evaluations.scoring.totals import Totals
from evaluations.traces.models import Span
from judges.filters import syntax
from judges.models import Version
from judges.pages.lookup import find_judge, shown_version
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role

PAGE_SIZE = 50
HOME_WINDOW = timedelta(days=7)
RANGES = {"24h": timedelta(days=1), "7d": timedelta(days=7), "30d": timedelta(days=30)}


@page(Role.VIEWER)
def home(request: PageRequest) -> HttpResponse:
    latest = Version.objects.filter(judge=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    judges = list(request.project.judges.select_related("production").annotate(latest_id=Subquery(latest)))
    drafts = Version.objects.in_bulk([judge.latest_id for judge in judges if judge.latest_id not in judge.lineage])
    lineages = {judge.pk: judge.lineage or [judge.latest_id] for judge in judges}
    trends: list[list[Totals]] = [[] for _ in judges]
    if extent := history.extent([pk for lineage in lineages.values() for pk in lineage]):
        timeline = Timeline.covering(max(extent[0], extent[1] - HOME_WINDOW), extent[1], most=30)
        trends = history.series(lineages, timeline)
    states = health.states(request.project)
    rows = [
        {
            "judge": judge,
            "state": states[judge.pk],
            "draft": drafts.get(judge.latest_id),
            "total": totals.combined(trend),
            "trend": [period.pass_rate for period in trend],
        }
        for judge, trend in zip(judges, trends, strict=True)
    ]
    waiting = PromotionRequest.objects.filter(judge__project=request.project).select_related("judge", "version")
    context = {"rows": rows, "waiting": waiting, "has_spans": Span.objects.filter(project=request.project).exists()}
    return render(request, "overview/home.html", context)


@page(Role.VIEWER)
def overview(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    version = shown_version(request, judge)
    lineage = [version.pk] if request.GET.get("version") else judge.lineage or [version.pk]
    promotions = list(judge.promotions.select_related("before", "after").defer("evidence").order_by("-pk")[:50])
    context: dict[str, Any] = {
        "judge": judge,
        "version": version,
        "versions": judge.versions.order_by("-pk"),
        "ranges": RANGES,
        "active_runs": request.project.runs.filter(version__judge=judge, state__in=ACTIVE).select_related("version"),
        "rollback": promotions[0] if promotions and review.awaits_rescore(promotions[0]) else None,
    }
    if extent := history.extent(lineage):
        now = timezone.now()
        first, last = extent
        if window := RANGES.get(request.GET.get("range", "")):
            first, last = now - window, now
        elif promotions and promotions[0].created_at - last < max(last - first, 24 * HOUR):
            last = max(last, promotions[0].created_at)
        timeline = Timeline.covering(min(first, last - 11 * HOUR), last, most=100)
        [periods] = history.series({judge.pk: lineage}, timeline)
        total = totals.combined(periods)
        context |= {
            "total": total,
            "mix": chart.label_mix(timeline, periods, total),
            "score": chart.score_line(timeline, periods),
            "ticks": chart.ticks(timeline),
            "markers": chart.markers(timeline, promotions),
        }
    return render(request, "overview/judge.html", context)


@page(Role.VIEWER)
def results(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    label, status = request.GET.get("label", ""), request.GET.get("status", "")
    version = shown_version(request, judge)
    found = version.results.filter(unit_time__isnull=False)
    part, value = "status", ""
    if label:
        found, part, value = found.filter(label=label), "label", label
    elif status in (Status.SKIPPED, Status.FAILED):
        found, value = found.filter(label="", status=status), status
    rows, cursor = excerpts.page(version.scope, found, request.GET.get("cursor"), PAGE_SIZE)
    field = syntax.verdict_field(version.scope, judge.name, part, version)
    context = {
        "judge": judge,
        "version": version,
        "versions": judge.versions.order_by("-pk"),
        "total": totals.of([version])[version.pk],
        "rows": rows,
        "cursor": cursor,
        "filter": f"{field} = {syntax.literal(value)}" if value else f"{field} IS NOT NULL",
    }
    return render(request, "overview/results.html", context)
