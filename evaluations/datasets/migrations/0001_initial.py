import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        # For the sequence of unit ids.
        ("traces", "0001_initial"),
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200)),
                ("schema", models.JSONField(help_text="What rows must meet, if the API gave a schema.", null=True)),
                ("size", models.IntegerField(default=0)),
                ("version", models.IntegerField(default=0, help_text="Goes up with each change to the examples.")),
                ("created_by", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="datasets", to="accounts.project"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("version", models.IntegerField()),
                ("size", models.IntegerField()),
                ("author", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="datasets.dataset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Example",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        db_default=models.Func(models.Value("unit_ids"), function="nextval"),
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "revision",
                    models.IntegerField(
                        db_default=0, help_text="Goes up when the unit changes, which outdates its results."
                    ),
                ),
                (
                    "changed_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        help_text="By our clock, unlike the start and end times.",
                    ),
                ),
                ("key", models.TextField(help_text="Its id in the API.")),
                ("digest", models.UUIDField(help_text="Of its content, so that adding it again adds nothing.")),
                ("data", models.JSONField(help_text="Its columns.")),
                (
                    "copied",
                    models.JSONField(help_text="The span, trace or session that it was made from, whole.", null=True),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="examples",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="dataset",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="dataset_name_in_project"),
        ),
        migrations.AddIndex(
            model_name="example",
            index=models.Index(fields=["dataset", "id"], name="example_in_order"),
        ),
        migrations.AddIndex(
            model_name="example",
            index=models.Index(
                condition=models.Q(("copied__isnull", False)), fields=["key"], name="example_copy_by_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="example",
            constraint=models.UniqueConstraint(fields=("dataset", "digest"), name="example_once_in_dataset"),
        ),
    ]
