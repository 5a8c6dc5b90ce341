"""The request bodies of the judges API. A field's `source` is our name for it."""

from typing import Any

from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from judges.api.fields import NumberField, Strict, VersionChoice, text
from judges.models import Cadence, JudgeType, Scope, ScoreType
from judges.services.actions import ActionGroup
from judges.services.drafts import MAX_LABELS, MAX_NAME_LENGTH
from judgeweb.openapi.schema import struct_schema

MAX_DESCRIPTION = 10_000
OPTIONAL: dict[str, Any] = {"required": False}
NULLABLE: dict[str, Any] = {"required": False, "allow_null": True}


class Settings(Strict):
    """When and on what a version runs. The first nine keys are Judgment's."""

    online_evaluation_mode = s.ChoiceField(Cadence.values, source="cadence", **OPTIONAL)
    online_sampling_rate = s.FloatField(source="sampling_rate", min_value=0, max_value=100, **OPTIONAL)
    online_environment_names = s.ListField(source="environments", child=s.CharField(), max_length=100, **NULLABLE)
    online_span_triggers = s.JSONField(source="triggers", **NULLABLE)
    online_session_scoring = s.BooleanField(**OPTIONAL)
    session_evaluation_count_enabled = s.BooleanField(source="session_count_enabled", **NULLABLE)
    session_evaluation_min_candidate_traces = s.FloatField(
        source="session_min_traces", min_value=0, max_value=1_000_000, **NULLABLE
    )
    session_evaluation_idle_enabled = s.BooleanField(source="session_idle_enabled", **NULLABLE)
    session_evaluation_max_wait_minutes = s.FloatField(
        source="session_max_wait_minutes", min_value=1, max_value=1_000_000, **NULLABLE
    )
    scope = s.ChoiceField(Scope.values, **OPTIONAL)
    filter = text(help_text="The spans that qualify, in the filter language.", **OPTIONAL)
    span_filter = text(help_text="Which spans of a trace or session the evaluator sees.", **OPTIONAL)
    threshold = s.FloatField(**OPTIONAL)
    higher_is_better = s.BooleanField(**OPTIONAL)


class AllSettings(Settings):
    """Judgment's nine keys are required. Any other that is absent keeps the latest version's value."""

    def get_fields(self) -> dict[str, s.Field]:
        fields = super().get_fields()
        for name, field in fields.items():
            field.required = name.startswith(("online_", "session_"))
        return fields


class NewOutput(Strict):
    """A label: one that the evaluator has, by `behaviorId`, or one defined by `name`."""

    behaviorId = s.UUIDField(source="id", **OPTIONAL)
    name = s.CharField(max_length=MAX_NAME_LENGTH, **OPTIONAL)
    description = text(MAX_DESCRIPTION, **NULLABLE)
    passes = s.BooleanField(help_text="Null for a label that is neither good nor bad.", **NULLABLE)
    categoryIds = s.ListField(child=s.CharField(), help_text="Accepted and not used.", **OPTIONAL)

    def validate(self, attrs: dict) -> dict:
        if "id" not in attrs and "name" not in attrs:
            raise s.ValidationError("Give a behaviorId or a name.")
        return attrs


class PromptConfig(Strict):
    ignored = ("id", "threshold")

    prompt = s.CharField(trim_whitespace=False, **OPTIONAL)
    description = text(MAX_DESCRIPTION, **NULLABLE)
    reasoningLevel = s.ChoiceField(["lite", "normal", "high"], source="reasoning_level", **OPTIONAL)
    minScore = s.FloatField(source="min_score", **OPTIONAL)
    maxScore = s.FloatField(source="max_score", **OPTIONAL)
    mapping = s.DictField(child=text(), help_text="The field that fills each of the prompt's variables.", **OPTIONAL)
    provider = text(help_text="A provider's name. Default: the project's default provider.", **NULLABLE)
    model = text(help_text="Default: the provider's model for the reasoning level.", **NULLABLE)
    temperature = s.FloatField(min_value=0, max_value=2, **NULLABLE)
    maxTokens = s.IntegerField(source="max_tokens", min_value=1, **NULLABLE)


class CodeConfig(Strict):
    """Code comes as one of `bundleBase64`, `source` and `sourceVersion`."""

    ignored = ("id", "code_url", "packages", "files", "models")

    bundleBase64 = s.CharField(source="bundle", help_text="A tar.gz archive.", **OPTIONAL)
    source = s.CharField(trim_whitespace=False, help_text="The text of the entrypoint.", **OPTIONAL)  # type: ignore[assignment]
    sourceVersion = NumberField(source="source_version", help_text="Reuse this version's code.", **OPTIONAL)
    entrypointPath = s.CharField(source="entrypoint", **OPTIONAL)
    className = text(200, source="class_name", **NULLABLE)
    requirementsPath = text(source="requirements_path", **NULLABLE)
    requirements = text(help_text="The text of a requirements file.", **OPTIONAL)
    language = s.ChoiceField(["python", "typescript"], **NULLABLE)
    mapping = s.DictField(child=text(), help_text="The field that fills each keyword argument.", **OPTIONAL)
    parameters = s.DictField(**OPTIONAL)
    scorerType = s.ChoiceField(["example", "trace"], source="scorer_type", **NULLABLE)
    sdkVersion = s.IntegerField(source="sdk_version", min_value=1, **OPTIONAL)
    description = text(MAX_DESCRIPTION, **NULLABLE)


