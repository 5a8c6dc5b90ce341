from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.review import services
from evaluations.review.agreement import Agreement, Gain
from evaluations.review.comparison import Comparison
from evaluations.review.models import Gates
from evaluations.traces.models import Session, Span, Trace
from judges.api.fields import Strict
from judges.api.views import JudgesAPI
from judges.models import Judge, Number, Version
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Invalid

MAX_REVIEWS = 1000


class ReviewSerializer(Strict):
    trace_id = serializers.CharField(required=False, allow_null=True)
    span_id = serializers.CharField(required=False, allow_null=True, help_text="Default: the trace's root.")
    session_id = serializers.CharField(required=False, allow_null=True)
    label = serializers.JSONField(help_text="A label, or a number for a numeric judge.")  # type: ignore[assignment]
    note = serializers.CharField(default="", allow_blank=True, max_length=10_000)
    reviewer = serializers.CharField(default="", allow_blank=True, max_length=200, help_text="Default: the key.")


class ReviewsSerializer(serializers.Serializer):
    reviews = serializers.ListField(child=ReviewSerializer(), max_length=MAX_REVIEWS)


class GatesSerializer(Strict, serializers.ModelSerializer):
    class Meta:
        model = Gates
        fields = ["min_agreement", "no_regressions", "max_error_rate", "max_changed"]


class VersionsAPI(JudgesAPI):
    def named_version(self, judge: Judge, parameter: str, default: Version | None) -> Version:
        number = self.request.query_params.get(parameter)
        return judge.version(Number.parse(number)) if number else default or judge.latest()


class Compare(VersionsAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(
        summary="Compare two versions on the units that both have scored",
        parameters=[
            OpenApiParameter("from", description="Such as 0.0. Default: production."),
            OpenApiParameter("to", description="Default: the latest version."),
        ],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, judge_id: UUID) -> Response:
        judge = self.judge(judge_id)
        before, after = self.named_version(judge, "from", judge.production), self.named_version(judge, "to", None)
        return Response({"from": str(before), "to": str(after)} | Comparison(before, after).as_json())


class VersionAgreement(VersionsAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(
        summary="How well a version agrees with people's labels",
        parameters=[OpenApiParameter("version", description="Such as 0.1. Default: production.")],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, judge_id: UUID) -> Response:
        judge = self.judge(judge_id)
        version = self.named_version(judge, "version", judge.production)
        agreement, gain = Agreement(version), None
        if judge.production and not version.is_production:
            gain = Gain.between(Agreement(judge.production), agreement).as_json()
        return Response({"version": str(version)} | agreement.as_json() | {"gain_over_production": gain})


class Reviews(JudgesAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(
        summary="Add people's labels: all of them, or none",
        request=ReviewsSerializer,
        responses=inline_serializer("Stored", {"stored": serializers.IntegerField()}),
    )
    def post(self, request: Request, judge_id: UUID) -> Response:
        judge, reviews = self.judge(judge_id), self.parse(ReviewsSerializer)["reviews"]
        scope = judge.current().scope
        opinions = [
            services.Opinion(scope, unit_id, review["label"], review["note"], review["reviewer"])
            for review, unit_id in zip(reviews, _unit_ids(self.project, scope, reviews), strict=True)
        ]
        return Response({"stored": services.add_reviews(actor=self.actor, judge=judge, opinions=opinions)})


class JudgeGates(JudgesAPI):
    roles = {"GET": Role.VIEWER, "PUT": Role.ADMIN}

    @extend_schema(summary="Get a judge's gates", responses=GatesSerializer)
    def get(self, request: Request, judge_id: UUID) -> Response:
        return Response(GatesSerializer(Gates.objects.filter(judge=self.judge(judge_id)).first() or Gates()).data)

    @extend_schema(summary="Set a judge's gates, in percent", request=GatesSerializer, responses=GatesSerializer)
    def put(self, request: Request, judge_id: UUID) -> Response:
        rules = GatesSerializer(Gates()).data | self.parse(GatesSerializer)
        return Response(GatesSerializer(services.set_gates(actor=self.actor, judge=self.judge(judge_id), **rules)).data)


def _unit_ids(project: Project, scope: str, reviews: list[dict[str, Any]]) -> list[int]:
    """The unit of the judge's scope that each review names or lies in."""
    named = [((review.get("trace_id") or "").lower(), (review.get("span_id") or "").lower()) for review in reviews]
    traces = Trace.objects.filter(project=project, trace_id__in={trace for trace, _ in named}, span_count__gt=0)
    found: dict[Any, int | None] = {}
    if scope == Span.scope:
        spans = Span.objects.filter(in_trace__in=traces).values_list("trace_id", "span_id", "parent_id", "pk")
        for trace, span, parent, pk in spans:
            found |= {(trace, span): pk} | ({} if parent else {(trace, ""): pk})
    else:
        by_trace = dict(traces.values_list("trace_id", "pk" if scope == Trace.scope else "in_session"))
        found = {key: by_trace.get(key[0]) for key in named}
    if scope == Session.scope:
        sessions = Session.objects.filter(project=project, session_id__in={r.get("session_id") for r in reviews})
        found |= dict(sessions.values_list("session_id", "pk"))
    ids = [found.get(review.get("session_id")) or found.get(key) for review, key in zip(reviews, named, strict=True)]
    if None in ids:
        raise Invalid(f"This project has no such {scope}.", field=f"reviews.{ids.index(None)}")
    return [pk for pk in ids if pk]


urlpatterns = [
    path("judges/<uuid:judge_id>/compare", Compare.as_view()),
    path("judges/<uuid:judge_id>/agreement", VersionAgreement.as_view()),
    path("judges/<uuid:judge_id>/reviews", Reviews.as_view()),
    path("judges/<uuid:judge_id>/gates", JudgeGates.as_view()),
]
