"""The SDK's evaluation routes: it submits a run, scored here or by itself, and then polls."""

from typing import Any

from django.conf import settings
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.datasets.api import MAX_KEY_LENGTH, ExampleField
from evaluations.experiments import services
from evaluations.experiments.api.fields import MAX_NAME_LENGTH, Link, ValueField, optional_text
from evaluations.experiments.columns import Column, columns
from evaluations.experiments.models import Experiment, LocalScore
from evaluations.scoring.models import Status
from judges.models import ScoreType
from judges.services.stacking import current_versions
from judgeweb.accounts.models import Role
from judgeweb.accounts.services.projects import ORGANIZATION_ID
from judgeweb.api import ProjectAPI
from judgeweb.errors import Invalid


class RunName(s.Serializer):
    id = s.RegexField(r"^[^/]+$", max_length=MAX_KEY_LENGTH, help_text="Made up by the client, to poll with.")
    eval_name = s.CharField(max_length=MAX_NAME_LENGTH)


class JudgeName(s.Serializer):
    name = s.CharField()


class HostedRun(RunName):
    examples = s.ListField(child=ExampleField())
    judgment_scorers = JudgeName(many=True, allow_empty=False, max_length=services.MAX_JUDGES)  # type: ignore[call-arg]


class LocalVerdict(s.Serializer):
    scorer_name = s.CharField(max_length=MAX_NAME_LENGTH)
    value = ValueField(allow_null=True, default=None)
    reason = optional_text()
    error = optional_text()
    citations = s.JSONField(allow_null=True, default=None)


class LocalResult(s.Serializer):
    data_object = ExampleField()
    scorers_data = LocalVerdict(many=True)


class LocalRun(s.Serializer):
    run = RunName()
    results = LocalResult(many=True)


class Queued(Link):
    success = s.BooleanField()
    status = s.CharField()
    message = s.CharField()


class ExampleScore(s.Serializer):
    judge_id = s.UUIDField(allow_null=True)
    judge_name = s.CharField()
    score_type = s.CharField()
    bool_value = s.BooleanField(allow_null=True)
    num_value = s.FloatField(allow_null=True)
    str_value = s.CharField(allow_null=True, help_text="The label.")
    success = s.BooleanField(allow_null=True)
    reason = s.CharField(allow_null=True)
    error = s.CharField(allow_null=True, help_text="Why it failed or was skipped. There is then no value.")
    additional_metadata = s.DictField(allow_null=True)


class ExampleResults(s.Serializer):
    example_id = s.CharField()
    data = s.DictField()  # type: ignore[assignment]
    scorers = ExampleScore(many=True)


class ExperimentResults(Link):
    results = ExampleResults(many=True)


def link(experiment: Experiment) -> dict[str, str]:
    return {"ui_results_url": settings.PUBLIC_URL + experiment.get_absolute_url()}


class QueueExamples(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Run judges on examples", request=HostedRun, responses=Queued)
    def post(self, request: Request) -> Response:
        """Each judge runs its production version, or its latest if it has none in production."""
        body, current = self.parse(HostedRun), current_versions(self.project)
        names = dict.fromkeys(scorer["name"] for scorer in body["judgment_scorers"])
        if unknown := [name for name in names if name not in current]:
            raise Invalid(f"This project has no evaluator “{unknown[0]}”.", field="judgment_scorers")
        versions = [current[name] for name in names]
        experiment = services.run_on_rows(
            actor=self.actor, key=body["id"], name=body["eval_name"], rows=body["examples"], versions=versions
        )
        return Response({"success": True, "status": "queued", "message": "Queued."} | link(experiment))


class RecordResults(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Record a run that the client scored", request=LocalRun, responses=Link)
    def post(self, request: Request) -> Response:
        body = self.parse(LocalRun)
        results = [(result["data_object"], [*map(_local_score, result["scorers_data"])]) for result in body["results"]]
        key, name = body["run"]["id"], body["run"]["eval_name"]
        return Response(link(services.record_local_run(actor=self.actor, key=key, name=name, results=results)))


class Poll(ProjectAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="Get an example run's results", responses=ExperimentResults)
    def get(self, request: Request, run_id: str) -> Response:
        """In the order of submission. An example is listed once all of its judges are done."""
        experiment = get_object_or_404(self.project.experiments, key=run_id)
        examples = list(experiment.examples.order_by("pk").values_list("pk", "key", "data", "changed_at"))
        ids = [example[0] for example in examples]
        found = [(column, column.of(ids)) for column in columns(experiment)]
        results = [
            {
                "organization_id": ORGANIZATION_ID,
                "experiment_run_id": experiment.key,
                "example_id": key,
                "name": data.get("name"),
                "data": data,
                "created_at": time,
                "scorers": [
                    _score(column, cells[pk], f"{pk}-{at}") for at, (column, cells) in enumerate(found) if pk in cells
                ],
            }
            for pk, key, data, time in examples
            if all(pk in cells for column, cells in found if column.is_active)
        ]
        return Response({"results": results, "has_more": False, "next_cursor": None} | link(experiment))


def _local_score(verdict: dict[str, Any]) -> LocalScore:
    name, value = verdict["scorer_name"], verdict["value"]
    # A scorer that raised arrives with the value 0, which is no score, and with an error that may be empty.
    if verdict["error"] is not None or value is None:
        error = verdict["error"] or "The scorer gave no value."
        return LocalScore(name=name, score_type=ScoreType.NUMERIC, status=Status.FAILED, explanation=error)
    metadata = {"citations": verdict["citations"]} if verdict["citations"] else None
    return LocalScore(name=name, explanation=verdict["reason"] or "", metadata=metadata, **services.verdict_of(value))


def _score(column: Column, result: Any, key: str) -> dict[str, Any]:
    version = column.run.version if column.run else None
    score_type = version.judge.score_type if version else result.score_type
    scored, metadata = result.status == Status.SCORED, result.metadata or {}
    yes = version.outputs[0]["name"] if version and score_type == ScoreType.BINARY else "true"
    skipped = "Skipped: " if result.status == Status.SKIPPED else ""
    return {
        "scorer_data_id": key,
        "judge_id": version and version.judge_id,
        "judge_name": column.name,
        "name": column.name,
        "score_type": score_type,
        "bool_value": result.label == yes if scored and score_type == ScoreType.BINARY else None,
        "num_value": result.score,
        "str_value": result.label or None,
        "score": result.score,
        "success": result.passed,
        "reason": result.explanation if scored else None,
        "error": None if scored else skipped + result.explanation,
        "evaluation_model": metadata.get("model"),
        "threshold": version.threshold if version else metadata.get("threshold"),
        "additional_metadata": result.metadata,
        "minimum_score_range": version.config.get("min_score", 0) if version else 0,
        "maximum_score_range": version.config.get("max_score", 1) if version else 1,
        "created_at": result.created_at,
    }
