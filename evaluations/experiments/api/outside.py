"""Scores that another system gave to a trace or session."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.experiments import services
from evaluations.experiments.api.fields import MAX_NAME_LENGTH, ValueField, optional_text
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI


class Target(s.Serializer):
    type = s.ChoiceField(["trace", "session"])
    trace_id = s.RegexField("^[0-9a-fA-F]{32}$", required=False, error_messages={"invalid": "Send 32 hex digits."})
    session_id = s.CharField(max_length=500, trim_whitespace=False, required=False)

    def validate(self, attrs: dict) -> dict:
        scope = attrs["type"]
        if (target := attrs.get(f"{scope}_id")) is None:
            raise s.ValidationError({f"{scope}_id": "This field is required."})
        return {"scope": scope, "target": target.lower() if scope == "trace" else target}


class NewOutsideScore(s.Serializer):
    judge_id = s.UUIDField(allow_null=True, default=None)
    judge_name = s.CharField(max_length=MAX_NAME_LENGTH, allow_null=True, default=None, help_text="Any name.")
    target = Target()
    value = ValueField()
    reason = optional_text()
    idempotency_key = s.CharField(max_length=500, allow_null=True, default=None)
    result_id = s.CharField(max_length=500, allow_null=True, default=None, help_text="Serves as an idempotency key.")

    def validate(self, attrs: dict) -> dict:
        if not attrs["judge_id"] and not attrs["judge_name"]:
            raise s.ValidationError({"judge_name": "Give a judge_id or a judge_name."})
        return attrs


class RecordedScore(s.Serializer):
    id = s.UUIDField()


class JudgeResults(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Record an outside score", request=NewOutsideScore, responses=RecordedScore)
    def post(self, request: Request) -> Response:
        """It is shown on its trace or session, and stays out of evaluators' rates."""
        body = self.parse(NewOutsideScore)
        judges, pk = self.project.judges, body["judge_id"]
        judge = get_object_or_404(judges, pk=pk) if pk else judges.filter(name=body["judge_name"]).first()
        score = services.record_outside_score(
            actor=self.actor,
            name=judge.name if judge else body["judge_name"],
            judge=judge,
            value=body["value"],
            reason=body["reason"] or "",
            key=body["idempotency_key"] or body["result_id"],
            **body["target"],
        )
        return Response({"id": score.pk})
