from collections import Counter

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.preview import trial
from evaluations.scoring import selection
from judges import scoring
from judges.api import drafting
from judges.api.requests import CreateJudge
from judges.runtime.types import Halt
from judges.services import drafts
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI
from judgeweb.errors import Conflict, Invalid

DEFAULT_LIMIT = {False: 100, True: 5}
MAX_LIMIT = {False: 1000, True: 100}
"""Both by whether the draft calls models."""

_IDS = {"span": ("trace_id", "span_id"), "trace": ("trace_id",), "session": ("session_id",)}


class TestJudgeSerializer(CreateJudge):
    limit = serializers.IntegerField(required=False, min_value=1, help_text="Default: 100, or 5 if it calls a model.")


class TriedSerializer(serializers.Serializer):
    trace_id = serializers.CharField(required=False)
    span_id = serializers.CharField(required=False)
    session_id = serializers.CharField(required=False)
    status = serializers.ChoiceField(["scored", "skipped", "failed"])
    label = serializers.CharField()  # type: ignore[assignment]
    score = serializers.FloatField(allow_null=True)
    passed = serializers.BooleanField(allow_null=True)
    explanation = serializers.CharField()
    logs = serializers.CharField(help_text="Printed output and traceback.")


class TestedJudgeSerializer(serializers.Serializer):
    scored = serializers.IntegerField()
    skipped = serializers.IntegerField()
    failed = serializers.IntegerField()
    labels = serializers.DictField(child=serializers.IntegerField())
    results = TriedSerializer(many=True)


class TestJudge(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Test a judge without saving", request=TestJudgeSerializer, responses=TestedJudgeSerializer)
    def post(self, request: Request) -> Response:
        """Takes the body that would create it, and scores the newest units that it applies to."""
        body = self.parse(TestJudgeSerializer)
        with drafting.wire_names("judge", "initialVersion"):
            draft = drafting.first_draft(self.project, body["judge"])
            drafts.check(draft)
        paid = scoring.calls_models(draft)
        if (limit := body.get("limit", DEFAULT_LIMIT[paid])) > MAX_LIMIT[paid]:
            raise Invalid(f"This test takes at most {MAX_LIMIT[paid]:,} units. For more, start a run.", field="limit")
        chosen = trial.latest(draft, limit)
        try:
            outcomes = {tried.unit_id: tried.outcome for tried in trial.try_on(draft, chosen) if tried.outcome}
        except Halt as halt:
            raise Conflict(str(halt)) from None
        found = selection.MODELS[draft.scope].objects.filter(id__any=list(chosen)).values("pk", *_IDS[draft.scope])
        ids = {row.pop("pk"): row for row in found}
        keys = ("status", "label", "score", "passed", "explanation", "logs")
        results = [ids.get(pk, {}) | {key: getattr(each, key) for key in keys} for pk, each in outcomes.items()]
        statuses = Counter(outcome.status for outcome in outcomes.values())
        labels = Counter(outcome.label for outcome in outcomes.values() if outcome.label)
        return Response({"scored": 0, "skipped": 0, "failed": 0, **statuses, "labels": labels, "results": results})


urlpatterns = [path("judges/test", TestJudge.as_view())]
