"""Writes an expression out as the source of an Evaluator. A user's text enters it only as a literal."""

import ast
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from pprint import pformat
from textwrap import indent
from typing import Any

from judges.runtime.checks.grammar import OPERATORS, Check, validate
from judges.runtime.types import Output

IMPORTS = {
    **{name: f"import {name}" for name in ("json", "jsonschema_rs", "math", "operator", "re", "unicodedata")},
    "Callable": "from collections.abc import Callable",
    "cache": "from functools import cache",
    "Any": "from typing import Any",
}
DEFAULT_OUTPUTS = (Output("match", True), Output("no match", False))
LINE_WIDTH = 88

EVALUATOR = """\
class Evaluator:
    def evaluate(self, span):
        matched, explanation = {condition}
        if matched:
            return EvaluationResult({match}, explanation=explanation)
        return EvaluationResult({miss}, explanation=explanation)"""


def as_code(expression: Any, outputs: Sequence[Output]) -> str:
    """The first output is the match and the second the miss."""
    constants: dict[str, str] = {}
    condition = indent(_call(validate(expression), constants), " " * 8).lstrip()
    match, miss = map(_result, outputs[:2] if len(outputs) >= 2 else DEFAULT_OUTPUTS)
    settings = "\n".join(f"{name} = {value}" for name, value in constants.items())
    evaluator = EVALUATOR.format(condition=condition, match=match, miss=miss)
    needed = _names(ast.parse(f"{settings}\n{evaluator}"))
    helpers = []
    # A helper only calls those defined before it, so one pass backwards finds them all.
    for name, (text, names) in reversed(_library().items()):
        if name in needed:
            helpers.append(text)
            needed |= names
    imports = "\n".join(line for name, line in IMPORTS.items() if name in needed)
    head = "\n\n".join(filter(None, [imports, settings]))
    return "\n\n\n".join(filter(None, [head, evaluator, *helpers])) + "\n"


def _result(output: Output) -> str:
    return f"label={_literal(output.name)}" + ("" if output.passes is None else f", score={int(output.passes)}")


def _call(node: Check, constants: dict[str, str]) -> str:
    if "not" in node:
        return _wrap("negate", [_call(node["not"], constants)])
    if "check" not in node:
        [(group, items)] = node.items()
        return _wrap(f"{group}_of", [f"lambda: {_call(item, constants)}" for item in items])
    return _wrap(node["check"], [_literal(node["field"]), *_arguments(node, constants)])


def _arguments(node: Check, constants: dict[str, str]) -> list[str]:
    def constant(name: str, value: str) -> str:
        name = f"{name}_{len(constants) + 1}" if name in constants else name
        constants[name] = value
        return name

    field = _literal(node["field"])
    text = f"span.text({field})"
    options = [f"{name}={node[name]}" for name in ("case_sensitive", "whole_word") if name in node]
    match node["check"]:
        case "contains_any" | "contains_all":
            keywords = [_literal(keyword) for keyword in node["keywords"]]
            return [text, constant("KEYWORDS", _wrap("", keywords) if keywords[1:] else f"({keywords[0]},)"), *options]
        case "exact_match" if "other_field" in node:
            return [text, f"span.text({_literal(node['other_field'])})", *options]
        case "exact_match":
            return [text, constant("EXPECTED", _literal(node["value"])), *options]
        case "regex":
            flags = "" if node["case_sensitive"] else ", re.IGNORECASE"
            return [text, constant("PATTERN", f"re.compile({_literal(node['pattern'])}{flags})"), options[-1]]
        case "json_schema":
            schema = json.loads(node["schema"]) if isinstance(node["schema"], str) else node["schema"]
            arguments = [pformat(schema, sort_dicts=False), "offline=True"]
            return [text, constant("SCHEMA", _wrap("jsonschema_rs.validator_for", arguments))]
        case "threshold":
            return [f"span.field({field})", _literal(OPERATORS[node["operator"]]), repr(node["value"])]
        case "exists":
            return [f"span.has({field})"]
    return [text]


def _literal(text: str) -> str:
    if not text.isprintable() or '"' in text or text.endswith("\\"):
        return repr(text)
    return f'r"{text}"' if "\\" in text else f'"{text}"'


def _wrap(function: str, arguments: list[str]) -> str:
    line = f"{function}({', '.join(arguments)})"
    if len(line) <= LINE_WIDTH - 30 and "\n" not in line:
        return line
    return f"{function}(\n" + "".join(indent(argument, "    ") + ",\n" for argument in arguments) + ")"


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


@cache
def _library() -> dict[str, tuple[str, set[str]]]:
    """Each function's source, and the names that it uses."""
    source = Path(__file__).with_name("library.py").read_text(encoding="utf-8")
    lines = source.splitlines()
    return {
        node.name: ("\n".join(lines[node.lineno - 1 - len(node.decorator_list) : node.end_lineno]), _names(node))
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef)
    }
