from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.live import guardrail, health, services
from evaluations.scoring import selection
from evaluations.traces.models import Trace
from judges.api.fields import NumberField
from judges.api.views import JudgesAPI
from judges.services import releases
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI
from judgeweb.errors import Conflict
from judgeweb.work import workers_alive

MAX_CHECKED_JUDGES = 20


def _names(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class CheckedSpanSerializer(serializers.Serializer):
    attributes = serializers.DictField(help_text="Flat, in any dialect: at least `input.value` or `output.value`.")
    name = serializers.CharField(default="", allow_blank=True)


class CheckSerializer(serializers.Serializer):
    judges = _names(min_length=1, max_length=MAX_CHECKED_JUDGES)
    span = CheckedSpanSerializer()


class CheckResultSerializer(serializers.Serializer):
    judge = serializers.CharField()
    version = NumberField(allow_null=True)
    status = serializers.CharField(help_text="scored, skipped or failed.")
    label = serializers.CharField(allow_null=True)  # type: ignore[assignment]
    score = serializers.FloatField(allow_null=True)
    explanation = serializers.CharField()
    passed = serializers.BooleanField()


class CheckReplySerializer(serializers.Serializer):
    passed = serializers.BooleanField(help_text="Whether every judge scored the span and passed it.")
    results = CheckResultSerializer(many=True)


class Check(ProjectAPI):
    roles = {"POST": Role.INGEST}
    # Shared, because a new serializer copies all its fields, which takes longer than the judge does.
    reader = CheckSerializer()

    @extend_schema(summary="Judge a reply before it is sent", request=CheckSerializer, responses=CheckReplySerializer)
    def post(self, request: Request) -> Response:
        body = self.reader.run_validation(request.data)
        results = [
            {
                "judge": checked.judge,
                "version": checked.version and checked.version.number._asdict(),
                "status": checked.outcome.status,
                "label": checked.outcome.label or None,
                "score": checked.outcome.score,
                "explanation": checked.outcome.explanation,
                "passed": checked.passed,
            }
            for checked in guardrail.check(actor=self.actor, judge_names=body["judges"], **body["span"])
        ]
        return Response({"passed": all(result["passed"] for result in results), "results": results})


class EvaluateSerializer(serializers.Serializer):
    trace_ids = _names(min_length=1, max_length=100)
    judge_names = _names(default=None, allow_null=True, help_text="Default: every continuous judge.")


class EvaluateAllSerializer(serializers.Serializer):
    judge_names = _names(default=None, allow_null=True, help_text="Default: every continuous judge.")
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class AdmissionSerializer(serializers.Serializer):
    trace_id = serializers.CharField()
    admitted = _names()
    skipped = serializers.ListField(
        child=serializers.DictField(child=serializers.CharField(), help_text="judge, reason")
    )


class EvaluationsSerializer(serializers.Serializer):
    enqueued = serializers.IntegerField(help_text="How many traces at least one judge took.")
    traces = AdmissionSerializer(many=True)
    unknown_judge_names = _names()
    trace_count = serializers.IntegerField()
    unknown_trace_ids = _names(required=False)
    limit = serializers.IntegerField(required=False)


class EvaluatingAPI(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    def evaluate(self, traces: Sequence[Trace], names: list[str] | None, *, alerts: bool) -> dict[str, Any]:
        admissions = services.evaluate_traces(actor=self.actor, traces=traces, judge_names=names, alerts=alerts)
        return {
            "enqueued": sum(bool(admission.admitted) for admission in admissions),
            "trace_count": len(traces),
            "traces": admissions,
            "unknown_judge_names": sorted({*(names or ())} - {*self.project.judges.values_list("name", flat=True)}),
        }


class Evaluate(EvaluatingAPI):
    @extend_schema(summary="Judge stored traces", request=EvaluateSerializer, responses=EvaluationsSerializer)
    def post(self, request: Request) -> Response:
        body = self.parse(EvaluateSerializer)
        wanted = {trace_id.lower(): trace_id for trace_id in body["trace_ids"]}
        found = {trace.trace_id: trace for trace in selection.units(self.project, "trace").filter(trace_id__in=wanted)}
        reply = self.evaluate([found[key] for key in wanted if key in found], body["judge_names"], alerts=True)
        return Response(reply | {"unknown_trace_ids": [sent for key, sent in wanted.items() if key not in found]})


class EvaluateAll(EvaluatingAPI):
    @extend_schema(summary="Judge the newest traces", request=EvaluateAllSerializer, responses=EvaluationsSerializer)
    def post(self, request: Request) -> Response:
        body = self.parse(EvaluateAllSerializer)
        traces = selection.units(self.project, "trace").order_by(*selection.NEWEST_FIRST)[: body["limit"]]
        return Response(self.evaluate(list(traces), body["judge_names"], alerts=False) | {"limit": body["limit"]})


class LiveStateSerializer(serializers.Serializer):
    paused = serializers.BooleanField()
    shadow = NumberField(source="shadow.number", allow_null=True)


class Pause(JudgesAPI):
    roles = {"POST": Role.ADMIN}

    @extend_schema(summary="Pause or resume live scoring", request=None, responses=LiveStateSerializer)
    def post(self, request: Request, judge_id: UUID, paused: bool) -> Response:
        judge = self.judge(judge_id)
        releases.set_paused(actor=self.actor, judge=judge, paused=paused)
        return Response(LiveStateSerializer(judge).data)


class ShadowSerializer(serializers.Serializer):
    version = NumberField(allow_null=True, help_text="Null stops the shadow.")


class Shadow(JudgesAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Run a version beside production", request=ShadowSerializer, responses=LiveStateSerializer)
    def post(self, request: Request, judge_id: UUID) -> Response:
        judge = self.judge(judge_id)
        number = self.parse(ShadowSerializer)["version"]
        releases.set_shadow(actor=self.actor, judge=judge, version=number and judge.version(number))
        return Response(LiveStateSerializer(judge).data)


class HealthSerializer(serializers.Serializer):
    seen = serializers.IntegerField(help_text="This and the next six count the last 24 hours.")
    matched = serializers.IntegerField()
    sampled = serializers.IntegerField()
    scored = serializers.IntegerField()
    skipped = serializers.IntegerField()
    failed = serializers.IntegerField()
    missed = serializers.IntegerField(help_text="Spans that arrived while it was paused.")
    waiting = serializers.IntegerField()
    queued = serializers.IntegerField()
    lag_seconds = serializers.FloatField()
    halted = serializers.CharField(help_text="Why it cannot go on, or empty.")
    paused = serializers.BooleanField()
    workers = serializers.IntegerField(help_text="How many are alive.")


class JudgeHealth(JudgesAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="Get the health of a judge's live scoring", responses=HealthSerializer)
    def get(self, request: Request, judge_id: UUID) -> Response:
        judge = self.judge(judge_id)
        if judge.production is None:
            raise Conflict(f"“{judge}” has no production version.")
        found = health.of(judge.production)
        more = {"lag_seconds": found.lag.total_seconds(), "paused": judge.paused, "workers": workers_alive()}
        return Response(HealthSerializer(asdict(found) | more).data)


urlpatterns = [
    path("check", Check.as_view()),
    path("traces/evaluate", Evaluate.as_view()),
    path("traces/evaluate-all", EvaluateAll.as_view()),
    path("judges/<uuid:judge_id>/pause", Pause.as_view(), {"paused": True}),
    path("judges/<uuid:judge_id>/resume", Pause.as_view(), {"paused": False}),
    path("judges/<uuid:judge_id>/shadow", Shadow.as_view()),
    path("judges/<uuid:judge_id>/health", JudgeHealth.as_view()),
]
