"""Describe It: a model drafts an evaluator from a sentence and a few real units, and repairs it from its errors."""

import json
from typing import Literal, NamedTuple

import msgspec
from django.template.loader import render_to_string

from evaluations.preview import trial
from evaluations.scoring import selection, units
from judges import scoring
from judges.models import Cadence, JudgeType, Scope, ScoreType, Version
from judges.pages.catalog import free_name
from judges.providers.gateway import Gateway
from judges.runtime import code, fields
from judges.runtime.prompts import replies
from judges.runtime.types import OWN_PROMPT_MARK, Halt, ModelError, Output, Question, Unit
from judges.services import drafts
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, Invalid

ATTEMPTS = 3
SHOWN_UNITS = 4
SHOWN_CHARS = 500
SHOWN_ATTRIBUTES = 30
TRIED_UNITS = 25
TRIED_UNITS_IF_PAID = 3

TYPES = {"template": JudgeType.DETERMINISTIC, "code": JudgeType.CUSTOM, "prompt": JudgeType.PROMPT}


class _Label(msgspec.Struct):
    name: str
    passes: bool
    description: str = ""


class _Proposal(msgspec.Struct):
    name: str
    type: Literal["template", "code", "prompt"]
    labels: list[_Label]
    implementation: str | dict
    description: str = ""
    filter: str = ""


class Described(NamedTuple):
    """`problem` is what was still wrong with the draft after the last repair."""

    draft: Version
    problem: str = ""


def describe(*, actor: Actor, wish: str, type: str = "", scope: str = Scope.SPAN) -> Described:
    """An unsaved draft. `type` is one of TYPES, or empty to let the model choose."""
    actor.require(Role.DEVELOPER, "draft an evaluator")
    types = [type] if type else [*TYPES]
    context = {
        "wish": wish,
        "types": types,
        "scope": scope,
        "samples": _samples(actor.project, scope),
        "mark": OWN_PROMPT_MARK,
    }
    gateway, attempts, best = Gateway(actor.project), list[tuple[str, str]](), None
    for _ in range(ATTEMPTS):
        prompt = render_to_string("authoring/drafting_prompt.txt", context | {"attempts": attempts}).strip()
        try:
            answer = gateway.ask(Question(prompt, level="normal", schema=_schema(types))).text
            try:
                draft = _draft(actor.project, answer, types, scope)
                best = Described(draft, "It was not tested.")
                problem = _try(draft)
            except (ValueError, Invalid) as error:
                problem = str(error)
        except (Halt, ModelError) as error:
            if best is None:
                raise Conflict(str(error)) from None
            return best
        best = best and Described(best.draft, problem)
        if best and not problem:
            return best
        attempts.append((answer, problem))
    if best is None:
        raise Conflict(f"The model wrote no usable draft in {ATTEMPTS} attempts. The last problem: {problem}")
    return best


def _samples(project: Project, scope: str) -> list[str]:
    """The newest units, with one of each kind first."""
    newest = selection.units(project, scope).order_by(*selection.NEWEST_FIRST)
    if scope == Scope.SPAN:
        recent = list(newest.values_list("pk", "kind")[:200])
        ids = dict.fromkeys([*{kind: pk for pk, kind in reversed(recent)}.values(), *(pk for pk, _ in recent)])
        found = units.spans(project, list(ids)[:SHOWN_UNITS], with_results=False)
    else:
        found = units.groups(project, scope, list(newest.values_list("pk", flat=True)[:SHOWN_UNITS]))
    # As JSON with no "<", a unit cannot close the tag around it.
    return [json.dumps(_abridged(unit), ensure_ascii=False).replace("<", "\\u003c") for unit in found.values()]


def _abridged(unit: Unit) -> Unit:
    def short(value: object, limit: int) -> object:
        text = fields.as_text(value)
        return value if len(text) <= limit else text[:limit] + "…"

    keys = ("name", "kind", "status", "model", "latency_ms", "input", "output")
    attributes = list(unit["attributes"].items())[:SHOWN_ATTRIBUTES]
    shown = {key: short(unit[key], SHOWN_CHARS) for key in keys if unit.get(key) is not None}
    shown["attributes"] = {key[:200]: short(value, 80) for key, value in attributes}
    if "spans" in unit:
        shown["spans"] = [{"name": short(span["name"], 80), "kind": span["kind"]} for span in unit["spans"][:20]]
    return shown


def _schema(types: list[str]) -> dict:
    def record(**properties: dict) -> dict:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    text = {"type": "string"}
    labels = {"type": "array", "items": record(name=text, passes={"type": "boolean"}, description=text)}
    kind = text | {"enum": types}
    return record(name=text, description=text, type=kind, filter=text, labels=labels, implementation=text)


def _draft(project: Project, answer: str, types: list[str], scope: str) -> Version:
    if not (found := replies.split(replies.without_thinking(answer))[0]):
        raise ValueError("The answer held no JSON object.")
    proposal = msgspec.convert(found[0], _Proposal)
    if proposal.type not in types:
        raise ValueError(f"The type must be {' or '.join(types)}.")
    text = fields.as_text(proposal.implementation)
    if proposal.type == "template":
        config = {"expression": fields.parsed(text)}
    else:
        config = code.from_source(text, "python") if proposal.type == "code" else {"prompt": text}
    draft = drafts.new_draft(
        project=project,
        name=free_name(project, " ".join(proposal.name.split())[:80] or "evaluator"),
        description=proposal.description[:1000],
        judge_type=TYPES[proposal.type],
        score_type=ScoreType.CATEGORICAL,
        config=config,
        outputs=[Output(label.name, label.passes, label.description) for label in proposal.labels],
        scope=scope,
        filter=proposal.filter,
    )
    draft.cadence = Cadence.ON_DEMAND if scoring.calls_models(draft) else Cadence.CONTINUOUS
    # The editor can show code that does not load, but not a template that makes no sense.
    if proposal.type != "code":
        drafts.check(draft)
    return draft


def _try(draft: Version) -> str:
    """What went wrong on real units, if anything did."""
    drafts.check(draft)
    chosen = trial.latest(draft, TRIED_UNITS_IF_PAID if scoring.calls_models(draft) else TRIED_UNITS)
    if not chosen:
        exist = draft.filter and selection.units(draft.judge.project, draft.scope).exists()
        return f"The filter matches no {draft.scope}." if exist else ""
    outcomes = [tried.outcome for tried in trial.try_on(draft, chosen) if tried.outcome]
    if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
        return f"It failed on {len(failed)} of {len(outcomes)}: {failed[0].explanation}\n{failed[0].logs}"[
            :2000
        ].strip()
    if all(outcome.status == "skipped" for outcome in outcomes):
        return f"It skipped all {len(outcomes)}: {outcomes[0].explanation}"[:2000]
    if unknown := {outcome.label for outcome in outcomes} - {"", *(output.name for output in draft.spec.outputs)}:
        return f"It returned labels that are not in its list: {', '.join(sorted(unknown))}."[:2000]
    return ""
