from datetime import datetime
from typing import Any

import msgspec
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.browse.portions import Stored, portion
from evaluations.browse.search import Position, count_matches, search
from evaluations.scoring import selection, shown, units
from evaluations.traces.models import Span
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI

SEARCH_SECONDS = 20


class SelectionSerializer(serializers.Serializer):
    filter = serializers.CharField(default="", allow_blank=True, trim_whitespace=False)
    start = serializers.DateTimeField(required=False, help_text="Only spans that started at or after this.")
    end = serializers.DateTimeField(required=False, help_text="Only spans that started before this.")

    def validate(self, attrs: dict) -> dict:
        # A misspelt `filter` would otherwise give every span.
        if unknown := self.initial_data.keys() - self.fields.keys():
            raise serializers.ValidationError({min(unknown): f"Unknown parameter. Use {', '.join(self.fields)}."})
        return attrs


class PageQuerySerializer(SelectionSerializer):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)
    cursor = serializers.CharField(default="", allow_blank=True, help_text="The page before's `next_cursor`.")


class SpanSerializer(serializers.ModelSerializer):
    attributes = serializers.DictField(help_text="Flat and as sent, with the `eval.*` results.")

    class Meta:
        model = Span
        fields = [*units.SPAN_KEYS, "attributes"]


class SpanPageSerializer(serializers.Serializer):
    spans = SpanSerializer(many=True)
    next_cursor = serializers.CharField(
        allow_null=True, help_text="Null on the last page. A slow search, or 16 MB of spans, can end a page early."
    )


class SpanCountSerializer(serializers.Serializer):
    count = serializers.IntegerField()


class TraceSerializer(serializers.Serializer):
    trace_id = serializers.CharField()
    session_id = serializers.CharField(allow_null=True)
    start_time = serializers.DateTimeField()
    end_time = serializers.DateTimeField()
    tags = serializers.ListField(child=serializers.CharField())
    attributes = serializers.DictField(help_text="The `trace_eval.*` and `session_eval.*` results.")
    spans = SpanSerializer(many=True)


class Spans(ProjectAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="List spans, newest first", parameters=[PageQuerySerializer], responses=SpanPageSerializer)
    def get(self, request: Request) -> Response:
        query = self.parse(PageQuerySerializer, request.query_params)
        page = search(self.project, Span.scope, seconds=SEARCH_SECONDS, **query)
        spans, taken = portion(page.ids, shown.lineage(self.project))
        last = page.next
        if taken < len(page.ids):
            last = Position(datetime.fromisoformat(spans[-1].fields["start_time"]), spans[-1].pk)
        return Response({"spans": [*map(_as_given, spans)], "next_cursor": str(last) if last else None})


def _as_given(span: Stored) -> dict[str, Any]:
    given = {key: span.fields[key] for key in units.SPAN_KEYS}
    return units.with_attributes(given, msgspec.json.decode(span.attributes) | span.results)


class SpanCount(ProjectAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="Count spans", parameters=[SelectionSerializer], responses=SpanCountSerializer)
    def get(self, request: Request) -> Response:
        query = self.parse(SelectionSerializer, request.query_params)
        return Response({"count": count_matches(self.project, Span.scope, seconds=SEARCH_SECONDS, **query)})


class OneTrace(ProjectAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="Get a trace with its spans, oldest first", responses=TraceSerializer)
    def get(self, request: Request, trace_id: str) -> Response:
        traces = selection.units(self.project, "trace").select_related("in_session")
        trace = get_object_or_404(traces, trace_id=trace_id.lower())
        ids = list(trace.spans.order_by("start_time", "-latency_ms", "pk").values_list("pk", flat=True))
        spans = units.spans(self.project, ids)
        results = shown.results(shown.lineage(self.project), [pk for pk in (trace.pk, trace.in_session_id) if pk])
        return Response(
            {
                "trace_id": trace.trace_id,
                "session_id": trace.in_session and trace.in_session.session_id,
                "start_time": trace.start_time.isoformat(timespec="microseconds"),
                "end_time": trace.end_time.isoformat(timespec="microseconds"),
                "tags": trace.tags,
                "attributes": shown.as_attributes(pair for unit in results.values() for pair in unit.items()),
                "spans": [spans[pk] for pk in ids if pk in spans],
            }
        )


urlpatterns = [
    path("spans", Spans.as_view()),
    path("spans/count", SpanCount.as_view()),
]
