"""Three of the five ways to create an evaluator from scratch. The other two open the editor directly."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from evaluations.authoring import describing
from judges.models import Scope
from judges.pages.catalog import free_name
from judges.pages.editor import open_draft
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.pages import posted, refusals_on, server_url


class DescribeForm(forms.Form):
    wish = forms.CharField(label="What should it check?", max_length=4000, widget=forms.Textarea({"rows": 4}))
    type = forms.ChoiceField(
        label="Write it as",
        choices={"": "Whatever fits", "template": "Template", "code": "Code", "prompt": "LLM judge"},
        initial="",
        required=False,
        widget=forms.RadioSelect,
    )
    scope = forms.ChoiceField(label="One verdict for each", choices=Scope, initial=Scope.SPAN, widget=forms.RadioSelect)


@page(Role.DEVELOPER)
def describe(request: PageRequest) -> HttpResponse:
    form = DescribeForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            draft, problem = describing.describe(actor=request.actor, **form.cleaned_data)
            if problem:
                messages.warning(request, f"The draft needs your help. {problem.splitlines()[0][:300]}")
            return open_draft(request, draft, test=True)
    context = {"form": form, "has_provider": request.project.providers.exists(), "shown": describing.SHOWN_UNITS}
    return render(request, "authoring/describe.html", context)


@page(Role.DEVELOPER)
def via_code(request: PageRequest) -> HttpResponse:
    snippets = {
        "curl": _text(request, "curl.txt", name=free_name(request.project, "no-apologies")),
        "python": _text(request, "python.txt", name=free_name(request.project, "concise")),
    }
    return render(request, "authoring/via_code.html", snippets)


@page(Role.DEVELOPER)
def via_skills(request: PageRequest) -> HttpResponse:
    return render(request, "authoring/via_skills.html", {"skill": _text(request, "SKILL.md")})


@page(Role.DEVELOPER)
def skill(request: PageRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="SKILL.md"'}
    return HttpResponse(_text(request, "SKILL.md"), content_type="text/markdown; charset=utf-8", headers=headers)


def _text(request: PageRequest, template: str, **context: str) -> str:
    """Plain text, which a page escapes: `strip` gives an ordinary string, not one marked as safe HTML."""
    api = f"{server_url(request)}/v1/projects/{request.project.slug}"

    return render_to_string(f"authoring/{template}", {"api": api, "slug": request.project.slug, **context}).strip()
