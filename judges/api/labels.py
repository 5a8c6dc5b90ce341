"""A version's labels, and which of them pass, from what a request says and leaves unsaid."""

from collections.abc import Sequence
from typing import Any

from judges.models import JudgeType, ScoreType, Version
from judges.runtime.code import labels_in
from judges.runtime.types import Output
from judges.services import drafts
from judges.services.configs import Config
from judgeweb.errors import Invalid


def requested(
    given: list[dict[str, Any]], judge_type: str, score_type: str, config: Config, base: Version | None
) -> list[Output]:
    """Labels that the judge has had keep their description, and whether they pass unless the request says."""
    # Code that names its labels only as it runs may have declared fewer than two.
    if len(given) < min(2, len(base.outputs) if base else 2):
        raise Invalid("Give at least two labels.", field="outputs")
    labels = {label.name: label for label in base.judge.labels.all()} if base else {}
    names = {label.pk: name for name, label in labels.items()}
    history = [*base.judge.versions.order_by("pk").values_list("outputs", flat=True), base.outputs] if base else []
    passes = {output["name"]: output["passes"] for outputs in history for output in outputs}
    described = []
    for at, output in enumerate(given):
        name = names.get(output.get("id"), output.get("name"))  # type: ignore[arg-type]
        if name is None:
            raise Invalid("This evaluator has no label with that id.", field=f"outputs.{at}.behaviorId")
        if output.get("name", name) != name:
            raise Invalid(f"That label is “{name}”. To add another, leave out the id.", field=f"outputs.{at}.name")
        known = labels[name].description if name in labels else ""
        description = output.get("description") or known
        if known and description != known and not output.get("rewords"):
            message = f"A version cannot change the description of “{name}”. Use PATCH behaviors/{labels[name].pk}."
            raise Invalid(message, field=f"outputs.{at}.description")
        described.append((name, description))
        if "passes" in output:
            passes[name] = output["passes"]
    if judge_type == JudgeType.CUSTOM and any(name not in passes for name, _ in described):
        passes = _passes_in_code(config, [name for name, _ in described]) | passes
    always_two = judge_type == JudgeType.DETERMINISTIC or score_type != ScoreType.CATEGORICAL
    if len(given) == 2 and (always_two or base is None):
        passes = _opposites(described[0][0], described[1][0], passes, score_type) | passes
    return [Output(name, passes.get(name, drafts.guess_passes(name)), description) for name, description in described]


def found_in_code(outputs: Sequence[Output]) -> list[Output]:
    return [
        Output(each.name, drafts.guess_passes(each.name) if each.passes is None else each.passes, each.description)
        for each in outputs
    ]


def _passes_in_code(config: Config, names: list[str]) -> dict[str, bool]:
    """What the scores that code writes beside these labels say of them."""
    found = {output.name.casefold(): output.passes for output in labels_in(config)}
    return {name: passes for name in names if (passes := found.get(name.casefold())) is not None}


def _opposites(first: str, second: str, said: dict[str, bool | None], score_type: str) -> dict[str, bool]:
    """Of two labels, one passes and the other fails: by what was said of either, or else by their names or order."""
    guessed = drafts.guess_passes(first), drafts.guess_passes(second)
    for of_first, of_second in ((said.get(first), said.get(second)), guessed):
        if of_first is not None or of_second is not None:
            return {
                first: not of_second if of_first is None else of_first,
                second: not of_first if of_second is None else of_second,
            }
    return {} if score_type == ScoreType.CATEGORICAL else {first: True, second: False}
