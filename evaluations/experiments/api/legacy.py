"""The unversioned routes of the SDKs that have `JudgevalScorer`. Their bodies repeat the API key, which is not kept."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.datasets.api import ExampleField
from evaluations.datasets.rows import Row
from evaluations.experiments import services
from evaluations.experiments.api.fields import MAX_NAME_LENGTH, Link, optional_text
from evaluations.experiments.api.runs import link
from evaluations.experiments.models import LocalScore
from evaluations.projects import require_own
from evaluations.scoring.models import Status
from judges.models import ScoreType
from judgeweb.accounts.models import Role
from judgeweb.api import ANY_KEY, ProjectAPI
from judgeweb.errors import Conflict

_BOOKKEEPING = ("example_index", "timestamp", "sequence_order")
_DETAILS = {
    "threshold": "threshold",
    "strict_mode": "strict_mode",
    "evaluation_model": "model",
    "evaluation_cost": "cost",
    "verbose_logs": "verbose_logs",
    "additional_metadata": "additional_metadata",
}


class LegacyRunName(s.Serializer):
    project_name = s.CharField(max_length=MAX_NAME_LENGTH)
    eval_name = s.CharField(max_length=MAX_NAME_LENGTH)


class LegacyRun(LegacyRunName):
    append = s.BooleanField(allow_null=True, default=False)


class LegacyVerdict(s.Serializer):
    name = s.CharField(max_length=MAX_NAME_LENGTH)
    success = s.BooleanField(allow_null=True, default=None)
    score = s.JSONField(allow_null=True, default=None)
    reason = s.JSONField(allow_null=True, default=None)
    error = optional_text()

    def get_fields(self) -> dict[str, s.Field]:
        return super().get_fields() | {name: s.JSONField(allow_null=True, default=None) for name in _DETAILS}


class LegacyResult(s.Serializer):
    data_object = ExampleField(allow_null=True, default=None)
    scorers_data = LegacyVerdict(many=True, allow_null=True, default=None)


class LegacyResults(s.Serializer):
    run = LegacyRun()
    results = LegacyResult(many=True)

    def to_internal_value(self, data: Any) -> Any:
        # The TypeScript SDK names the run at the top.
        return super().to_internal_value({"run": data} | data if isinstance(data, dict) else data)


class Detail(s.Serializer):
    detail = s.CharField()


class ValidateKey(ProjectAPI):
    roles = {"POST": ANY_KEY}

    @extend_schema(summary="Check an API key", request=None, responses=Detail)
    def post(self, request: Request) -> Response:
        return Response({"detail": "The key is valid."})


class NameExists(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Check that a run's name is free", request=LegacyRunName, responses=Detail)
    def post(self, request: Request) -> Response:
        body = self.parse(LegacyRunName)
        require_own(self.project, body["project_name"])
        if services.legacy_runs(self.project, body["eval_name"]).exists():
            raise Conflict(f"A run named “{body['eval_name']}” already exists.")
        return Response({"detail": "The name is free."})


class CheckType(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Check that a run can be appended to", request=LegacyRunName, responses=Detail)
    def post(self, request: Request) -> Response:
        require_own(self.project, self.parse(LegacyRunName)["project_name"])
        return Response({"detail": "Every run here is of examples."})


class LogResults(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Record a run that the legacy SDK scored", request=LegacyResults, responses=Link)
    def post(self, request: Request) -> Response:
        """A run with this name is extended if `append` is true, and otherwise replaced."""
        body = self.parse(LegacyResults)
        require_own(self.project, body["run"]["project_name"])
        results = [(_row(each["data_object"]), [*map(_score, each["scorers_data"] or ())]) for each in body["results"]]
        name, append = body["run"]["eval_name"], bool(body["run"]["append"])
        return Response(link(services.record_legacy_run(actor=self.actor, name=name, results=results, append=append)))


def _row(row: Row | None) -> Row:
    data, key, _ = row or Row({})
    return Row({name: value for name, value in data.items() if value is not None and name not in _BOOKKEEPING}, key)


def _score(verdict: dict[str, Any]) -> LocalScore:
    """A score that is no number fails that one result, so that the rest of the run is kept."""
    metadata = {ours: verdict[theirs] for theirs, ours in _DETAILS.items() if verdict[theirs] is not None}
    score = LocalScore(name=verdict["name"], score_type=ScoreType.NUMERIC, metadata=metadata or None)
    try:
        number = s.FloatField(allow_null=True).run_validation(verdict["score"])
    except s.ValidationError:
        number = None
    if verdict["error"] or number is None:
        score.status, score.explanation = Status.FAILED, verdict["error"] or "The scorer gave no finite score."
    else:
        score.score, score.passed, score.explanation = number, verdict["success"], str(verdict["reason"] or "")
        score.label = {True: "pass", False: "fail", None: ""}[verdict["success"]]
    return score


urlpatterns = [
    path("validate_api_key/", ValidateKey.as_view()),
    path("auth/validate_api_key/", ValidateKey.as_view()),
    path("eval-run-name-exists/", NameExists.as_view()),
    path("check_experiment_type/", CheckType.as_view()),
    path("log_eval_results/", LogResults.as_view()),
]
