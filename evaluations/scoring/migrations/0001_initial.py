import django.db.models.deletion
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

# For filters on attributes, which may hold anything: each gives NULL where a cast would raise.
FUNCTIONS = r"""
CREATE FUNCTION as_number(value text) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN value ~ '^ *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})? *$' AND length(value) < 1000
            THEN value::numeric END;

CREATE FUNCTION json_text_at(value text, path text[]) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    document jsonb;
    found_text text;
BEGIN
    document := value::jsonb;
    found_text := document #>> path;
    -- A key may hold dots.
    FOR cut IN REVERSE cardinality(path)..1 LOOP
        EXIT WHEN found_text IS NOT NULL OR cardinality(path) = 1;
        found_text := document #>> ARRAY[array_to_string(path[:cut], '.')];
        IF cut < cardinality(path) THEN
            found_text := json_text_at(found_text, path[cut + 1:]);
        END IF;
    END LOOP;
    RETURN found_text;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;

CREATE FUNCTION key_from_end(flat jsonb, prefix text, back bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN prefix || coalesce((
    SELECT DISTINCT substring(substr(key, length(prefix) + 1) FROM '^([0-9]{1,9})(?:\.|$)')::integer
    FROM jsonb_object_keys(flat) AS key WHERE starts_with(key, prefix)
    ORDER BY 1 DESC NULLS LAST OFFSET back - 1 LIMIT 1
), -back);
"""


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("judges", "0001_initial"),
    ]

    operations = [
        migrations.RunSQL(FUNCTIONS, "DROP FUNCTION as_number, json_text_at, key_from_end"),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hour", models.DateTimeField()),
                (
                    "status",
                    models.TextField(choices=[("scored", "Scored"), ("skipped", "Skipped"), ("failed", "Failed")]),
                ),
                ("label", models.TextField(blank=True)),
                ("passed", models.BooleanField(null=True)),
                ("count", models.BigIntegerField()),
                ("score_count", models.BigIntegerField()),
                ("score_sum", models.FloatField()),
                ("last_at", models.DateTimeField(help_text="When the latest of these results was stored.")),
                ("merged", models.BooleanField(db_default=False)),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="tallies",
                        to="judges.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "version", "unit_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("unit_id", models.BigIntegerField()),
                (
                    "unit_time",
                    models.DateTimeField(help_text="When the unit started. None for a dataset example.", null=True),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("score", models.FloatField(null=True)),
                ("revision", models.IntegerField(default=0, help_text="The unit's, when it was judged.")),
                ("passed", models.BooleanField(null=True)),
                (
                    "status",
                    models.TextField(choices=[("scored", "Scored"), ("skipped", "Skipped"), ("failed", "Failed")]),
                ),
                (
                    "label",
                    models.TextField(
                        blank=True, db_collation="C", help_text="Empty for a skip or a failure, and only then."
                    ),
                ),
                ("explanation", models.TextField(blank=True, help_text="For a skip or a failure, the reason.")),
                ("metadata", models.JSONField(null=True)),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="judges.version",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["label", "version", "unit_id"], name="result_by_label")],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="result",
            trigger=pgtrigger.compiler.Trigger(
                name="count_in",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n            INSERT INTO scoring_tally (version_id, hour, status, label, passed, count, score_count, score_sum, last_at)\n            SELECT version_id, date_bin('1 hour', unit_time, TIMESTAMPTZ '2000-01-01 00:00Z'), status, label, passed,\n                   +count(*), +count(score), +coalesce(sum(score), 0), max(created_at)\n            FROM changed WHERE unit_time IS NOT NULL GROUP BY 1, 2, 3, 4, 5;\n            RETURN NULL;\n        ",
                    hash="d6991e6e810636da4930303a234304418e602c19",
                    level="STATEMENT",
                    operation="INSERT",
                    pgid="pgtrigger_count_in_34801",
                    referencing="REFERENCING NEW TABLE AS changed ",
                    table="scoring_result",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="result",
            trigger=pgtrigger.compiler.Trigger(
                name="count_out",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n            INSERT INTO scoring_tally (version_id, hour, status, label, passed, count, score_count, score_sum, last_at)\n            SELECT version_id, date_bin('1 hour', unit_time, TIMESTAMPTZ '2000-01-01 00:00Z'), status, label, passed,\n                   -count(*), -count(score), -coalesce(sum(score), 0), max(created_at)\n            FROM changed WHERE unit_time IS NOT NULL GROUP BY 1, 2, 3, 4, 5;\n            RETURN NULL;\n        ",
                    hash="a8ef873c0c6fb580f7b9d9a5910d9d2c73221608",
                    level="STATEMENT",
                    operation="DELETE",
                    pgid="pgtrigger_count_out_aa34a",
                    referencing="REFERENCING OLD TABLE AS changed ",
                    table="scoring_result",
                    when="AFTER",
                ),
            ),
        ),
        migrations.AddIndex(
            model_name="tally",
            index=models.Index(
                condition=models.Q(("merged", False)), fields=["version", "hour"], name="tally_unmerged"
            ),
        ),
    ]
