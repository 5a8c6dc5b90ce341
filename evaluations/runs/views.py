from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.dateparse import parse_datetime
from django.views.decorators.http import require_POST

from evaluations.runs import costs, services
from evaluations.runs.forms import ResumeForm, RunForm
from evaluations.runs.models import Run
from judges import scoring
from judges.pages.lookup import find_judge, shown_version
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.errors import Invalid
from judgeweb.pages import refusals_on
from judgeweb.sql import TooSlow, time_limit

PAGE_SIZE = 50
COUNT_SECONDS = 5


@page(Role.VIEWER)
def run_list(request: PageRequest, judge_id: UUID | None = None) -> HttpResponse:
    judge = find_judge(request, judge_id) if judge_id else None
    runs = request.project.runs.select_related("version__judge").order_by("-created_at")
    if judge:
        runs = runs.filter(version__judge=judge)
    with suppress(ValueError):
        if before := parse_datetime(request.GET.get("cursor", "")):
            runs = runs.filter(created_at__lt=before)
    found = list(runs[: PAGE_SIZE + 1])
    context = {
        "judge": judge,
        "judges": request.project.judges.all(),
        "runs": found[:PAGE_SIZE],
        "cursor": found[PAGE_SIZE - 1].created_at.isoformat() if found[PAGE_SIZE:] else None,
        "any_active": any(run.is_active for run in found),
    }
    return render(request, "runs/judge.html" if judge else "runs/list.html", context)


@page(Role.VIEWER)
def detail(request: PageRequest, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(request.project.runs.select_related("version__judge"), pk=run_id)
    passes = {output["name"]: output["passes"] for output in run.version.outputs}
    failures = run.failures.values_list("unit_ids", flat=True).first() or []
    context = {
        "run": run,
        "labels": [
            (name, passes.get(name), count) for name, count in sorted(run.labels.items(), key=lambda pair: -pair[1])
        ],
        "upstream": [] if run.planned else run.after.select_related("version__judge"),
        "failures": run.version.results.filter(unit_id__any=failures[:3]).defer("metadata") if failures else [],
    }
    return render(request, "runs/detail.html", context)


@page(Role.DEVELOPER)
@require_POST
def change(request: PageRequest, run_id: UUID, service: Callable[..., None]) -> HttpResponse:
    run = get_object_or_404(request.project.runs, pk=run_id)
    service(actor=request.actor, run=run)
    return redirect(run)


@page(Role.DEVELOPER)
@require_POST
def resume(request: PageRequest, run_id: UUID) -> HttpResponse:
    run, form = get_object_or_404(request.project.runs, pk=run_id), ResumeForm(request.POST)
    if not form.is_valid():
        raise Invalid("A cap is an amount in US dollars, such as 2.50.", field="cost_cap")
    services.resume_run(actor=request.actor, run=run, **form.cleaned_data)
    return redirect(run)


@page(Role.DEVELOPER)
def new(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    version = shown_version(request, judge)
    form = RunForm(judge, request.POST or None, initial={"version": version})
    if form.is_valid():
        with refusals_on(form):
            return redirect(services.start_run(actor=request.actor, **form.cleaned_data))
    return render(request, "runs/new.html", {"judge": judge, "form": form, "paid": scoring.calls_models(version)})


@page(Role.DEVELOPER)
def count(request: PageRequest, judge_id: UUID) -> HttpResponse:
    """What the run in the dialog would score."""
    form = RunForm(find_judge(request, judge_id), request.POST)
    context: dict[str, Any] = {}
    if form.is_valid():
        run = Run(**form.cleaned_data)
        try:
            with time_limit(COUNT_SECONDS):
                units = services.selected(run)
                context = {"version": run.version, "count": units.count()}
                if scoring.calls_models(run.version):
                    context["estimate"] = costs.estimate(run.version, units, context["count"])
        except TooSlow:
            context = {"problem": f"Counting these takes more than {COUNT_SECONDS} s. You can still start the run."}
        except Invalid as error:
            context = {"problem": error.message}
    return render(request, "runs/new.html#count", context)
