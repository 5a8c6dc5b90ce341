import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("datasets", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Experiment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(help_text="Its id in the API, which the SDK makes up.")),
                ("name", models.TextField()),
                (
                    "source",
                    models.TextField(
                        choices=[
                            ("hosted", "Scored here"),
                            ("local", "Scored by the SDK"),
                            ("legacy", "Scored by the legacy SDK"),
                        ]
                    ),
                ),
                ("size", models.IntegerField(default=0)),
                ("scorers", models.JSONField(default=list, help_text="The names in its local scores, in order.")),
                ("started_by", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "dataset",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="experiments",
                        to="datasets.dataset",
                    ),
                ),
                ("examples", models.ManyToManyField(related_name="experiments", to="datasets.example")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="experiments", to="accounts.project"
                    ),
                ),
                ("runs", models.ManyToManyField(related_name="experiments", to="runs.run")),
            ],
        ),
        migrations.CreateModel(
            name="LocalScore",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                (
                    "score_type",
                    models.TextField(
                        choices=[("binary", "Binary"), ("numeric", "Numeric"), ("categorical", "Categorical")]
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[("scored", "Scored"), ("skipped", "Skipped"), ("failed", "Failed")], default="scored"
                    ),
                ),
                ("label", models.TextField(blank=True)),
                ("score", models.FloatField(null=True)),
                ("passed", models.BooleanField(null=True)),
                ("explanation", models.TextField(blank=True)),
                ("metadata", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("unit_id", models.BigIntegerField()),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="experiments.experiment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OutsideScore",
            fields=[
                ("name", models.TextField()),
                (
                    "score_type",
                    models.TextField(
                        choices=[("binary", "Binary"), ("numeric", "Numeric"), ("categorical", "Categorical")]
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[("scored", "Scored"), ("skipped", "Skipped"), ("failed", "Failed")], default="scored"
                    ),
                ),
                ("label", models.TextField(blank=True)),
                ("score", models.FloatField(null=True)),
                ("passed", models.BooleanField(null=True)),
                ("explanation", models.TextField(blank=True)),
                ("metadata", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("scope", models.TextField()),
                ("target", models.TextField()),
                (
                    "key",
                    models.TextField(
                        help_text="The client's, so that sending it again stores nothing more.", null=True
                    ),
                ),
                ("sent_by", models.TextField()),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outside_scores",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="experiment_key_in_project"),
        ),
        migrations.AddIndex(
            model_name="localscore",
            index=models.Index(fields=["experiment", "name", "unit_id"], name="local_score_by_example"),
        ),
        migrations.AddIndex(
            model_name="outsidescore",
            index=models.Index(fields=["project", "target"], name="outside_score_by_target"),
        ),
        migrations.AddConstraint(
            model_name="outsidescore",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="outside_score_key_in_project"),
        ),
    ]
