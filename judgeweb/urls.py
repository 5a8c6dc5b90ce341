"""Pages are under /p/<project>/ and the API under /v1/. Each app keeps its own routes."""

from django.urls import URLResolver, include, path

from judgeweb.server.health import healthz

pages: list[URLResolver] = [
    path("", include("judges.urls")),
    path("", include("evaluations.overview.urls")),
    path("", include("evaluations.runs.urls")),
    path("", include("evaluations.review.urls")),
    path("", include("judges.providers.urls")),
    path("", include("evaluations.authoring.urls")),
    path("", include("evaluations.files.urls")),
    path("", include("evaluations.browse.urls")),
    path("", include("evaluations.alerts.urls")),
    path("", include("evaluations.live.urls")),
    path("", include("evaluations.datasets.urls")),
    path("", include("evaluations.experiments.urls")),
    path("", include("evaluations.preview.urls")),
    path("", include("evaluations.retention.urls")),
]

project_api: list[URLResolver] = [
    # Routes are tried in order, and applications wait for the guardrail.
    path("", include("evaluations.live.api")),
    path("", include("judges.api.urls")),
    path("", include("judges.providers.api")),
    path("", include("evaluations.authoring.api")),
    path("", include("evaluations.traces.api_urls")),
    path("", include("evaluations.runs.api")),
    path("", include("evaluations.datasets.api")),
    path("", include("evaluations.experiments.api.urls")),
    path("", include("evaluations.review.api")),
    path("", include("evaluations.retention.api")),
    path("", include("evaluations.browse.api")),
    path("", include("evaluations.prometheus.api")),
]

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("", include("judgeweb.accounts.urls")),
    path("", include("evaluations.traces.urls")),
    path("", include("evaluations.experiments.api.legacy")),
    path("v1/", include("judgeweb.openapi.urls")),
    path("v1/", include("judges.api.downloads")),
    path("v1/", include("evaluations.projects")),
    path("p/<slug:project>/", include(pages)),
    path("v1/projects/<str:project>/", include(project_api)),
]

handler404 = "judgeweb.api.not_found"
