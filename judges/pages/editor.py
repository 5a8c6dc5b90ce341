"""The editor's page, for a new evaluator or a saved version."""

from secrets import token_hex
from typing import Any
from uuid import UUID

import msgspec
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from judges.filters.triggers import translate
from judges.models import JudgeType, ScoreType, Version
from judges.pages import catalog, changes, document
from judges.pages.document.checks import show as show_check
from judges.pages.lookup import find_judge, find_version
from judges.pages.problems import shown_in_editor
from judges.runtime import checks, code
from judges.runtime.starters import STARTERS
from judges.services import drafts
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.errors import Invalid, NotFound

DRAFTS_PER_SESSION = 5


def open_draft(request: PageRequest, draft: Version, *, test: bool = False) -> HttpResponse:
    """Send the browser to the editor, with this unsaved evaluator in it. `test` tests it at once even if that costs.

    The draft waits in the session, so the editor has an address that can be reloaded.
    """
    key = token_hex(6)
    waiting = [*request.session.get("drafts", []), [key, msgspec.to_builtins(document.show(draft))]]
    request.session["drafts"] = waiting[-DRAFTS_PER_SESSION:]
    query = {"draft": key} | ({"test": ""} if test else {})
    return redirect(reverse("judges:create", args=[request.project.slug], query=query))


@page(Role.DEVELOPER)
def create(request: PageRequest) -> HttpResponse:
    if "draft" not in request.GET:
        return _render(request, msgspec.to_builtins(document.show(catalog.first_draft(request.project, request.GET))))
    if content := dict(request.session.get("drafts", [])).get(request.GET["draft"]):
        return _render(request, content)
    raise NotFound("This draft was never saved, and is gone.")


@page(Role.DEVELOPER)
def edit(request: PageRequest, judge_id: UUID) -> HttpResponse:
    source = find_version(find_judge(request, judge_id), request.GET.get("from"))
    return _render(request, msgspec.to_builtins(document.show(source)), source)


@page(Role.DEVELOPER)
@require_POST
@shown_in_editor
def as_code(request: PageRequest) -> HttpResponse:
    """A judge's type never changes, so a template becomes a new evaluator."""
    edited = document.read(request)
    if edited.document.judge_type != JudgeType.DETERMINISTIC:
        raise Invalid("Only a template can be turned into code.")
    template = edited.draft()
    name = f"{template.judge.name[:90]}-code" if edited.source else template.judge.name
    draft = drafts.new_draft(
        project=request.project,
        name=catalog.free_name(request.project, name),
        description=template.judge.description,
        judge_type=JudgeType.CUSTOM,
        score_type=ScoreType.CATEGORICAL,
        config=code.from_source(checks.as_code(template.config["expression"], template.spec.outputs), "python"),
        outputs=template.spec.outputs,
        **{name: getattr(template, name) for name in drafts.SETTINGS},
    )
    return open_draft(request, draft)


def _render(request: PageRequest, content: dict[str, Any], source: Version | None = None) -> HttpResponse:
    others = request.project.judges.exclude(pk__in=[source.judge_id] if source else [])
    blank = {starter.language: starter.source for starter in STARTERS if starter.slug in ("plain", "typescript")}
    context = {
        "source": source,
        "judge": source.judge if source else None,
        "document": content,
        "triggers": changes.outline(sent) if translate(sent := content["settings"]["triggers"]) else "",
        "other_judges": others.only("name", "project"),
        "setup": {
            "document": content,
            "blankCheck": msgspec.to_builtins(show_check({"check": "contains_any"})),
            "blankCode": {language: code.from_source(text, language) for language, text in blank.items()},
            "maxBytes": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            "storageKey": f"judgeweb:{request.user.pk}:{request.path}",
        },
    }
    return render(request, "judges/editor/page.html", context)
