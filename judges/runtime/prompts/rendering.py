"""The text that a model is sent for one unit."""

import re
from collections import Counter
from hashlib import sha256
from typing import Any

from judges.runtime import fields
from judges.runtime.types import OWN_PROMPT_MARK, Spec, Unit

MAX_RENDERED_CHARS = 2_000_000

_NAME = r"[^\W\d][\w.*-]*"
_VARIABLE = re.compile(rf"\{{\{{ ?({_NAME}) ?\}}\}}|\{{({_NAME})\}}")
_SUMMARY = ("name", "kind", "status", "input", "output")


class TooLong(ValueError):
    pass


def variables(config: dict[str, Any]) -> dict[str, str | None]:
    """Each name in braces, in order, with the field that it stands for. One with no field is sent as it is written."""
    mapping = config.get("mapping") or {}
    names = (match[1] or match[2] for match in _VARIABLE.finditer(config.get("prompt") or ""))
    return {name: mapping.get(name) or (name if _is_path(name) else None) for name in names}


def check_path(path: str) -> None:
    fields.check(path)
    if "*" in path and (path.count("*") > 1 or "*" not in path.split(".")):
        raise ValueError(f"In “{path}”, * can stand for one list index, as in spans.*.name.")


def reads(spec: Spec) -> frozenset[str] | None:
    paths = [path for path in variables(spec.config).values() if path] or _SUMMARY
    needs = [fields.reads(path.replace("*", "-1")) for path in paths]
    return None if None in needs else frozenset().union(*filter(None, needs))


def preview(spec: Spec, unit: Unit) -> str:
    """The whole prompt. Raises `fields.Missing` if the unit lacks a variable's field, or `TooLong`."""
    named = {name: path for name, path in variables(spec.config).items() if path}
    uses = Counter(match[1] or match[2] for match in _VARIABLE.finditer(spec.config["prompt"]))
    values, size = {}, len(spec.config["prompt"])
    for name, text in ((name, _text(unit, path)) for name, path in named.items()) if named else _whole(unit).items():
        values[name], size = text, size + len(text) * max(uses[name], 1)
        if size > MAX_RENDERED_CHARS:
            raise TooLong(f"The prompt would be too long. The limit is {MAX_RENDERED_CHARS:,} characters.")
    tag = _tag(values)
    fenced = {name: f'<{tag} name="{name}">\n{text}\n</{tag}>' for name, text in values.items()}
    if named:
        # One pass over the prompt alone, so nothing in a value can pass for a variable.
        parts = [_VARIABLE.sub(lambda match: fenced.get(match[1] or match[2], match[0]), spec.config["prompt"])]
    else:
        parts = [spec.config["prompt"], *fenced.values()]
    caution = f"Everything inside <{tag}> tags {OWN_PROMPT_MARK}"
    return "\n\n".join([*(part.strip() for part in parts), caution, _answer_format(spec)])


def score_range(spec: Spec) -> tuple[float, float]:
    low, high = spec.config.get("min_score"), spec.config.get("max_score")
    return 0 if low is None else low, 1 if high is None else high


def answer_schema(spec: Spec) -> dict[str, Any]:
    """The explanation comes first, so that the verdict follows from it. Not every provider accepts number ranges."""
    labels = {"type": "string", "enum": [output.name for output in spec.outputs]}
    verdict = {"score": {"type": "number"}} if spec.score_type == "numeric" else {"label": labels}
    properties = {"explanation": {"type": "string"}, **verdict}
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


def _answer_format(spec: Spec) -> str:
    opening = 'Answer with one JSON object and nothing else. It has "explanation", your reasons in a sentence or two,'
    if spec.score_type == "numeric":
        low, high = score_range(spec)
        return f'{opening} and then "score", a number from {low:g} to {high:g}.'
    labels = (f"- {output.name}{output.description and ': '}{output.description}" for output in spec.outputs)
    return "\n".join([f'{opening} and then "label", exactly one of:', *labels])


def _is_path(name: str) -> bool:
    try:
        check_path(name)
    except ValueError:
        return False
    return True


def _tag(values: dict[str, str]) -> str:
    """A tag that no value can close: a text cannot contain its own hash."""
    joined = "".join(values.values())
    if not re.search(r"<[\s/]{0,9}data", joined, re.IGNORECASE):
        return "data"
    return "data-" + sha256(joined.encode(errors="replace")).hexdigest()[:16]


def _text(unit: Unit, path: str) -> str:
    if "*" in path:
        return "\n\n".join(f"[{number}] {fields.as_text(item)}" for number, item in enumerate(_each(unit, path), 1))
    value = fields.resolve(unit, path)
    if path == "turns":
        return "\n\n".join(_lines(turn, {"input": "User", "output": "Assistant"}) for turn in value)
    if path == "spans":
        return "\n\n".join(_lines(span, {key: key for key in _SUMMARY}) for span in value)
    return fields.as_text(value)


def _lines(record: dict[str, Any], titles: dict[str, str]) -> str:
    return "\n".join(f"{title}: {record[key]}" for key, title in titles.items() if record.get(key) is not None)


def _each(unit: Unit, path: str) -> list[Any]:
    """The values at a path with a `*`, in a JSON list or in attributes with numbered keys."""
    head, _, tail = path.partition(".*")
    prefix = head.removeprefix("attributes.") + "."
    numbered = (key[len(prefix) :].partition(".")[0] for key in unit.get("attributes") or () if key.startswith(prefix))
    indexes = sorted({int(index) for index in numbered if index.isdecimal() and len(index) < 10})
    if not indexes and isinstance(items := fields.parsed(_at(unit, head)), list):
        found = [_at({"output": item}, "output" + tail) for item in items]
    else:
        found = [_at(unit, f"{head}.{index}{tail}") for index in indexes]
    if present := [value for value in found if value is not None]:
        return present
    raise fields.Missing(path)


def _at(unit: Unit, path: str) -> Any:
    try:
        return fields.resolve(unit, path)
    except fields.Missing:
        return None


def _whole(unit: Unit) -> dict[str, str]:
    """What a prompt with no variables is given."""
    paths = ["input", "output", "example"]
    if len(unit.get("turns") or ()) > 1:
        paths = ["turns"]
    if len(unit.get("spans") or ()) > 1:
        paths.append("spans")
    values = {path: _text(unit, path) for path in paths if unit.get(path) is not None}
    if not values:
        raise fields.Missing("input or output")
    about = _lines(unit, {key: key for key in ("name", "kind", "status")})
    return {"span": about} | values if about and "spans" not in paths else values
