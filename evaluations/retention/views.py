from datetime import timedelta
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models.functions import Now
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from evaluations.retention import services
from evaluations.retention.forms import DeleteProjectForm, RetentionForm
from evaluations.traces.models import Trace
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.pages import posted, refusals_on


@page(Role.ADMIN)
def settings(request: PageRequest) -> HttpResponse:
    """A retention that would delete something at once is shown with its count first."""
    project, doomed = request.project, 0
    form = RetentionForm(posted(request), initial={"days": project.retention_days})
    if form.is_valid():
        days = form.cleaned_data["days"]
        if days and days != project.retention_days and request.POST.get("confirmed") != str(days):
            doomed = Trace.objects.filter(project=project, changed_at__lt=Now() - timedelta(days=days)).count()
        if not doomed:
            services.set_retention(actor=request.actor, days=days)
            messages.success(request, "The retention is saved." if days else "Everything is kept.")
            return redirect("retention:settings", project.slug)
    return render(request, "retention/settings.html", {"form": form, "doomed": doomed})


@page(Role.ADMIN)
def delete_trace(request: PageRequest, pk: int) -> HttpResponse:
    trace = get_object_or_404(Trace, project=request.project, pk=pk)
    if request.method != "POST":
        return render(request, "retention/delete_trace.html", {"trace": trace})
    services.delete_trace(actor=request.actor, trace_id=trace.trace_id)
    messages.success(request, "The trace is deleted.")
    return redirect(_without_panel(request))


@page(Role.ADMIN)
def delete_project(request: PageRequest) -> HttpResponse:
    form = DeleteProjectForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            services.delete_project(actor=request.actor, confirmation=form.cleaned_data["confirmation"])
            messages.success(request, f"“{request.project}” is deleted.")
            return redirect("accounts:start")
    return render(request, "retention/delete_project.html", {"form": form})


def _without_panel(request: PageRequest) -> str:
    """The page that the reader was on, with the trace no longer open."""
    address = urlsplit(request.htmx.current_url_abs_path or "")
    if not address.path.startswith(request.project.get_absolute_url()):
        return reverse("browse:spans", args=[request.project.slug])
    query = QueryDict(address.query, mutable=True)
    query.pop("unit", None)
    return f"{address.path}?{query.urlencode()}".removesuffix("?")
