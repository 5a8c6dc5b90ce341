from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.browse import api as browse
from evaluations.retention import services
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI


class RetentionSerializer(serializers.Serializer):
    days = serializers.IntegerField(allow_null=True, help_text="Null keeps everything.")


class DeletedTraceSerializer(serializers.Serializer):
    deleted_count = serializers.IntegerField()


class Retention(ProjectAPI):
    roles = {"GET": Role.VIEWER, "PUT": Role.ADMIN}

    @extend_schema(summary="Read how long traces are kept", responses=RetentionSerializer)
    def get(self, request: Request) -> Response:
        return Response({"days": self.project.retention_days})

    @extend_schema(summary="Set how long traces are kept", request=RetentionSerializer, responses=RetentionSerializer)
    def put(self, request: Request) -> Response:
        services.set_retention(actor=self.actor, days=self.parse(RetentionSerializer)["days"])
        return self.get(request)


class OneTrace(browse.OneTrace):
    roles = {**browse.OneTrace.roles, "DELETE": Role.ADMIN}

    @extend_schema(summary="Delete a trace with its spans, results and labels", responses=DeletedTraceSerializer)
    def delete(self, request: Request, trace_id: str) -> Response:
        services.delete_trace(actor=self.actor, trace_id=trace_id)
        return Response({"deleted_count": 1})


urlpatterns = [path("retention", Retention.as_view()), path("traces/<str:trace_id>", OneTrace.as_view())]
