"""What the test panel sends beside the editor's document."""

from django import forms

from evaluations.scoring import units
from evaluations.traces.records import from_attributes
from judges.models import Scope
from judges.runtime.types import Unit
from judgeweb.errors import Invalid

MAX_FREE = 5000
MAX_PAID = 100

_MEASURES = ("latency_ms", "prompt_tokens", "completion_tokens")


class TrialForm(forms.Form):
    free_limit = forms.IntegerField(min_value=1, max_value=MAX_FREE)
    paid_limit = forms.IntegerField(min_value=1, max_value=MAX_PAID)
    requested = forms.BooleanField(required=False, help_text="A person asked for this test. Typing does not.")
    has_results = forms.BooleanField(required=False)
    typed = forms.BooleanField(required=False)
    input = forms.CharField(required=False, strip=False)
    output = forms.CharField(required=False, strip=False)
    attributes = forms.JSONField(required=False)

    def values(self) -> dict:
        for name, errors in self.errors.items():
            raise Invalid(f"{self[name].label}: {errors[0]}", field=f"test.{name}")
        return self.cleaned_data

    def typed_unit(self, scope: str) -> Unit | None:
        """A span made of what was typed, or its trace or session. None if nothing was typed."""
        values = self.values()
        attributes = values["attributes"] or {}
        if not isinstance(attributes, dict):
            raise Invalid('Write the attributes as an object, such as {"user.id": "a"}.', field="test.attributes")
        texts = {f"{key}.value": values[key] for key in ("input", "output") if values[key]}
        if not (texts or attributes):
            return None
        try:
            span = units.from_record(from_attributes(texts | attributes, name="typed"))
        except ValueError as error:
            raise Invalid(str(error), field="test.attributes") from None
        # So that a check on latency or tokens can be tried too.
        span |= {key: value for key, value in attributes.items() if key in _MEASURES and isinstance(value, int | float)}
        return span if scope == Scope.SPAN else units.group([[span]])
