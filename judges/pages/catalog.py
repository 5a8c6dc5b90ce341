"""The New Evaluator dialog, and the first draft that each of its cards opens."""

from typing import Any, NamedTuple, TypeVar

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.text import slugify

from judges.models import Cadence, JudgeType, Scope, ScoreType, Version
from judges.runtime import code
from judges.runtime.prompts.templates import TEMPLATES as PROMPTS
from judges.runtime.prompts.templates import Template as PromptTemplate
from judges.runtime.starters import STARTERS, Starter
from judges.runtime.types import Output
from judges.services import drafts
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import NotFound
from judgeweb.names import first_free


class Template(NamedTuple):
    slug: str
    title: str
    icon: str
    summary: str
    expression: dict[str, Any]
    match_is_good: bool


TEMPLATES = [
    Template(
        "contains-any-keyword",
        "Contains any keyword",
        "search",
        "Catch a competitor, a slur or an internal codename.",
        {"check": "contains_any"},
        match_is_good=False,
    ),
    Template(
        "contains-all-keywords",
        "Contains all keywords",
        "tag",
        "Require a disclaimer or other wording.",
        {"check": "contains_all"},
        match_is_good=True,
    ),
    Template(
        "exact-match",
        "Exact match",
        "equals",
        "Compare with a value or with another field.",
        {"check": "exact_match", "case_sensitive": True},
        match_is_good=True,
    ),
    Template(
        "matches-regex",
        "Matches regex",
        "regex",
        "Find card numbers, emails or any other pattern.",
        {"check": "regex", "case_sensitive": True},
        match_is_good=False,
    ),
    Template(
        "json-parsable",
        "JSON parsable",
        "braces",
        "Check that a field is valid JSON.",
        {"check": "json_parsable"},
        match_is_good=True,
    ),
    Template(
        "json-schema",
        "JSON schema",
        "box",
        "Check JSON against the shape that you expect.",
        {"check": "json_schema", "schema": {"type": "object", "required": [], "properties": {}}},
        match_is_good=True,
    ),
    Template(
        "numeric-threshold",
        "Numeric threshold",
        "hash",
        "Put a limit on latency, tokens or your own metric.",
        {"check": "threshold", "field": "latency_ms", "operator": "gt", "value": 2000},
        match_is_good=False,
    ),
    Template(
        "condition",
        "Condition",
        "branch",
        "Combine checks with all, any and not.",
        {"all": [{"check": "exists"}, {"check": "threshold", "field": "latency_ms", "operator": "lt", "value": 2000}]},
        match_is_good=True,
    ),
]

BLANK_PROMPT = PromptTemplate(
    key="blank",
    name="My judge",
    description="",
    icon="sparkles",
    prompt="Decide whether the answer is a good reply to the question.\n\nQuestion:\n{input}\n\nAnswer:\n{output}",
    outputs=(Output("pass", True), Output("fail", False)),
)

REQUIREMENTS = "requirements.txt"

Card = TypeVar("Card")


@page(Role.DEVELOPER)
def new(request: PageRequest) -> HttpResponse:
    context = {"step": request.GET.get("step"), "templates": TEMPLATES, "prompts": PROMPTS, "starters": STARTERS}
    return render(request, "judges/new.html", context)


def first_draft(project: Project, choice: QueryDict) -> Version:
    """What is free to run starts out continuous, and what calls a model on demand."""
    if "template" in choice:
        return _from_template(project, _find({each.slug: each for each in TEMPLATES}, choice["template"]))
    if "prompt" in choice:
        return _from_prompt(project, _find({each.key: each for each in (BLANK_PROMPT, *PROMPTS)}, choice["prompt"]))
    return _from_starter(project, _find({each.slug: each for each in STARTERS}, choice.get("starter", "plain")))


def _from_template(project: Project, template: Template) -> Version:
    outputs = [Output("ok", True), Output("flagged", False)]
    return drafts.new_draft(
        project=project,
        name=free_name(project, template.slug),
        judge_type=JudgeType.DETERMINISTIC,
        score_type=ScoreType.CATEGORICAL,
        config={"expression": template.expression},
        outputs=outputs if template.match_is_good else outputs[::-1],
        cadence=Cadence.CONTINUOUS,
    )


def _from_prompt(project: Project, template: PromptTemplate) -> Version:
    return drafts.new_draft(
        project=project,
        name=free_name(project, slugify(template.name)),
        description=template.description,
        judge_type=JudgeType.PROMPT,
        score_type=template.score_type,
        config=template.config,
        outputs=template.outputs,
        scope=template.scope,
        filter=template.filter,
        threshold=template.threshold,
    )


def _from_starter(project: Project, starter: Starter) -> Version:
    config = code.from_source(starter.source, starter.language)
    if starter.requirements:
        config["files"][REQUIREMENTS], config["requirements_path"] = starter.requirements, REQUIREMENTS
    return drafts.new_draft(
        project=project,
        name=free_name(project, "my-evaluator" if starter.slug == "plain" else starter.slug),
        judge_type=JudgeType.CUSTOM,
        score_type=ScoreType.CATEGORICAL,
        config=config,
        scope=Scope.TRACE if ".spans" in starter.source else Scope.SPAN,
        cadence=Cadence.ON_DEMAND if code.calls_models(config) else Cadence.CONTINUOUS,
    )


def free_name(project: Project, wanted: str) -> str:
    return first_free(wanted, set(project.judges.filter(name__startswith=wanted).values_list("name", flat=True)))


def _find(cards: dict[str, Card], key: object) -> Card:
    if key not in cards:
        raise NotFound(f"There is no template “{key}”.")
    return cards[str(key)]
