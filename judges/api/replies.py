"""The replies of the judges API. Those that describe a judge are made from one of its versions."""

from typing import Any

from rest_framework import serializers as s

from judges.api import code, prompt
from judges.api.downloads import code_url
from judges.api.fields import NumberField
from judges.api.requests import ActionConfig, Settings
from judges.models import Cadence, JudgeType, Label, Scope, Version
from judges.services import actions
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.accounts.services.projects import ORGANIZATION_ID


class JudgeOutput(s.Serializer):
    behavior_id = s.UUIDField()
    name = s.CharField()
    description = s.CharField()
    passes = s.BooleanField(allow_null=True)


class Author(s.Serializer):
    user_id = s.CharField()
    first_name = s.CharField(help_text="The name of the person or API key.")
    last_name = s.CharField()
    user_email = s.CharField()


class JudgeItem(Settings):
    """With `summary=true`, only the id, name, types, version number and three settings."""

    id = s.UUIDField()
    name = s.CharField()
    judge_description = s.CharField(allow_null=True)
    judge_type = s.CharField()
    score_type = s.CharField()
    judge_version_id = s.UUIDField()
    judge_major_version = s.IntegerField()
    judge_minor_version = s.IntegerField()
    is_latest = s.BooleanField()
    is_production = s.BooleanField()
    updated_at = s.DateTimeField()
    reasoning_level = s.CharField(allow_null=True)
    outputs = JudgeOutput(many=True)
    action_config = ActionConfig(
        allow_null=True,
        help_text=f"Secrets read {actions.MASK}, which can be sent back. A viewer gets only the host of a webhook.",
    )


class JudgeDetail(JudgeItem):
    version_created_at = s.DateTimeField()
    updated_by = Author()
    note = s.CharField()
    definition = s.DictField(help_text="The prompt, the code or the expression, with the implementation's id.")


class JudgeList(s.Serializer):
    judges = JudgeItem(many=True)


class FoundJudge(s.Serializer):
    judge = JudgeDetail()


class SavedJudge(s.Serializer):
    judge_id = s.UUIDField()
    judge_version_id = s.UUIDField(allow_null=True)
    implementation_id = s.UUIDField(allow_null=True)


class DeletedJudge(s.Serializer):
    deleted_count = s.IntegerField()


class VersionItem(s.Serializer):
    major = s.IntegerField()
    minor = s.IntegerField()
    judge_version_id = s.UUIDField(source="uid")
    implementation_id = s.UUIDField()
    is_production = s.BooleanField()
    is_latest = s.BooleanField()
    author = s.CharField()
    note = s.CharField()
    created_at = s.DateTimeField()


class VersionList(s.Serializer):
    versions = VersionItem(many=True)


class Production(s.Serializer):
    production = NumberField()


class JudgeActionGroup(s.Serializer):
    judge_id = s.UUIDField()
    judge_name = s.CharField()
    judge_major_version = s.IntegerField()
    judge_minor_version = s.IntegerField()
    action_group = s.DictField()


class ActionGroupList(s.Serializer):
    action_groups = JudgeActionGroup(many=True)


class Behavior(s.Serializer):
    id = s.UUIDField()
    created_at = s.DateTimeField()
    organization_id = s.CharField(default=ORGANIZATION_ID)
    project_id = s.CharField(source="judge.project.slug")
    judge_id = s.UUIDField()
    judge_name = s.CharField(source="judge.name")
    value = s.CharField(source="name")
    description = s.CharField()


class DescribedBehavior(s.Serializer):
    behavior = Behavior()


class Uploaded(s.Serializer):
    scorer_name = s.CharField()
    status = s.CharField()
    message = s.CharField()


SUMMARY_KEYS = (
    *("id", "name", "judge_type", "score_type", "judge_major_version", "judge_minor_version", "is_production"),
    *("online_evaluation_mode", "online_environment_names", "online_sampling_rate"),
)
NEVER_OPTIMISTIC = {
    "supported": False,
    "byok_enabled": False,
    "saas_runtime": False,
    "blockers": ["unsupported_runtime"],
}

_SETTINGS = {name: str(field.source) for name, field in Settings().fields.items() if name != "online_session_scoring"}


def saved(version: Version) -> dict[str, Any]:
    return {
        "judge_id": version.judge_id,
        "judge_version_id": version.uid,
        "implementation_id": version.implementation_id,
    }


def action_groups(version: Version, actor: Actor) -> list[dict]:
    return actions.masked(version.action_groups, hosts_only=actor.role == Role.VIEWER)


def item(
    version: Version, labels: list[Label], actor: Actor, *, is_latest: bool, reasoning_level: str | None
) -> dict[str, Any]:
    judge = version.judge
    descriptions = {label.name: label.description for label in labels}
    settings = {name: getattr(version, ours) for name, ours in _SETTINGS.items()}
    if version.cadence == Cadence.CONTINUOUS:
        settings["online_environment_names"] = version.environments or []
    return {
        "id": judge.pk,
        "name": judge.name,
        "judge_description": judge.description or None,
        "judge_type": judge.judge_type,
        "score_type": judge.score_type,
        "judge_version_id": version.uid,
        "judge_major_version": version.major,
        "judge_minor_version": version.minor,
        "is_latest": is_latest,
        "is_production": version.is_production,
        "updated_at": version.created_at,
        "reasoning_level": reasoning_level,
        "outputs": [
            {"behavior_id": o["id"], "name": o["name"], "description": descriptions[o["name"]], "passes": o["passes"]}
            for o in version.outputs
        ],
        **settings,
        "online_session_scoring": version.scope == Scope.SESSION,
        "action_config": {"action_groups": action_groups(version, actor)} if version.action_groups else None,
        "knowledge_file_id": None,
        "optimistic_eval_enabled": False,
    }


def detail(version: Version, actor: Actor, *, with_code_url: bool) -> dict[str, Any]:
    judge = version.judge
    is_latest = not judge.versions.filter(pk__gt=version.pk).exists()
    level = version.config.get("reasoning_level")
    return item(version, [*judge.labels.all()], actor, is_latest=is_latest, reasoning_level=level) | {
        "version_created_at": version.created_at,
        "version_updated_at": version.created_at,
        "updated_by": {"user_id": "", "first_name": version.author, "last_name": "", "user_email": ""},
        "note": version.note,
        "preprocessor_artifact_revision_id": None,
        "definition": {"id": version.implementation_id} | _definition(version, with_code_url),
    }


def _definition(version: Version, with_code_url: bool) -> dict[str, Any]:
    match version.judge.judge_type:
        case JudgeType.DETERMINISTIC:
            return {"expression": version.config["expression"]}
        case JudgeType.CUSTOM:
            return code.definition(version) | ({"code_url": code_url(version)} if with_code_url else {})
        case _:
            return prompt.definition(version) | {"threshold": version.threshold}
