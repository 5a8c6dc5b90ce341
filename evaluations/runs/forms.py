from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from judges.models import Judge, Number, Version

_DAYS = {"1": "Last 24 hours", "7": "Last 7 days", "30": "Last 30 days"}


def _moment(label: str) -> forms.DateTimeField:
    return forms.DateTimeField(label=label, required=False, widget=forms.DateTimeInput({"type": "datetime-local"}))


class ResumeForm(forms.Form):
    cost_cap = forms.FloatField(required=False)


class RunForm(forms.Form):
    """Cleans to the arguments of `start_run`."""

    version = forms.ChoiceField()
    range = forms.ChoiceField(
        label="Time range", required=False, choices={"": "All history", **_DAYS, "dates": "Dates…"}
    )
    start = _moment("From")
    end = _moment("Until")
    filter = forms.CharField(required=False, strip=False)
    sampling_rate = forms.FloatField(label="Sample, %", initial=100, min_value=0, max_value=100)
    limit = forms.IntegerField(label="At most the latest", required=False, min_value=1, max_value=2**62)
    cost_cap = forms.FloatField(label="Stop at a cost of, $", required=False)

    def __init__(self, judge: Judge, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.judge = judge
        self.fields["version"].choices = [  # type: ignore[attr-defined]
            (str(version), f"{version} (production)" if version.is_production else str(version))
            for version in judge.versions.order_by("-pk")
        ]

    def clean_version(self) -> Version:
        return self.judge.version(Number.parse(self.cleaned_data["version"]))

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data.pop("range", "")
        if chosen != "dates":
            self.cleaned_data |= {"start": timezone.now() - timedelta(int(chosen)) if chosen else None, "end": None}
        return self.cleaned_data
