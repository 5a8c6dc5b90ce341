"""Pages are under /p/<project>/ and the API under /v1/. Each app keeps its own routes."""

from django.urls import URLResolver, include, path

pages: list[URLResolver] = []

project_api: list[URLResolver] = []

urlpatterns = [
    path("p/<slug:project>/", include(pages)),
    path("v1/projects/<str:project>/", include(project_api)),
]
