"""Datasets: named lists of examples to run judges on."""

from typing import Any
from uuid import uuid4

from django.db import models
from django.db.models.functions import Now
from django.urls import reverse

from evaluations.traces.models import Unit
from judges.runtime import types
from judges.runtime.fields import as_text
from judgeweb.accounts.models import Project

COLUMN_NAMES = {
    "input": ("input", "input_value", "question", "query"),
    "output": ("actual_output", "output", "output_value", "response"),
    "expected_output": ("expected_output", "reference", "expected", "ground_truth"),
}
"""The columns that stand for each of an example's main fields, best first."""

_SEPARATORS = str.maketrans(" .-", "___")


class Dataset(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=200)
    schema = models.JSONField(null=True, help_text="What rows must meet, if the API gave a schema.")
    size = models.IntegerField(default=0)
    version = models.IntegerField(default=0, help_text="Goes up with each change to the examples.")
    created_by = models.TextField()
    created_at = models.DateTimeField(db_default=Now())
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="dataset_name_in_project")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.project.slug, self.pk])


class Change(models.Model):
    """One version of a dataset."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="changes")
    version = models.IntegerField()
    size = models.IntegerField()
    author = models.TextField()
    created_at = models.DateTimeField(db_default=Now())


class Example(Unit):
    """Never changed. One with no dataset belongs to the runs that scored it."""

    scope = "example"

    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, db_index=False, related_name="examples")
    key = models.TextField(help_text="Its id in the API.")
    digest = models.UUIDField(help_text="Of its content, so that adding it again adds nothing.")
    data = models.JSONField(help_text="Its columns.")
    copied = models.JSONField(null=True, help_text="The span, trace or session that it was made from, whole.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "digest"], name="example_once_in_dataset")]
        indexes = [
            models.Index(fields=["dataset", "id"], name="example_in_order"),
            models.Index(fields=["key"], condition=models.Q(copied__isnull=False), name="example_copy_by_key"),
        ]

    def main_fields(self) -> dict[str, Any]:
        """Its input, output and expected output, in whatever letter case the columns are written."""
        columns = {name.strip().lower().translate(_SEPARATORS): value for name, value in self.data.items()}
        return {
            field: next((columns[name] for name in names if columns.get(name) is not None), None)
            for field, names in COLUMN_NAMES.items()
        }

    def as_unit(self) -> types.Unit:
        """Judges written for spans find the columns among the attributes. A column overrides what was copied."""
        unit, main = dict(self.copied or {}), self.main_fields()
        attributes = {name.removeprefix("attributes."): value for name, value in self.data.items() if value is not None}
        attributes = unit.get("attributes", {}) | attributes
        for field in ("input", "output"):
            if main[field] is not None and (text := as_text(main[field])) != unit.get(field):
                unit[field] = attributes[f"{field}.value"] = text
        if main["expected_output"] is not None:
            attributes["expected_output"] = main["expected_output"]
        unit.setdefault("turns", [{"input": unit.get("input"), "output": unit.get("output")}])
        return unit | {"attributes": attributes, "example": self.data}
