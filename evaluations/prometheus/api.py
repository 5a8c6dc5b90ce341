from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI


class Metrics(ProjectAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="Read the project’s Prometheus metrics", responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponse:
        from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

        from evaluations.prometheus.collector import ProjectCollector

        return HttpResponse(generate_latest(ProjectCollector(self.project)), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A scraper does not list JSON in its Accept header.
        return super().perform_content_negotiation(request, force=True)


urlpatterns = [path("metrics", Metrics.as_view())]
