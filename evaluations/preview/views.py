"""The editor's test panel, and the names that its inputs offer."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import msgspec
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from evaluations.browse import completion, display
from evaluations.preview import trial
from evaluations.preview.forms import TrialForm
from evaluations.preview.summary import Summary, summarize
from evaluations.scoring import selection, units
from judges import scoring
from judges.models import JudgeType, ScoreType, Version
from judges.pages import document
from judges.pages.document.code import add_labels
from judges.pages.document.shape import Label
from judges.pages.problems import problem
from judges.runtime import fields, prompts
from judges.runtime.types import Halt, Outcome, Unit
from judges.services import drafts
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.errors import Invalid, Refused

MAX_MARKED_LINES = 20
MAX_LABELS_FROM_A_TEST = 20


@dataclass
class Panel:
    """With neither `summary` nor `typed`, the results on the page stay as they are."""

    paid: bool = False
    waiting: bool = False
    problem: dict[str, Any] | None = None
    summary: Summary | None = None
    typed: dict[str, Any] | None = None
    outcomes: list[Outcome] = field(default_factory=list)


@page(Role.DEVELOPER)
@require_POST
def test(request: PageRequest) -> HttpResponse:
    started = perf_counter()
    edited, form = document.read(request), TrialForm(request.POST)
    panel = Panel(paid=edited.document.judge_type == JudgeType.PROMPT)
    try:
        _fill(panel, edited.draft(), form)
    except Refused as error:
        panel.problem = problem(error)
    except Halt as halt:
        panel.problem = {"message": str(halt), "path": ""}
    _add_labels_seen(edited.document, panel.outcomes)
    report = {
        "paid": panel.paid,
        "problem": panel.problem,
        "scored": bool(panel.outcomes),
        "noSpans": not selection.units(request.project).exists(),
        "marks": _marks(panel.outcomes),
        "filled": _filled(edited.document),
    }
    context = {
        "panel": panel,
        "report": msgspec.json.encode(report).decode(),
        "scope": edited.document.settings.scope.value,
        "production": edited.source and edited.source.judge.production,
        "seconds": perf_counter() - started,
    }
    return render(request, "preview/test.html", context)


def _fill(panel: Panel, draft: Version, form: TrialForm) -> None:
    choices = form.values()
    panel.paid = scoring.calls_models(draft)
    drafts.check(draft, load=draft.judge.judge_type == JudgeType.PROMPT)
    panel.waiting = panel.paid and not choices["requested"]
    if choices["typed"]:
        unit = form.typed_unit(draft.scope)
        panel.outcomes = scoring.score(draft, [unit], debug=True) if unit and not panel.waiting else []
        panel.typed = {"outcome": next(iter(panel.outcomes), None), "prompt": unit and _prompt(draft, unit)}
    elif not (panel.waiting and choices["has_results"]):
        latest = trial.latest(draft, choices["paid_limit" if panel.paid else "free_limit"])
        tried = [trial.Tried(pk) for pk in latest] if panel.waiting else trial.try_on(draft, latest)
        panel.outcomes = [each.outcome for each in tried if each.outcome]
        panel.summary = summarize(draft.scope, tried)


def _add_labels_seen(content: document.Document, outcomes: list[Outcome]) -> None:
    """Code can build a label as it runs. Past a few of them, they are values rather than labels."""
    if content.code and content.score_type == ScoreType.CATEGORICAL and outcomes:
        seen = {outcome.label: outcome.passed for outcome in outcomes if outcome.label}
        found = [Label(name, passes, origin="test") for name, passes in sorted(seen.items())]
        add_labels(content, found if len(found) <= MAX_LABELS_FROM_A_TEST else [], replacing="test")


def _filled(content: document.Document) -> dict[str, Any]:
    """The parts of the document that follow from its code or prompt, by path."""
    if content.code:
        return {
            "score_type": content.score_type,
            "labels": content.labels,
            "code.language": content.code.language,
            "settings.threshold": content.settings.threshold,
            "code.arguments": content.code.arguments,
            "code.parameters": content.code.parameters,
        }
    return {"prompt.variables": content.prompt.variables} if content.prompt else {}


def _marks(outcomes: list[Outcome]) -> list[dict[str, Any]]:
    """The lines on which units failed, each with the first such error."""
    marks: dict[tuple[str, int], dict[str, Any]] = {}
    for outcome in outcomes:
        match outcome:
            case Outcome(status="failed", metadata={"file": str(file), "line": int(line)}):
                marks.setdefault((file, line), {"file": file, "line": line, "message": outcome.explanation})
    return list(marks.values())[:MAX_MARKED_LINES]


def _prompt(draft: Version, unit: Unit) -> dict[str, str] | None:
    if draft.judge.judge_type != JudgeType.PROMPT:
        return None
    try:
        return {"text": prompts.preview(draft.spec, unit)}
    except (fields.Missing, prompts.TooLong) as error:
        return {"unsent": str(error)}


@page(Role.DEVELOPER)
@require_POST
def unit(request: PageRequest, unit_id: int) -> HttpResponse:
    """The selected unit. Sent a prompt judge's document, it also shows the prompt."""
    scope = request.POST.get("scope", "")
    if scope not in selection.MODELS:
        raise Invalid("The scope must be span, trace or session.")
    found = get_object_or_404(selection.units(request.project, scope), pk=unit_id)
    context: dict[str, Any] = {"unit": display.display_of(found), "scope": scope}
    if scope == "span":
        # The output is what most evaluators judge, and a long system prompt would push it out of sight.
        context["unit"].sections.reverse()
        span = units.spans(request.project, [unit_id])[unit_id]
        attributes = span.pop("attributes")
        own = {key: value for key, value in span.items() if value is not None and key not in ("input", "output")}
        shortener = display.Shortener(length=400)
        named = {f"attributes.{key}": value for key, value in attributes.items()}
        context["fields"] = shortener.pairs(own) + shortener.pairs(named, 300)
    if "document" in request.POST:
        try:
            draft = document.read(request).draft()
            loaded = units.load(draft, scope, [unit_id]).get(unit_id)
            context["prompt"] = loaded and _prompt(draft, loaded)
        except Invalid as error:
            context["prompt"] = {"unsent": error.message}
    return render(request, "preview/unit.html", context)


@page(Role.DEVELOPER)
def names(request: PageRequest) -> HttpResponse:
    context = {
        "keys": sorted(fields.SPAN_KEYS, key=lambda key: (key != "output", key != "input", key.endswith("_id"))),
        "attributes": completion.attribute_names(request.project),
        "datasets": request.project.datasets.order_by("name"),
    }
    return render(request, "preview/names.html", context)
