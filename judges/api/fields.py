"""Pieces that several request bodies use."""

import re
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from judges.models import Number


class NumberField(serializers.Serializer):
    """A version number."""

    major = serializers.IntegerField(min_value=0, max_value=1_000_000)
    minor = serializers.IntegerField(min_value=0, max_value=1_000_000)

    def to_internal_value(self, data: Any) -> Number:
        return Number(**super().to_internal_value(data))


@extend_schema_field({"oneOf": [{"enum": ["latest", "production"]}, {"$ref": "#/components/schemas/NumberField"}]})
class VersionChoice(serializers.Field):
    """`latest`, `production` or a version number."""

    def to_internal_value(self, data: Any) -> str | Number:
        if isinstance(data, dict):
            return NumberField().run_validation(data)
        if data not in ("latest", "production"):
            raise serializers.ValidationError('Send "latest", "production" or {"major": …, "minor": …}.')
        return data


def text(max_length: int | None = None, **options: Any) -> serializers.CharField:
    """Text that is kept just as it was sent, and may be empty."""
    return serializers.CharField(max_length=max_length, allow_blank=True, trim_whitespace=False, **options)


class Strict(serializers.Serializer):
    # Refuses a key that it does not know, so that a misspelt change is never passed over. Replies spell `min_score`
    # where requests have `minScore`: either is taken, and `ignored` names the keys that only replies have, so that a
    # client can send back what it was given. (A docstring would become every subclass's text in the OpenAPI document.)

    ignored: tuple[str, ...] = ()

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            names = {key: key if key in self.fields else _camel(key) for key in data if key not in self.ignored}
            if unknown := [key for key, name in names.items() if name not in self.fields]:
                raise serializers.ValidationError({unknown[0]: f"Unknown key. Use {', '.join(self.fields)}."})
            data = {name: data[key] for key, name in names.items()}
        return super().to_internal_value(data)


def _camel(key: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), key)
