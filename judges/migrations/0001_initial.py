import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Judge",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=100)),
                ("description", models.TextField(blank=True)),
                (
                    "judge_type",
                    models.TextField(
                        choices=[("deterministic", "Template"), ("custom", "Code"), ("prompt", "LLM judge")]
                    ),
                ),
                (
                    "score_type",
                    models.TextField(
                        choices=[("binary", "Binary"), ("numeric", "Numeric"), ("categorical", "Categorical")]
                    ),
                ),
                ("promoted_at", models.DateTimeField(null=True)),
                (
                    "lineage",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        default=list,
                        help_text="Ids of the versions that have been in production, most recent first: whose results a unit shows.",
                        size=None,
                    ),
                ),
                ("paused", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="judges", to="accounts.project"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Implementation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("config", models.JSONField()),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="implementations", to="judges.judge"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=100)),
                ("description", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="labels", to="judges.judge"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("major", models.PositiveIntegerField(default=0)),
                ("minor", models.PositiveIntegerField(default=0)),
                ("author", models.TextField()),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "outputs",
                    models.JSONField(default=list, help_text="The labels, each as {id, name, description, passes}."),
                ),
                ("threshold", models.FloatField(default=0.5)),
                ("higher_is_better", models.BooleanField(default=True)),
                (
                    "scope",
                    models.TextField(
                        choices=[("span", "Span"), ("trace", "Trace"), ("session", "Session")], default="span"
                    ),
                ),
                (
                    "filter",
                    models.TextField(
                        blank=True, help_text="Spans that qualify. A trace or session does if one of its does."
                    ),
                ),
                (
                    "triggers",
                    models.JSONField(blank=True, help_text="The API's span triggers, as they were sent.", null=True),
                ),
                (
                    "span_filter",
                    models.TextField(blank=True, help_text="Which spans of a trace or session the judge sees."),
                ),
                (
                    "cadence",
                    models.TextField(
                        choices=[("continuous", "Continuous"), ("on_demand", "On demand")], default="on_demand"
                    ),
                ),
                ("sampling_rate", models.FloatField(default=100)),
                (
                    "environments",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        help_text="None or empty means all.",
                        null=True,
                        size=None,
                    ),
                ),
                ("session_count_enabled", models.BooleanField(blank=True, null=True)),
                ("session_min_traces", models.FloatField(blank=True, null=True)),
                ("session_idle_enabled", models.BooleanField(blank=True, null=True)),
                ("session_max_wait_minutes", models.FloatField(blank=True, null=True)),
                (
                    "action_groups",
                    models.JSONField(blank=True, default=list, help_text="As in the API, with secrets encrypted."),
                ),
                (
                    "implementation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="judges.implementation"
                    ),
                ),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="judges.judge"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Promotion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_rollback", models.BooleanField(default=False)),
                ("actor", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("evidence", models.JSONField(default=dict)),
                (
                    "overridden",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        help_text="The objections that an admin set aside.",
                        size=None,
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="promotions", to="judges.judge"
                    ),
                ),
                (
                    "after",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="judges.version"
                    ),
                ),
                (
                    "before",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="judges.version"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="judge",
            name="production",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="judges.version"
            ),
        ),
        migrations.AddField(
            model_name="judge",
            name="shadow",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="judges.version"
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="implementation",
            trigger=pgtrigger.compiler.Trigger(
                name="immutable",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="c41559614b56298c57d4a0f46e7449956f05333d",
                    operation="UPDATE",
                    pgid="pgtrigger_immutable_efc3c",
                    table="judges_implementation",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(fields=("judge", "name"), name="label_name_in_judge"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("judge", "major", "minor"), name="version_number_in_judge"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="version",
            trigger=pgtrigger.compiler.Trigger(
                name="immutable",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="b513439adac986898c58474927712636d86415d5",
                    operation="UPDATE",
                    pgid="pgtrigger_immutable_313fe",
                    table="judges_version",
                    when="BEFORE",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="promotion",
            trigger=pgtrigger.compiler.Trigger(
                name="immutable",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="eba1a261dedfc75369ddc4f33732678e0bfbb0d5",
                    operation="UPDATE",
                    pgid="pgtrigger_immutable_4fb0e",
                    table="judges_promotion",
                    when="BEFORE",
                ),
            ),
        ),
        migrations.AddConstraint(
            model_name="judge",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="judge_name_in_project"),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="judge",
            trigger=pgtrigger.compiler.Trigger(
                name="types_never_change",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition='WHEN (OLD."judge_type" IS DISTINCT FROM (NEW."judge_type") OR OLD."score_type" IS DISTINCT FROM (NEW."score_type"))',
                    func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;",
                    hash="f781ecca0495345a3ba0ae6446f453c5b5f7c022",
                    operation="UPDATE",
                    pgid="pgtrigger_types_never_change_6a8e6",
                    table="judges_judge",
                    when="BEFORE",
                ),
            ),
        ),
    ]
