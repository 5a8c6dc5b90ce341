"""The Versions tab: the timeline, the diff of any two versions, rolling back and shadowing."""

from operator import attrgetter
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from judges.models import Judge, Number, Promotion, Version
from judges.pages import changes
from judges.pages.lookup import find_judge, find_version
from judges.services import releases
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict

EVENTS_PER_PAGE = 30


class RollbackForm(forms.Form):
    reason = forms.CharField(required=False, max_length=2000, help_text="Optional. It goes in the history.")
    expected = forms.CharField(widget=forms.HiddenInput)


@page(Role.VIEWER)
def versions(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    saved = list(judge.versions.only("judge", "major", "minor", "author", "note", "created_at").order_by("-pk"))
    promotions = judge.promotions.select_related("before", "after").defer("evidence").order_by("-pk")
    # The first version is promoted in the instant that it is saved, and the sort keeps the promotion above it.
    events: list[Promotion | Version] = [*promotions, *saved]
    events.sort(key=attrgetter("created_at"), reverse=True)
    after = find_version(judge, request.GET.get("to"))
    before = find_version(judge, request.GET["from"]) if request.GET.get("from") else _baseline(judge, after)
    context = {
        "judge": judge,
        "versions": saved,
        "events": Paginator(events, EVENTS_PER_PAGE).get_page(request.GET.get("cursor")),
        "before": before,
        "after": after,
        "changes": changes.between(before, after),
        "rollback_target": releases.rollback_target(judge),
    }
    return render(request, "judges/versions.html", context)


def _baseline(judge: Judge, version: Version) -> Version | None:
    """A version that came after production is compared with it; any other with the one saved before."""
    if judge.production_id and version.pk > judge.production_id:
        return judge.production
    return judge.versions.filter(pk__lt=version.pk).order_by("-pk").first()


@page(Role.ADMIN)
def rollback(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    form = RollbackForm(request.POST or None, initial={"expected": judge.production})
    if form.is_valid():
        expected = Number.parse(form.cleaned_data["expected"])
        moved = releases.rollback(
            actor=request.actor, judge=judge, reason=form.cleaned_data["reason"], expected=expected
        )
        messages.success(request, f"Rolled back. Version {moved.after} is in production.")
        return redirect(judge)
    target = releases.rollback_target(judge)
    if target is None:
        raise Conflict(f"“{judge}” has no earlier production version to return to.")
    context = {"judge": judge, "target": target, "form": form, "changes": changes.between(judge.production, target)}
    return render(request, "judges/rollback.html", context)


@page(Role.DEVELOPER)
@require_POST
def shadow(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    version = find_version(judge, request.POST["version"]) if request.POST.get("version") else None
    releases.set_shadow(actor=request.actor, judge=judge, version=version)
    started = f"Version {version} now scores live traffic beside production, for comparison only."
    messages.success(request, started if version else "Stopped shadowing.")
    return redirect("judges:versions", request.project.slug, judge.pk)