class TemplateConfig(Strict):
    ignored = ("id",)

    expression = s.JSONField(help_text="A check, or all, any or not over checks.", **OPTIONAL)


CONFIGS: dict[str, type[Strict]] = {
    JudgeType.PROMPT: PromptConfig,
    JudgeType.CUSTOM: CodeConfig,
    JudgeType.DETERMINISTIC: TemplateConfig,
}


class ConfigField(s.DictField):
    """Checked later, once the judge's type is known."""


class ConfigSchema(OpenApiSerializerFieldExtension):
    target_class = ConfigField

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        return {"anyOf": [auto_schema.resolve_serializer(config, direction).ref for config in CONFIGS.values()]}


@extend_schema_field(struct_schema(ActionGroup))
class ActionGroupField(s.DictField):
    """Checked by the service that stores it."""


class ActionConfig(s.Serializer):
    action_groups = s.ListField(child=ActionGroupField())


class VersionParts(Strict):
    outputs = NewOutput(many=True, max_length=MAX_LABELS, **OPTIONAL)  # type: ignore[call-arg]
    advancedSettings = Settings(**OPTIONAL)
    actionConfig = ActionConfig(help_text="Null clears the action groups.", **NULLABLE)
    note = text(MAX_DESCRIPTION, default="")


class InitialVersion(VersionParts):
    """Code may leave out `scoreType` and `outputs`, which are then read from it."""

    scoreType = s.ChoiceField(ScoreType.values, **OPTIONAL)


class NewJudge(Strict):
    name = s.CharField(max_length=MAX_NAME_LENGTH)
    judgeDescription = text(MAX_DESCRIPTION, **NULLABLE)
    judgeType = s.ChoiceField(JudgeType.values)
    initialVersion = InitialVersion(default=dict)
    config = ConfigField()


class CreateJudge(s.Serializer):
    judge = NewJudge()


class NewVersion(VersionParts):
    """A complete snapshot."""

    targetVersion = NumberField()
    promoteToProduction = s.BooleanField()
    judgeType = s.ChoiceField(JudgeType.values)
    scoreType = s.ChoiceField(ScoreType.values)
    config = ConfigField()
    advancedSettings = AllSettings()


class NewVersionFromSource(VersionParts):
    """A copy of `sourceVersion` in which only the fields that are set change."""

    sourceVersion = NumberField()
    targetVersion = NumberField()
    promoteToProduction = s.BooleanField()
    judgeType = s.ChoiceField(JudgeType.values, **OPTIONAL)
    scoreType = s.ChoiceField(ScoreType.values, **OPTIONAL)
    config = ConfigField(**OPTIONAL)


class Update(Strict):
    judgeDescription = text(MAX_DESCRIPTION, **NULLABLE)
    newVersion = NewVersion(**OPTIONAL)
    newVersionFromSource = NewVersionFromSource(**OPTIONAL)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and "newVersion" in data and "newVersionFromSource" in data:
            raise s.ValidationError({"newVersionFromSource": "Send newVersion or newVersionFromSource, not both."})
        return super().to_internal_value(data)


class UpdateJudge(s.Serializer):
    update = Update()  # type: ignore[assignment]


class ListQuery(s.Serializer):
    version = s.ChoiceField(["latest", "production"], default="latest")
    summary = s.BooleanField(default=False)


class ActionGroupsQuery(s.Serializer):
    version = s.ChoiceField(["latest", "production"], default="production")


class Lookup(s.Serializer):
    version = VersionChoice(default="latest")
    include_code_url = s.BooleanField(default=False)


class Rollback(s.Serializer):
    reason = text(MAX_DESCRIPTION, **NULLABLE)


class Promote(Rollback):
    version = NumberField()
    override = s.BooleanField(default=False, help_text="Promote although a gate objects. Needs a reason.")


class SaveActionGroups(ActionConfig):
    source_version = NumberField()
    target_version = NumberField()
    promote_to_production = s.BooleanField()
    clear_all_action_groups = s.BooleanField(default=False)

    def validate(self, attrs: dict) -> dict:
        if not attrs["action_groups"] and not attrs["clear_all_action_groups"]:
            raise s.ValidationError({"clear_all_action_groups": "Set this to true to save an empty list."})
        return attrs


class DescribeBehavior(s.Serializer):
    description = text(MAX_DESCRIPTION, **NULLABLE)


class Category(s.Serializer):
    value = s.CharField(source="name", max_length=MAX_NAME_LENGTH)
    description = text(MAX_DESCRIPTION, **NULLABLE)


class UploadMetadata(s.Serializer):
    scorer_name = s.CharField(max_length=MAX_NAME_LENGTH)
    entrypoint_path = s.CharField(source="entrypoint")
    class_name = text(200, **NULLABLE)
    requirements_path = text(**NULLABLE)
    scorer_type = s.ChoiceField(["example", "trace"], **NULLABLE)
    version = s.IntegerField(source="sdk_version", min_value=1, **OPTIONAL)
    response_type = s.ChoiceField(ScoreType.values)
    bump_major = s.BooleanField(default=False)
    categories = Category(many=True, max_length=MAX_LABELS, **NULLABLE)  # type: ignore[call-arg]


class Upload(s.Serializer):
    metadata = s.CharField(
        help_text="JSON: scorer_name, entrypoint_path, class_name, requirements_path, response_type, "
        "bump_major and categories."
    )
    bundle = s.FileField(help_text="A tar.gz archive.")
