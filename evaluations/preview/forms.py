"""What the test panel sends beside the editor's document."""

from django import forms

from judges.runtime.fields import SPAN_KEYS
from judges.runtime.types import Unit
from judgeweb.errors import Invalid

MAX_FREE = 5000
MAX_PAID = 100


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

    def typed_unit(self) -> Unit | None:
        """A span made of what was typed, or None if nothing was."""
        values = self.values()
        attributes = values["attributes"] or {}
        if not isinstance(attributes, dict):
            raise Invalid('Write the attributes as an object, such as {"user.id": "a"}.', field="test.attributes")
        texts = {key: values[key] for key in ("input", "output") if values[key]}
        if not (texts or attributes):
            return None
        supplied = {f"{key}.value": text for key, text in texts.items()}
        span = {"name": "typed", "kind": "LLM", "status": "OK", **texts, "attributes": supplied | attributes}
        # So that a check on latency or tokens can be tried too.
        span |= {key: value for key, value in attributes.items() if key in SPAN_KEYS}
        return span | {"spans": [span], "turns": [{"input": span.get("input"), "output": span.get("output")}]}
