"""The SDK's dataset routes."""

from typing import Any
from uuid import uuid4

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from evaluations.datasets import services
from evaluations.datasets.models import Dataset
from evaluations.datasets.rows import Row
from judgeweb.accounts.models import Role
from judgeweb.accounts.services.projects import ORGANIZATION_ID
from judgeweb.api import ProjectAPI

MAX_KEY_LENGTH = 200


@extend_schema_field({"type": "object", "additionalProperties": {}})
class ExampleField(s.Field):
    """An example as the SDKs send it: its id and its columns, side by side."""

    def to_internal_value(self, data: Any) -> Row:
        if not isinstance(data, dict):
            raise s.ValidationError("An example is an object of columns.")
        key = str(data.get("example_id") or uuid4())
        if len(key) > MAX_KEY_LENGTH:
            raise s.ValidationError({"example_id": f"An id has at most {MAX_KEY_LENGTH} characters."})
        left_out = {"example_id", "created_at", *(["name"] if data.get("name") is None else [])}
        return Row({name: value for name, value in data.items() if name not in left_out}, key)


class NewExamples(s.Serializer):
    examples = s.ListField(child=ExampleField())


class NewDataset(s.Serializer):
    name = s.CharField(max_length=services.MAX_NAME_LENGTH)
    schema = s.DictField(allow_null=True, default=None, help_text="A JSON schema. One column may have the type trace.")
    examples = s.ListField(child=ExampleField(), default=list)
    overwrite = s.BooleanField(default=False)


class DatasetItem(s.Serializer):
    dataset_id = s.UUIDField(source="pk")
    organization_id = s.CharField(default=ORGANIZATION_ID)
    project_id = s.CharField(source="project.slug")
    name = s.CharField()
    dataset_kind = s.CharField(default="example")
    creator_id = s.CharField(source="created_by")
    schema = s.JSONField(allow_null=True)
    current_version = s.IntegerField(source="version")
    entries = s.IntegerField(source="size")
    created_at = s.DateTimeField()
    updated_at = s.DateTimeField()


class StoredExample(s.Serializer):
    example_id = s.CharField()
    data = s.DictField()  # type: ignore[assignment]
    created_at = s.DateTimeField()


class WholeDataset(DatasetItem):
    examples = StoredExample(many=True)


class CreatedDataset(s.Serializer):
    detail = s.CharField()
    dataset_id = s.UUIDField()
    dataset = DatasetItem()


class AddedExamples(s.Serializer):
    example_ids = s.ListField(child=s.CharField())
    version_added = s.IntegerField()


class DatasetVersion(s.Serializer):
    version_id = s.UUIDField(source="pk")
    dataset_id = s.UUIDField()
    organization_id = s.CharField(default=ORGANIZATION_ID)
    project_id = s.CharField(source="dataset.project.slug")
    version_number = s.IntegerField(source="version")
    item_count = s.IntegerField(source="size")
    user_id = s.CharField(source="author")
    created_at = s.DateTimeField()


class DatasetVersions(s.Serializer):
    versions = DatasetVersion(many=True)


class DeletedDataset(s.Serializer):
    status = s.CharField()
    message = s.CharField()


class DatasetsAPI(ProjectAPI):
    def dataset(self, id_or_name: str) -> Dataset:
        return services.find_dataset(self.project, id_or_name)


class Datasets(DatasetsAPI):
    roles = {"GET": Role.VIEWER, "POST": Role.DEVELOPER}

    @extend_schema(summary="List datasets", responses=DatasetItem(many=True))
    def get(self, request: Request) -> Response:
        return Response(DatasetItem(self.project.datasets.all(), many=True).data)

    @extend_schema(summary="Create a dataset", request=NewDataset, responses=CreatedDataset)
    def post(self, request: Request) -> Response:
        body = self.parse(NewDataset)
        dataset = services.create_dataset(actor=self.actor, rows=body.pop("examples"), **body)
        return Response({"detail": "Created.", "dataset_id": dataset.pk, "dataset": DatasetItem(dataset).data})


class OneDataset(DatasetsAPI):
    roles = {"GET": Role.VIEWER, "DELETE": Role.DEVELOPER}

    @extend_schema(summary="Get a dataset with its examples", responses=WholeDataset)
    def get(self, request: Request, id_or_name: str) -> Response:
        dataset = self.dataset(id_or_name)
        examples = [
            {"example_id": key, "data": data, "created_at": time, "managed_metadata": {}, "user_id": None}
            for key, data, time in dataset.examples.order_by("pk").values_list("key", "data", "changed_at")
        ]
        return Response(DatasetItem(dataset).data | {"examples": examples})

    @extend_schema(summary="Delete a dataset", responses={200: DeletedDataset})
    def delete(self, request: Request, id_or_name: str) -> Response:
        services.delete_dataset(actor=self.actor, dataset=self.dataset(id_or_name))
        return Response({"status": "success", "message": "Deleted."})


class Examples(DatasetsAPI):
    roles = {"POST": Role.DEVELOPER}

    @extend_schema(summary="Add examples to a dataset", request=NewExamples, responses=AddedExamples)
    def post(self, request: Request, id_or_name: str) -> Response:
        dataset, rows = self.dataset(id_or_name), self.parse(NewExamples)["examples"]
        added = services.add_rows(actor=self.actor, dataset=dataset, rows=rows)
        return Response({"example_ids": added.ids, "version_added": added.version})


class Versions(DatasetsAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="List a dataset's versions", responses=DatasetVersions)
    def get(self, request: Request, id_or_name: str) -> Response:
        """Newest first."""
        return Response(DatasetVersions({"versions": self.dataset(id_or_name).changes.order_by("-version")}).data)


# A name may hold a slash, which reaches us decoded.
urlpatterns = [
    path("datasets", Datasets.as_view()),
    path("datasets/<path:id_or_name>/examples", Examples.as_view()),
    path("datasets/<path:id_or_name>/versions", Versions.as_view()),
    path("datasets/<path:id_or_name>", OneDataset.as_view()),
]
