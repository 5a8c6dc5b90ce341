import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.RunSQL("CREATE SEQUENCE unit_ids", "DROP SEQUENCE unit_ids"),
        migrations.CreateModel(
            name="Arrival",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span_ids", django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                (
                    "gained",
                    models.TextField(
                        db_default="", help_text="For spans that came earlier, the field that is new on them."
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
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
        migrations.CreateModel(
            name="Session",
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
                ("start_time", models.DateTimeField()),
                ("end_time", models.DateTimeField()),
                ("sample", models.FloatField(help_text="`sample_of` the trace id; for a session, of the session id.")),
                ("environment", models.TextField(null=True)),
                ("session_id", models.TextField()),
                ("trace_count", models.IntegerField(db_default=0)),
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
        migrations.CreateModel(
            name="Trace",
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
                ("start_time", models.DateTimeField()),
                ("end_time", models.DateTimeField()),
                ("sample", models.FloatField(help_text="`sample_of` the trace id; for a session, of the session id.")),
                ("environment", models.TextField(null=True)),
                ("trace_id", models.TextField()),
                ("span_count", models.IntegerField(db_default=0)),
                (
                    "root_ended",
                    models.BooleanField(db_default=False, help_text="A finished span with no parent has arrived."),
                ),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), db_default=[], size=None),
                ),
                (
                    "in_session",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="traces",
                        to="traces.session",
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
        migrations.CreateModel(
            name="Span",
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
                ("start_time", models.DateTimeField()),
                ("end_time", models.DateTimeField()),
                ("sample", models.FloatField(help_text="`sample_of` the trace id; for a session, of the session id.")),
                ("environment", models.TextField(null=True)),
                ("latency_ms", models.FloatField()),
                ("prompt_tokens", models.BigIntegerField(null=True)),
                ("completion_tokens", models.BigIntegerField(null=True)),
                (
                    "finished",
                    models.BooleanField(
                        db_default=True, help_text="False for the copy that some SDKs send at the start."
                    ),
                ),
                ("trace_id", models.TextField()),
                ("span_id", models.TextField()),
                ("parent_id", models.TextField(null=True)),
                ("name", models.TextField()),
                ("kind", models.TextField()),
                ("status", models.TextField(help_text="OK, ERROR or UNSET.")),
                ("status_message", models.TextField(db_default="")),
                ("session_id", models.TextField(null=True)),
                ("model", models.TextField(null=True)),
                ("input", models.TextField(null=True)),
                ("output", models.TextField(null=True)),
                ("attributes", models.JSONField(help_text="Flat, as sent.")),
                (
                    "extra",
                    models.JSONField(help_text="The resource, events and links, where there are any.", null=True),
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
                (
                    "in_trace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="spans",
                        to="traces.trace",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "start_time", "id"], name="session_by_time"),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(fields=("project", "session_id"), name="session_id_in_project"),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(fields=["project", "start_time", "id"], name="trace_by_time"),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=models.UniqueConstraint(fields=("project", "trace_id"), name="trace_id_in_project"),
        ),
        migrations.AddIndex(
            model_name="span",
            index=models.Index(
                fields=["project", "start_time", "id"], include=("kind", "sample", "finished"), name="span_by_time"
            ),
        ),
        migrations.AddConstraint(
            model_name="span",
            constraint=models.UniqueConstraint(fields=("in_trace", "span_id"), name="span_id_in_trace"),
        ),
        # Ordinary spans stay whole and uncompressed, which makes them quicker to write and to read.
        migrations.RunSQL("ALTER TABLE traces_span SET (toast_tuple_target = 8160)", migrations.RunSQL.noop),
        # Compressing the ids would cost more than all else that is done with them.
        migrations.RunSQL("ALTER TABLE traces_arrival ALTER span_ids SET STORAGE EXTERNAL", migrations.RunSQL.noop),
        # No plan depends on these, and sorting samples of them is most of what ANALYZE costs.
        migrations.RunSQL(
            "ALTER TABLE traces_span ALTER attributes SET STATISTICS 0, ALTER extra SET STATISTICS 0",
            migrations.RunSQL.noop,
        ),
    ]
