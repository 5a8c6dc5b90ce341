"""The menu of an evaluator's page: describe, pause and delete."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from judges.pages.lookup import find_judge
from judges.services import releases, versions
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.pages import posted


class DescriptionForm(forms.Form):
    description = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="What this evaluator checks, and why. Changing it makes no new version.",
    )


@page(Role.DEVELOPER)
def describe(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    form = DescriptionForm(posted(request), initial=vars(judge))
    if not form.is_valid():
        return render(request, "judges/describe.html", {"form": form})
    versions.describe_judge(actor=request.actor, judge=judge, description=form.cleaned_data["description"])
    return HttpResponseClientRefresh()


@page(Role.ADMIN)
@require_POST
def pause(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    releases.set_paused(actor=request.actor, judge=judge, paused=request.POST.get("paused") == "true")
    messages.success(request, f"{'Paused' if judge.paused else 'Resumed'} “{judge}”.")
    return HttpResponseClientRefresh()


@page(Role.DEVELOPER)
@require_POST
def delete(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    versions.delete_judge(actor=request.actor, judge=judge)
    messages.success(request, f"Deleted “{judge}”.")
    return redirect("overview:home", request.project.slug)
