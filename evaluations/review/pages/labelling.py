"""Where people label units: the Review page, and the span panel."""

from typing import Any
from uuid import UUID

from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from evaluations.browse.display import display
from evaluations.review import queues, services
from evaluations.review.models import Review, Source
from evaluations.review.services import Opinion
from evaluations.scoring import selection
from judges.models import Judge, Version
from judges.pages.lookup import find_judge, find_version
from judges.services import stacking
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.pages import whole_number


@page(Role.VIEWER)
def home(request: PageRequest) -> HttpResponse:
    mine = Q(reviews__reviewer=services.reviewer_name(request.actor))
    judges = request.project.judges.order_by("name").annotate(
        labelled=Count("reviews__unit_id", distinct=True), mine=Count("reviews", filter=mine)
    )
    return render(request, "review/home.html", {"judges": judges})


@page(Role.DEVELOPER)
def queue(request: PageRequest, judge_id: UUID) -> HttpResponse:
    """One unit at a time. The verdict is not sent to the browser until the person has answered."""
    judge = find_judge(request, judge_id)
    name = next((source for source in queues.QUEUES if source == request.GET.get("queue")), Source.SAMPLE)
    version, other = _versions(request, judge, name)
    if request.method == "POST":
        labelled = whole_number(request.POST.get("unit"))
        _label(request, judge, version.scope, labelled, name)
        query = request.GET.copy()
        query["answered"] = query["before"] = str(labelled)
        return redirect(f"{request.path}?{query.urlencode()}")
    reviewer = services.reviewer_name(request.actor)
    mine = judge.reviews.filter(reviewer=reviewer)
    answered = mine.filter(unit_id=whole_number(request.GET.get("answered"))).first()
    changing = answered.unit_id if answered and "change" in request.GET else None
    unit_id = changing or queues.next_unit(name, version, other, reviewer, whole_number(request.GET.get("before")))
    context = {
        "judge": judge,
        "version": version,
        "other": other,
        "queue": name,
        "queues": queues.QUEUES,
        "unit_id": unit_id,
        "unit": unit_id and display(request.project, version.scope, unit_id),
        "choices": _choices(version),
        "done": mine.count(),
        "answered": answered,
        "verdict": answered and version.results.filter(unit_id=answered.unit_id).first(),
    }
    return render(request, "review/queue.html", context)


@page(Role.VIEWER)
def labels(request: PageRequest, scope: str, unit_id: int) -> HttpResponse:
    if scope not in selection.MODELS:
        raise Http404
    get_object_or_404(selection.units(request.project, scope).only("pk"), pk=unit_id)
    versions = [version for version in stacking.current_versions(request.project).values() if version.scope == scope]
    if request.method == "POST":
        judge = next((v.judge for v in versions if str(v.judge_id) == request.POST.get("judge")), None)
        if judge is None:
            raise Http404
        if "withdraw" in request.POST:
            services.withdraw_review(actor=request.actor, judge=judge, unit_id=unit_id)
        else:
            _label(request, judge, scope, unit_id, Source.PANEL)
    reviews = list(Review.objects.filter(unit_id=unit_id).order_by("pk"))
    me = services.reviewer_name(request.actor)
    rows: list[dict[str, Any]] = []
    for version in sorted(versions, key=lambda version: version.judge.name):
        given = [review for review in reviews if review.judge_id == version.judge_id]
        mine = next((review for review in given if review.reviewer == me), None)
        others = [review for review in given if review is not mine]
        rows.append({"judge": version.judge, "choices": version.outputs, "mine": mine, "others": others})
    context = {"rows": rows, "scope": scope, "count": len(reviews), "open": request.method == "POST"}
    return render(request, "review/labels.html", context)


def _versions(request: PageRequest, judge: Judge, queue: str) -> tuple[Version, Version | None]:
    """The version whose verdicts fill the queue, and for changed verdicts the one that it is compared with."""
    if queue != Source.CHANGED:
        return judge.current(), None
    after = find_version(judge, request.GET.get("to"))
    return after, find_version(judge, request.GET["from"]) if "from" in request.GET else services.baseline(after)


def _choices(version: Version) -> list[dict[str, Any]]:
    declared = {output["name"]: output for output in version.outputs}
    return [declared.get(name, {"name": name, "passes": None}) for name in services.choices(version)]


def _label(request: PageRequest, judge: Judge, scope: str, unit_id: int, source: str) -> None:
    get_object_or_404(selection.units(request.project, scope).only("pk"), pk=unit_id)
    value = request.POST.get("label") or request.POST.get("score", "")
    opinion = Opinion(scope, unit_id, value, request.POST.get("note", ""))
    services.add_reviews(actor=request.actor, judge=judge, opinions=[opinion], source=source)
