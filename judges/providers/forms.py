from typing import Any

from django import forms

from judges.providers.models import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, PURPOSES, Kind, Provider

PRESETS: dict[str, dict[str, Any]] = {
    "openai": {"name": "OpenAI", "lite": "gpt-6-luna", "normal": "gpt-6.1-terra", "high": "gpt-6.2-sol"}
    | {"embedding": "text-embedding-3-small"},
    "anthropic": {"name": "Anthropic", "kind": Kind.ANTHROPIC}
    | {"lite": "claude-haiku-5-5", "normal": "claude-sonnet-5-6", "high": "claude-opus-5-6"},
    "local": {"name": "Local", "base_url": "http://127.0.0.1:11434/v1", "concurrency": 2, "free": True},
}


class ProviderForm(forms.Form):
    name = forms.CharField(max_length=100)
    kind = forms.ChoiceField(label="Protocol", choices=Kind.choices, initial=Kind.OPENAI)
    base_url = forms.CharField(
        label="Address",
        required=False,
        help_text="Empty for OpenAI or Anthropic itself. Ollama is on port 11434, llama.cpp on 8080, vLLM on 8000.",
    )
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again.",
    )
    lite = forms.CharField(label="Lite model", required=False)
    normal = forms.CharField(label="Normal model", required=False)
    high = forms.CharField(label="High model", required=False)
    embedding = forms.CharField(label="Embedding model", required=False, help_text="For embed() in code evaluators.")
    concurrency = forms.IntegerField(
        label="Calls at once",
        min_value=1,
        max_value=MAX_CONCURRENCY,
        initial=DEFAULT_CONCURRENCY,
        help_text="Over all runs, live scoring and workers.",
    )
    free = forms.BooleanField(label="These models cost nothing to call", required=False)

    def __init__(self, data: Any, provider: Provider | None, preset: str = "") -> None:
        names = ("name", "kind", "base_url", "concurrency")
        initial = {name: getattr(provider, name) for name in names} | provider.model_names if provider else None
        super().__init__(data, initial=initial or PRESETS.get(preset))
        if self.is_bound:
            # The browser keeps what was typed, so the key is never sent back to it.
            self.fields["api_key"].widget.attrs["hx-preserve"] = "true"
        if provider:
            self.fields["name"].disabled = self.fields["kind"].disabled = True
            del self.fields["free"]
        if provider and provider.encrypted_key:
            self.fields["api_key"].help_text = "Leave it empty to keep the stored key."

    def settings(self) -> dict[str, Any]:
        """The arguments of `services.prepare`."""
        data = dict(self.cleaned_data)
        models = {purpose: data.pop(purpose) for purpose in PURPOSES}
        if data.pop("free", False):
            data["prices"] = {model: {"input": 0, "output": 0} for model in models.values() if model}
        return data | {"models": models}


class PriceForm(forms.Form):
    model = forms.CharField(max_length=200)
    input = forms.FloatField(min_value=0, required=False)
    output = forms.FloatField(min_value=0, required=False)

    def price(self) -> dict[str, float] | None:
        given = {side: self.cleaned_data[side] for side in ("input", "output")}
        return None if set(given.values()) == {None} else {side: rate or 0 for side, rate in given.items()}


class CapForm(forms.Form):
    daily_cap = forms.FloatField(
        label="Daily cap, in US dollars", min_value=0, required=False, help_text="Days are in UTC. Empty means no cap."
    )
