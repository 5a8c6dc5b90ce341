"""The dialogs around a release: promote or ask to, set gates, and re-score after a rollback."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evaluations.review import services
from evaluations.review.evidence import Evidence
from evaluations.review.models import Gates, PromotionRequest
from evaluations.review.pages.evidence import changed_rows, gathering
from evaluations.runs import costs
from judges import scoring
from judges.models import Number
from judges.pages import changes
from judges.pages.lookup import find_judge, find_version
from judges.services import releases
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict, Invalid
from judgeweb.pages import posted

EXAMPLES = 3


class PromoteForm(forms.Form):
    reason = forms.CharField(required=False, max_length=2000)
    override = forms.BooleanField(required=False)
    expected = forms.CharField(required=False, widget=forms.HiddenInput)


class GatesForm(forms.ModelForm):
    class Meta:
        model = Gates
        fields = ["min_agreement", "max_error_rate", "max_changed", "no_regressions"]
        labels = {
            "min_agreement": "Least agreement with people, %",
            "max_error_rate": "Most errors, %",
            "max_changed": "Most changed verdicts, %",
            "no_regressions": "No labelled case that production gets right may go wrong",
        }


@page(Role.DEVELOPER)
def promote(request: PageRequest, judge_id: UUID) -> HttpResponse:
    """An admin promotes. A developer sees the same evidence, and asks."""
    judge = find_judge(request, judge_id)
    version = find_version(judge, request.GET.get("version"))
    form = PromoteForm(request.POST or None, initial={"expected": judge.production})
    if form.is_valid():
        reason, override, expected = (form.cleaned_data[name] for name in ("reason", "override", "expected"))
        try:
            if request.actor.is_admin:
                seen = Number.parse(expected) if expected else None
                releases.promote(actor=request.actor, version=version, reason=reason, override=override, expected=seen)
                messages.success(request, f"Version {version} is in production.")
            else:
                services.request_promotion(actor=request.actor, version=version, note=reason)
                messages.success(request, f"The admins will see that {version} is waiting.")
            return redirect("judges:versions", request.project.slug, judge.pk)
        except (Conflict, Invalid) as error:
            form = PromoteForm(request.POST.dict() | {"expected": judge.production})
            form.add_error(error.field if error.field in form.fields else None, error.message)
    context = {
        "judge": judge,
        "version": version,
        "form": form,
        "changes": changes.between(judge.production, version),
        "wish": PromotionRequest.objects.filter(version=version).first(),
        "free": not any(map(scoring.calls_models, filter(None, (version, judge.production)))),
    }
    return render(request, "review/promote.html", context)


@page(Role.DEVELOPER)
def evidence(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    version = find_version(judge, request.GET.get("version"))
    context = gathering(request, [*filter(None, [judge.production]), version]) | {"judge": judge, "version": version}
    if not context.get("running") or context["patient"]:
        found = context["evidence"] = Evidence(version)
        if found.comparison and judge.production:
            cells = [(a, b) for a, b in found.comparison.cells if a != b]
            context["rows"], _ = changed_rows(judge.production, version, cells, None, EXAMPLES)
    return render(request, "review/evidence.html", context)


@page(Role.DEVELOPER)
@require_POST
def close_request(request: PageRequest, judge_id: UUID) -> HttpResponse:
    services.close_request(actor=request.actor, judge=find_judge(request, judge_id))
    return redirect("overview:home", request.project.slug)


@page(Role.ADMIN)
def gates(request: PageRequest, judge_id: UUID) -> HttpResponse:
    judge = find_judge(request, judge_id)
    form = GatesForm(posted(request), instance=Gates.objects.filter(judge=judge).first())
    if form.is_valid():
        services.set_gates(actor=request.actor, judge=judge, **form.cleaned_data)
        messages.success(request, "The gates are saved.")
        return redirect("review:agreement", request.project.slug, judge.pk)
    return render(request, "review/gates.html", {"form": form})


@page(Role.DEVELOPER)
def rescore(request: PageRequest, judge_id: UUID) -> HttpResponse:
    rollback = find_judge(request, judge_id).promotions.order_by("pk").last()
    if rollback is None or not rollback.is_rollback:
        raise Conflict("The last move of production was not a rollback.")
    if request.method == "POST":
        return redirect(services.rescore_after_rollback(actor=request.actor, promotion=rollback))
    units = services.withdrawn_units(rollback)
    count = units.count()
    estimate = costs.estimate(rollback.after, units, count) if scoring.calls_models(rollback.after) else None
    return render(request, "review/rescore.html", {"rollback": rollback, "count": count, "estimate": estimate})
