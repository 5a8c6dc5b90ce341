import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("judges", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Gates",
            fields=[
                (
                    "judge",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="gates",
                        serialize=False,
                        to="judges.judge",
                    ),
                ),
                (
                    "min_agreement",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                ("no_regressions", models.BooleanField(default=False)),
                (
                    "max_error_rate",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "max_changed",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PromotionRequest",
            fields=[
                (
                    "judge",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="promotion_request",
                        serialize=False,
                        to="judges.judge",
                    ),
                ),
                ("requested_by", models.TextField()),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now=True)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="judges.version"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scope", models.TextField(choices=[("span", "Span"), ("trace", "Trace"), ("session", "Session")])),
                ("unit_id", models.BigIntegerField(db_index=True)),
                ("reviewer", models.TextField()),
                (
                    "label",
                    models.TextField(blank=True, help_text="Empty when a numeric judge's unit was given a score."),
                ),
                ("score", models.FloatField(null=True)),
                ("note", models.TextField(blank=True)),
                (
                    "source",
                    models.TextField(
                        choices=[
                            ("sample", "Random sample"),
                            ("changed", "Changed verdicts"),
                            ("failures", "Failing verdicts"),
                            ("second", "Second opinion"),
                            ("panel", "Span panel"),
                            ("api", "API or import"),
                        ]
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "judge",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="judges.judge",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("judge", "unit_id", "reviewer"), name="one_label_per_person")
                ],
            },
        ),
    ]
