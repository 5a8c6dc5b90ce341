from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.runs import costs, services
from evaluations.runs.models import Run
from judges.api.fields import NumberField, Strict
from judges.models import Version
from judgeweb.accounts.models import Project, Role
from judgeweb.api import ProjectAPI
from judgeweb.errors import Conflict


class CapSerializer(Strict):
    cost_cap = serializers.FloatField(required=False, allow_null=True, help_text="US dollars to spend on models.")


class EstimateSerializer(serializers.Serializer):
    total = serializers.IntegerField()
    tokens = serializers.IntegerField(allow_null=True)
    cost = serializers.FloatField(allow_null=True, help_text="US dollars.")
    model = serializers.CharField()
    note = serializers.CharField()


class NewRunSerializer(CapSerializer):
    judge_id = serializers.UUIDField()
    version = NumberField(required=False, allow_null=True, help_text="Default: the production version.")
    filter = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)
    start = serializers.DateTimeField(required=False, allow_null=True)
    end = serializers.DateTimeField(required=False, allow_null=True)
    sampling_rate = serializers.FloatField(default=100, min_value=0, max_value=100)
    limit = serializers.IntegerField(required=False, allow_null=True, min_value=1, max_value=2**62)


class RunSerializer(serializers.ModelSerializer):
    judge_id = serializers.UUIDField(source="version.judge_id")
    version = NumberField(source="version.number")
    labels = serializers.DictField(child=serializers.IntegerField())

    class Meta:
        model = Run
        fields = [
            *("id", "judge_id", "version", "state", "error", "created_at"),
            *("total", "scored", "skipped", "failed", "reused", "labels"),
            *("tokens", "cost", "cost_cap"),
        ]


class Runs(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Start a historical run", request=NewRunSerializer, responses=RunSerializer)
    def post(self, request: Request) -> Response:
        body = self.parse(NewRunSerializer)
        version = _take_version(self.project, body)
        return Response(RunSerializer(services.start_run(actor=self.actor, version=version, **body)).data)


class RunEstimate(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Estimate a run's tokens and cost", request=NewRunSerializer, responses=EstimateSerializer)
    def post(self, request: Request) -> Response:
        body = self.parse(NewRunSerializer)
        version = _take_version(self.project, body)
        units = services.selected(Run(version=version, **body))
        total = units.count()
        return Response({"total": total, **costs.estimate(version, units, total)._asdict()})


class OneRun(ProjectAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="Get a run's progress", responses=RunSerializer)
    def get(self, request: Request, run_id: UUID) -> Response:
        return Response(RunSerializer(get_object_or_404(self.project.runs.select_related("version"), pk=run_id)).data)


class ChangeRun(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Cancel a run, or retry its failures", request=None, responses=RunSerializer)
    def post(self, request: Request, run_id: UUID, change: Callable[..., None]) -> Response:
        run = get_object_or_404(self.project.runs, pk=run_id)
        change(actor=self.actor, run=run)
        return Response(RunSerializer(run).data)


class ResumeRun(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Resume a run", request=CapSerializer, responses=RunSerializer)
    def post(self, request: Request, run_id: UUID) -> Response:
        run = get_object_or_404(self.project.runs, pk=run_id)
        services.resume_run(actor=self.actor, run=run, **self.parse(CapSerializer))
        return Response(RunSerializer(run).data)


def _take_version(project: Project, body: dict[str, Any]) -> Version:
    judge = get_object_or_404(project.judges, pk=body.pop("judge_id"))
    version = judge.version(number) if (number := body.pop("version", None)) else judge.production
    if version is None:
        raise Conflict(f"“{judge}” has no production version, so name the one to run.", field="version")
    return version


urlpatterns = [
    path("runs/estimate", RunEstimate.as_view()),
    path("runs", Runs.as_view()),
    path("runs/<uuid:run_id>", OneRun.as_view()),
    path("runs/<uuid:run_id>/cancel", ChangeRun.as_view(), {"change": services.cancel_run}),
    path("runs/<uuid:run_id>/resume", ResumeRun.as_view()),
    path("runs/<uuid:run_id>/retry", ChangeRun.as_view(), {"change": services.retry_failures}),
]
