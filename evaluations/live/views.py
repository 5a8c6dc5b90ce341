"""Fragments that other pages load."""

from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from evaluations.live import health, reasons, services
from evaluations.scoring.selection import MODELS
from judges.pages.lookup import find_judge
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.work import workers_alive

UNFOLDED = 2


@page(Role.VIEWER)
def why(request: PageRequest, scope: str, unit_id: int) -> HttpResponse:
    """While a result is on its way, the fragment asks again. When one has come, it reloads the panel to show it."""
    return _why(request, scope, unit_id, request.GET.getlist("expected"))


def _why(request: PageRequest, scope: str, unit_id: int, expected: list[str]) -> HttpResponse:
    if scope not in MODELS or not MODELS[scope].objects.filter(project=request.project, pk=unit_id).exists():
        raise Http404
    found = reasons.explain(request.project, scope, unit_id)
    still_open = {str(reason.judge.pk) for reason in found if reason.code != "failed"}
    listed = [reason for reason in found if len(found) <= UNFOLDED or reason.in_progress or reason.code == "failed"]
    context = {
        "listed": listed,
        "folded": [reason for reason in found if reason not in listed],
        "scope": scope,
        "unit_id": unit_id,
        "expected": [reason.judge.pk for reason in found if reason.in_progress],
        "soon": any(reason.in_progress and reason.code != "waiting" for reason in found),
    }
    response = render(request, "live/reasons.html", context)
    return response if still_open.issuperset(expected) else trigger_client_event(response, "scored")


@page(Role.DEVELOPER)
@require_POST
def score_now(request: PageRequest, scope: str, unit_id: int, judge_id: UUID, target_id: int) -> HttpResponse:
    """`target_id` is the unit on show, or the trace or session around it."""
    services.score_now(actor=request.actor, judge=find_judge(request, judge_id), unit_id=target_id)
    return _why(request, scope, unit_id, [str(judge_id)])


@page(Role.VIEWER)
def judge_health(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    context = {
        "judge": judge,
        "worker_alive": workers_alive(),
        "health": judge.production and health.of(judge.production),
        "shadow": judge.shadow and health.of(judge.shadow),
    }
    return render(request, "live/health.html", context)


@page(Role.ADMIN)
@require_POST
def discard(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    services.discard_queue(actor=request.actor, judge=judge)
    messages.success(request, "Discarded the queue. A run can still score those units.")
    return redirect(judge)


@page(Role.VIEWER)
def banner(request: PageRequest) -> HttpResponse:
    return render(
        request, "live/banner.html", {"no_worker": not workers_alive(), "halted": health.halted(request.project)}
    )
