from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.forms import ProjectForm
from judgeweb.accounts.models import Role
from judgeweb.accounts.services import projects
from judgeweb.pages import one_page, posted, refusals_on, server_url

AUDIT_PAGE = 50


@login_required
def start(request: PageRequest) -> HttpResponse:
    return redirect(request.user.projects().first() or "accounts:new_project")


@login_required
def new_project(request: PageRequest) -> HttpResponse:
    form = ProjectForm(posted(request))
    form.fields["name"].widget.attrs.update(autofocus=True, placeholder="Support bot")
    if form.is_valid():
        with refusals_on(form):
            return redirect(projects.create_project(name=form.cleaned_data["name"], user=request.user))
    context = {
        "form": form,
        "allowed": projects.can_create_projects(request.user),
        "has_projects": request.user.projects().exists(),
    }
    return render(request, "accounts/new_project.html", context)


@page(Role.VIEWER)
def general(request: PageRequest) -> HttpResponse:
    form = ProjectForm(posted(request), initial={"name": request.project.name})
    if form.is_valid():
        with refusals_on(form):
            projects.rename_project(actor=request.actor, name=form.cleaned_data["name"])
            messages.success(request, "The name is saved.")
            return redirect("accounts:settings", request.project.slug)
    context = {"form": form, "server": server_url(request), "organization_id": projects.ORGANIZATION_ID}
    return render(request, "accounts/general.html", context)


@page(Role.VIEWER)
def audit_log(request: PageRequest) -> HttpResponse:
    entries = request.project.audit.all()
    search = request.GET.get("q", "").replace("\0", "").strip()
    if search:
        entries = entries.filter(
            Q(actor__icontains=search) | Q(action__icontains=search) | Q(summary__icontains=search)
        )
    log, older = one_page(entries, request.GET.get("cursor"), AUDIT_PAGE)
    return render(request, "accounts/audit_log.html", {"log": log, "older": older, "search": search})
