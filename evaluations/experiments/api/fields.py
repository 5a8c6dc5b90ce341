from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from judges.api.fields import text

MAX_NAME_LENGTH = 200
MAX_VALUE_LENGTH = 500


def optional_text() -> s.CharField:
    return text(allow_null=True, default=None)


@extend_schema_field({"oneOf": [{"type": "boolean"}, {"type": "number"}, {"type": "string"}]})
class ValueField(s.Field):
    """A yes or no, a score or a label."""

    def to_internal_value(self, data: Any) -> bool | float | str:
        if isinstance(data, bool):
            return data
        # The body's parser spells out numbers that are not finite. They are no score, and no label either.
        if isinstance(data, str) and data not in ("NaN", "Infinity", "-Infinity"):
            return s.CharField(max_length=MAX_VALUE_LENGTH).run_validation(data)
        return s.FloatField().run_validation(data)


class Link(s.Serializer):
    ui_results_url = s.URLField(help_text="The run's page.")
