"""A prompt's config, to and from its form."""

from judges.pages.document.shape import Binding, Prompt
from judges.runtime import prompts
from judges.runtime.prompts import rendering
from judges.services.configs import Config
from judgeweb.errors import Invalid


def show(config: Config) -> Prompt:
    low, high = config.get("min_score"), config.get("max_score")
    prompt = Prompt(
        text=config["prompt"],
        variables=[Binding(name, field or "") for name, field in (config.get("mapping") or {}).items()],
        reasoning_level=config.get("reasoning_level") or "lite",
        provider=config.get("provider") or "",
        model=config.get("model") or "",
        min_score=0 if low is None else low,
        max_score=1 if high is None else high,
        temperature=config.get("temperature"),
        max_tokens=config.get("max_tokens"),
    )
    fill_in(prompt)
    return prompt


def stored(prompt: Prompt) -> Config:
    fill_in(prompt)
    for at, variable in enumerate(prompt.variables):
        try:
            if variable.field.strip():
                rendering.check_path(variable.field.strip())
        except ValueError as error:
            raise Invalid(str(error), field=f"prompt.variables.{at}.field") from None
    return {
        "prompt": prompt.text,
        "mapping": {each.name: each.field.strip() for each in prompt.variables if each.field.strip()} or None,
        "reasoning_level": prompt.reasoning_level,
        "provider": prompt.provider or None,
        "model": prompt.model.strip() or None,
        "min_score": prompt.min_score,
        "max_score": prompt.max_score,
        "temperature": prompt.temperature,
        "max_tokens": prompt.max_tokens,
    }


def fill_in(prompt: Prompt) -> None:
    """List the variables that the text has now."""
    fields = {each.name: each.field for each in prompt.variables}
    prompt.variables = [
        Binding(name, fields.get(name, ""), default or "None: sent as it is written")
        for name, default in prompts.variables({"prompt": prompt.text}).items()
    ]
