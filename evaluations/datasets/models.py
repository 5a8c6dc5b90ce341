"""Datasets: named lists of examples to run judges on."""

from uuid import uuid4

from django.db import models
from django.db.models.functions import Now

from evaluations.traces.models import Unit
from judges.runtime import types
from judgeweb.accounts.models import Project


class Dataset(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="dataset_name_in_project")]


class Example(Unit):
    scope = "example"

    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="examples")
    data = models.JSONField()

    def as_unit(self) -> types.Unit:
        return {
            "input": self.data.get("input"),
            "output": self.data.get("actual_output", self.data.get("output")),
            "attributes": {},
            "example": self.data,
        }
