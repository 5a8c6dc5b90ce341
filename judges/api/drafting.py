"""Valid request bodies, turned into drafts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from judges.api import code, labels, prompt, requests
from judges.models import Cadence, Judge, JudgeType, Number, Scope, ScoreType, Version
from judges.runtime.types import Output
from judges.services import configs, drafts
from judges.services.configs import Config
from judgeweb.accounts.models import Project
from judgeweb.api import problems
from judgeweb.errors import Invalid, NotFound, Refused

Body = dict[str, Any]

_WIRE_NAMES = {
    **{
        ours: f"advancedSettings.{name}"
        for name, field in requests.Settings().fields.items()
        for ours in (name, field.source)
    },
    "bundle": "config.bundleBase64",
    "requirementsPath": "config.requirementsPath",
}
_REQUIRED_CONFIG: dict[str, list[str]] = {
    JudgeType.PROMPT: ["prompt", "description", "reasoningLevel", "minScore", "maxScore"],
    JudgeType.DETERMINISTIC: ["expression"],
}
"""What a snapshot must have. A new judge needs only the first."""


@contextmanager
def wire_names(body: str, version: str = "") -> Iterator[None]:
    """Make a refusal name its field by its path in the request. `version` is where `body` has the settings."""
    try:
        yield
    except Refused as error:
        if name := _WIRE_NAMES.get(error.field, error.field):
            on_the_judge = name == "name" or name.startswith("config")
            error.field = ".".join(filter(None, [body, "" if on_the_judge else version, name]))
        raise


def first_draft(project: Project, body: Body) -> Version:
    judge_type, first = body["judgeType"], body["initialVersion"]
    given = _given_config(judge_type, body["config"], required=_REQUIRED_CONFIG.get(judge_type, [])[:1])
    if judge_type == JudgeType.CUSTOM:
        if "bundle" not in given and "source" not in given:
            raise Invalid("Give bundleBase64 or source.", field="config")
        given = code.changed({}, given)
    return new_draft(project, body["name"], judge_type, given, first, body.get("judgeDescription") or "")


def new_draft(project: Project, name: str, judge_type: str, config: Config, first: Body, description: str) -> Version:
    score_type = first.get("scoreType")
    settings = {"scope": Scope.TRACE} | _settings(first, Version(scope=Scope.TRACE))
    outputs: Sequence[Output] = ()
    if judge_type == JudgeType.CUSTOM and (score_type in (None, ScoreType.NUMERIC) or "outputs" not in first):
        config, info = configs.loaded(config)
        score_type = score_type or (ScoreType.CATEGORICAL if "outputs" in first else info.score_type)
        if score_type == info.score_type:
            outputs = labels.found_in_code(info.outputs)
        if info.threshold is not None:
            settings.setdefault("threshold", info.threshold)
    elif not score_type:
        raise Invalid("This field is required.", field="scoreType")
    elif score_type == ScoreType.CATEGORICAL and "outputs" not in first:
        raise Invalid("A categorical evaluator needs its labels.", field="outputs")
    if judge_type == JudgeType.PROMPT and score_type == ScoreType.NUMERIC:
        settings.setdefault("threshold", prompt.midpoint(config))
    if "outputs" in first:
        outputs = labels.requested(first["outputs"], judge_type, score_type, config, None)
    types = {"judge_type": judge_type, "score_type": score_type}
    return drafts.new_draft(
        project=project, name=name, description=description, config=config, outputs=outputs, **types, **settings
    )


def snapshot(judge: Judge, body: Body) -> Version:
    """The draft for `newVersion`. What Judgment's snapshot has no key for comes from the latest version."""
    _check_types(judge, body)
    if judge.score_type == ScoreType.CATEGORICAL and "outputs" not in body:
        raise Invalid("A categorical evaluator needs its labels.", field="outputs")
    given = _given_config(judge.judge_type, body["config"], _REQUIRED_CONFIG.get(judge.judge_type, []))
    if judge.judge_type == JudgeType.CUSTOM and not given.keys() & {"bundle", "source", "source_version"}:
        raise Invalid("Give bundleBase64, source or sourceVersion.", field="config")
    return changed(judge.latest(), body, given)


def copy(judge: Judge, body: Body) -> Version:
    """The draft for `newVersionFromSource`."""
    _check_types(judge, body)
    source = source_version(judge, body["sourceVersion"], "sourceVersion")
    return changed(source, body, _given_config(judge.judge_type, body.get("config", {}), required=[]))


def changed(base: Version, body: Body, given: Config) -> Version:
    judge, owner = base.judge, base
    if "source_version" in given:
        owner = source_version(judge, given["source_version"], "config.sourceVersion")
    settings = _settings(body, base)
    match judge.judge_type:
        case JudgeType.CUSTOM:
            config = code.changed(owner.config, given)
            if judge.score_type == ScoreType.NUMERIC and config != base.config:
                config, info = configs.loaded(config)
                if info.threshold is not None and configs.has_threshold_of_its_code(base):
                    settings.setdefault("threshold", info.threshold)
        case JudgeType.PROMPT:
            config = prompt.changed(base, given)
            # A threshold that was never set stays in the middle when the scale changes.
            if judge.score_type == ScoreType.NUMERIC and base.threshold == prompt.midpoint(base.config):
                settings.setdefault("threshold", prompt.midpoint(config))
        case _:
            config = base.config | given
    wanted = body.get("outputs", [{"name": output["name"]} for output in base.outputs])
    outputs = labels.requested(wanted, judge.judge_type, judge.score_type, config, base)
    draft = drafts.draft_from(base, config=config, outputs=outputs, **settings)
    if config == owner.config:
        draft.implementation = owner.implementation
    return draft


def source_version(judge: Judge, number: Number, field: str) -> Version:
    try:
        return judge.version(number)
    except NotFound as error:
        raise Invalid(error.message, field=field) from None


def _check_types(judge: Judge, body: Body) -> None:
    for field, own in (("judgeType", judge.judge_type), ("scoreType", judge.score_type)):
        if body.get(field, own) != own:
            raise Invalid(f"This evaluator's is “{own}”, and it cannot change.", field=field)


def _given_config(judge_type: str, data: Body, required: list[str]) -> Config:
    form = requests.CONFIGS[judge_type](data=data)
    for name in required:
        form.fields[name].required = True
    if not form.is_valid():
        field, errors = next(iter(form.errors.items()))
        raise Invalid("; ".join(problems(errors)), field=f"config.{field}")
    given = dict(form.validated_data)
    if len(given.keys() & {"bundle", "source", "source_version"}) > 1:
        raise Invalid("Give just one of bundleBase64, source and sourceVersion.", field="config")
    return given


def _settings(body: Body, base: Version) -> dict[str, Any]:
    settings = dict(body.get("advancedSettings", {}))
    if "actionConfig" in body:
        settings["action_groups"] = (body["actionConfig"] or {}).get("action_groups", [])
    by_session = settings.pop("online_session_scoring", None)
    if by_session is not None and by_session != (settings.get("scope", base.scope) == Scope.SESSION):
        if "scope" in settings:
            raise Invalid("This is true when scope is “session”, and only then.", field="online_session_scoring")
        settings["scope"] = Scope.SESSION if by_session else Scope.TRACE
    if settings.get("cadence", base.cadence) == Cadence.CONTINUOUS and settings.get("environments", []) is None:
        raise Invalid("Continuous scoring needs a list. Send [] for every environment.", field="environments")
    return settings
