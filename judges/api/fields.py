from typing import Any

from rest_framework import serializers

from judges.models import Number


class NumberField(serializers.Serializer):
    """A version number."""

    major = serializers.IntegerField(min_value=0, max_value=1_000_000)
    minor = serializers.IntegerField(min_value=0, max_value=1_000_000)

    def to_internal_value(self, data: Any) -> Number:
        return Number(**super().to_internal_value(data))
