"""The OpenAPI document and its page. Neither holds anything of a project's, so neither needs a key."""

from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from judgeweb.openapi.outline import PROJECT_PREFIX, Outline


@cache
def document() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    return SchemaGenerator().get_schema(public=True)


@require_safe
def as_json(request: HttpRequest) -> HttpResponse:
    return JsonResponse(document())


@require_safe
def as_page(request: HttpRequest) -> HttpResponse:
    outline = Outline(document())
    context = {"sections": outline.sections(), "error_fields": outline.error_fields()}
    return render(request, "openapi/page.html", context | {"address": settings.PUBLIC_URL, "prefix": PROJECT_PREFIX})


app_name = "openapi"
urlpatterns = [path("openapi.json", as_json, name="document"), path("docs", as_page, name="page")]
