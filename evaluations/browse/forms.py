from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from judges.models import Scope
from judgeweb.errors import Invalid

PERIODS = {
    "1h": ("Last hour", timedelta(hours=1)),
    "24h": ("Last 24 hours", timedelta(days=1)),
    "7d": ("Last 7 days", timedelta(days=7)),
    "30d": ("Last 30 days", timedelta(days=30)),
}


class MomentField(forms.DateTimeField):
    def validate(self, value: Any) -> None:
        # Further out, a change of zone can leave the calendar.
        if value and not 1 < value.year < 9999:
            raise forms.ValidationError(self.error_messages["invalid"])


class ListForm(forms.Form):
    """The list's address."""

    scope = forms.ChoiceField(choices=Scope, required=False)
    filter = forms.CharField(required=False, strip=False)
    period = forms.ChoiceField(choices=[(key, label) for key, (label, _) in PERIODS.items()], required=False)
    start = MomentField(required=False)
    end = MomentField(required=False)

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("start") and data.get("end") and data["start"] >= data["end"]:
            self.add_error("end", "It must come after the start.")

    def selection(self) -> dict[str, Any]:
        """The arguments of `selection.units`, from those fields that are valid."""
        self.is_valid()
        data = self.cleaned_data
        period = PERIODS.get(data.get("period", ""))
        return {
            "scope": data.get("scope") or Scope.SPAN.value,
            "filter": data.get("filter", ""),
            "start": data.get("start") or (timezone.now() - period[1] if period else None),
            "end": data.get("end"),
        }

    def valid_selection(self) -> dict[str, Any]:
        """For acting on a list, where a field that was passed over would widen it."""
        if not self.is_valid():
            raise Invalid(" ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items()))
        return self.selection()
