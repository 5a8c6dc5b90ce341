"""The routes by which a client finds its project. A key only ever finds its own."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.traces.models import Trace
from judges.models import Label
from judgeweb.accounts.models import Project, Role
from judgeweb.accounts.services.projects import ORGANIZATION_ID
from judgeweb.api import ANY_KEY, ProjectAPI
from judgeweb.errors import Forbidden


def require_own(project: Project, name: str) -> None:
    if name.strip().casefold() not in (project.name.casefold(), project.slug):
        raise Forbidden(
            f"This key belongs to the project “{project.name}”, and cannot open or create “{name}”. "
            "Use that name, or a key of the other project."
        )


class ProjectName(s.Serializer):
    project_name = s.CharField(max_length=200)


class ProjectItem(s.Serializer):
    organization_id = s.CharField(default=ORGANIZATION_ID)
    project_id = s.CharField(source="slug")
    project_name = s.CharField(source="name")
    created_at = s.DateTimeField()


class ResolvedProject(s.Serializer):
    project_id = s.CharField(source="slug")
    project = ProjectItem(source="*")


class ProjectSummary(ProjectItem):
    updated_at = s.DateTimeField()
    total_traces = s.IntegerField()
    total_judges = s.IntegerField()
    total_behaviors = s.IntegerField()
    total_experiment_runs = s.IntegerField()


class ProjectSummaries(s.Serializer):
    projects = ProjectSummary(many=True)


class Resolve(ProjectAPI):
    roles = {"POST": ANY_KEY}

    @extend_schema(summary="Find the key's project by name", request=ProjectName, responses=ResolvedProject)
    def post(self, request: Request) -> Response:
        """Any other name is refused with 403: projects are created in the browser or with `judgeweb token`."""
        require_own(self.project, self.parse(ProjectName)["project_name"])
        return Response(ResolvedProject(self.project).data)


class Summaries(ProjectAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="Summarise the key's project", responses=ProjectSummaries)
    def get(self, request: Request) -> Response:
        project = self.project
        last_change = project.audit.order_by("pk").values_list("created_at", flat=True).last()
        summary = ProjectItem(project).data | {
            "updated_at": last_change or project.created_at,
            "total_traces": Trace.objects.filter(project=project, span_count__gt=0).count(),
            "total_judges": project.judges.count(),
            "total_behaviors": Label.objects.filter(judge__project=project).count(),
            "total_experiment_runs": project.runs.filter(scope="example").count(),
            # Judgment's clients require these. Judgeweb has no such things.
            "total_issues": 0,
            "negative_binary_count": None,
            "is_favorited": False,
        }
        return Response({"projects": [summary]})


urlpatterns = [
    path("projects", Resolve.as_view()),
    path("projects/resolve/", Resolve.as_view()),
    path("projects/summaries", Summaries.as_view()),
]
