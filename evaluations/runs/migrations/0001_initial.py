import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("judges", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("started_by", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("scope", models.TextField(help_text="The version's, or `example`.")),
                (
                    "title",
                    models.TextField(
                        blank=True, help_text="What the units are, when they were not chosen by the fields below."
                    ),
                ),
                ("filter", models.TextField(blank=True)),
                ("start", models.DateTimeField(null=True)),
                ("end", models.DateTimeField(null=True)),
                ("sampling_rate", models.FloatField(default=100)),
                ("limit", models.BigIntegerField(null=True)),
                ("planned", models.BooleanField(default=False, help_text="Its units are chosen.")),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                    ),
                ),
                ("error", models.TextField(blank=True, help_text="Why it stopped.")),
                ("total", models.BigIntegerField(default=0)),
                ("scored", models.BigIntegerField(default=0)),
                ("skipped", models.BigIntegerField(default=0)),
                ("failed", models.BigIntegerField(default=0)),
                ("reused", models.BigIntegerField(default=0)),
                ("labels", models.JSONField(default=dict)),
                ("calls_models", models.BooleanField(default=False)),
                ("step_size", models.IntegerField(default=50, help_text="How many units take about a second.")),
                ("resumed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("done_when_resumed", models.BigIntegerField(default=0)),
                ("progressed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("after", models.ManyToManyField(help_text="Runs whose results the filter needs.", to="runs.run")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="accounts.project"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="judges.version"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Failures",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("unit_ids", django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="failures", to="runs.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("due_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("claim", models.UUIDField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("unit_ids", django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                ("is_retry", models.BooleanField(db_default=False)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="chunks", to="runs.run"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("state__in", ("queued", "running"))), fields=["progressed_at"], name="run_active"
            ),
        ),
    ]
