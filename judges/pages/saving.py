"""Saving what is in the editor."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from judges.models import Number, Version
from judges.pages import changes, document
from judges.pages.problems import shown_in_editor
from judges.services import drafts, versions
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict, Invalid


class SaveForm(forms.Form):
    note = forms.CharField(required=False, max_length=2000, label="What changed, and why?")
    major = forms.BooleanField(required=False, label="Start a new major version")
    latest = forms.CharField(widget=forms.HiddenInput)


@page(Role.DEVELOPER)
@require_POST
@shown_in_editor
def save(request: PageRequest) -> HttpResponse:
    """A new evaluator is saved at once. A new version is first shown as a diff, in a dialog that asks for a note."""
    edited = document.read(request)
    draft = edited.draft()
    if edited.source is None:
        return _saved(request, versions.create_judge(actor=request.actor, draft=draft))
    form = SaveForm(request.POST)
    if not form.is_valid():
        drafts.check(draft)
        return _confirm(edited, draft, form if "latest" in request.POST else None)
    try:
        saved = versions.save_version(
            actor=request.actor,
            draft=draft,
            note=form.cleaned_data["note"],
            major=form.cleaned_data["major"],
            expected_latest=Number.parse(form.cleaned_data["latest"]),
        )
    except Conflict as error:
        if error.field != "expected_latest":
            raise
        return _confirm(edited, draft, SaveForm(initial=form.cleaned_data | {"latest": draft.judge.latest()}))
    return _saved(request, saved)


def _confirm(edited: document.Edit, draft: Version, form: SaveForm | None) -> HttpResponse:
    source, origin, latest = edited.source, edited.document.origin, draft.judge.latest()
    assert source and origin
    own = changes.between(source, draft)
    if not own and source == latest:
        raise Invalid(f"Nothing has changed since version {source}.")
    overtaken = str(latest) != origin.latest
    context = {
        "form": form or SaveForm(initial={"latest": latest}),
        "source": source,
        "latest": latest,
        "changes": own,
        "overtaken": overtaken,
        "theirs": changes.between(source, latest) if overtaken else None,
        "major_label": f"Number it {versions.next_number(draft.judge, major=True)}, as a major change",
    }
    return render(edited.request, "judges/editor/save.html", context)


def _saved(request: PageRequest, version: Version) -> HttpResponse:
    args, query = [request.project.slug, version.judge.pk], {"to": str(version), "saved": ""}
    return trigger_client_event(redirect(reverse("judges:versions", args=args, query=query)), "editor:saved")
