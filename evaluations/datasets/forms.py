from typing import Any

from django import forms

from evaluations.datasets.services import MAX_NAME_LENGTH
from judgeweb.accounts.models import Project

MAX_UNITS_AT_ONCE = 10_000


class NameForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME_LENGTH)


class ExampleForm(forms.Form):
    input = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))
    actual_output = forms.CharField(label="Output", widget=forms.Textarea({"rows": 3}))
    expected_output = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))

    def columns(self) -> dict[str, str]:
        return {name: text.replace("\r\n", "\n") for name, text in self.cleaned_data.items() if text}


class ChoiceForm(forms.Form):
    """A dataset that the project has, or the name of a new one."""

    dataset = forms.ChoiceField(required=False)
    name = forms.CharField(label="Name of the new dataset", max_length=MAX_NAME_LENGTH, required=False)

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        names = project.datasets.order_by("-updated_at").values_list("name", flat=True)
        self.fields["dataset"].choices = [*((name, name) for name in names), ("", "A new dataset…")]  # type: ignore[attr-defined]
        self.initial["dataset"] = names[0] if names else ""

    def clean(self) -> None:
        self.cleaned_data["chosen"] = self.cleaned_data.get("dataset") or self.cleaned_data.get("name")
        if not self.cleaned_data["chosen"] and not self.errors:
            self.add_error("name", "Give the new dataset a name.")


class MatchingForm(ChoiceForm):
    limit = forms.IntegerField(
        label="At most", help_text="The newest come first.", initial=100, min_value=1, max_value=MAX_UNITS_AT_ONCE
    )
