"""Finds the labels that code can return, so that nobody has to type them twice."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from judges.runtime import limits
from judges.runtime.analysis import text_of
from judges.runtime.types import Output

RESULT_ARGUMENTS = ("score", "label", "explanation", "metadata", "passed")
ENTRY_POINTS = ("evaluate", "async_evaluate", "judge")
MAX_PLACES = 100

Result = dict[str, ast.expr]


def find(trees: list[ast.Module]) -> tuple[str, tuple[Output, ...]]:
    """The score type that the code suggests, and its labels in the order written."""
    passes: dict[str, set[bool | None]] = defaultdict(set)
    kinds = set()
    for tree in trees:
        assigned = _assignments(tree)
        with suppress(RecursionError):
            for result in _results(tree)[:MAX_PLACES]:
                kinds.add("categorical" if "label" in result else "binary" if "answer" in result else "numeric")
                for label, score in _pairs(result.get("label"), result.get("passed", result.get("score")), assigned):
                    if name := label.strip()[: limits.LABEL_CHARS]:
                        passes[name].add(_passes(score))
    outputs = tuple(Output(name, seen.pop() if len(seen) == 1 else None) for name, seen in passes.items())
    return next((kind for kind in ("categorical", "numeric", "binary") if kind in kinds), "categorical"), outputs


def _results(tree: ast.Module) -> list[Result]:
    found: list[tuple[int, Result]] = []
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id="EvaluationResult") | ast.Attribute(attr="EvaluationResult")):
                named = {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
                found.append((node.lineno, dict(zip(RESULT_ARGUMENTS, node.args, strict=False)) | named))
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) if name in ENTRY_POINTS:
                returns = (each for each in ast.walk(node) if isinstance(each, ast.Return) and each.value)
                found += [(each.lineno, result) for each in returns if (result := _bare_result(each.value))]
    return [result for _, result in sorted(found, key=lambda pair: pair[0])]


def _bare_result(value: ast.expr | None) -> Result | None:
    """What a returned dict, pair or plain value stands for."""
    match value:
        case ast.Dict(keys=keys, values=values):
            entries = {text_of(key) or "": item for key, item in zip(keys, values, strict=True)}
            return _bare_result(entries["value"]) if "value" in entries else entries
        case ast.Tuple(elts=[first, _]):
            return _bare_result(first)
        case ast.Constant(value=str()) | ast.IfExp(body=ast.Constant(value=str())):
            return {"label": value}
        case ast.Constant(value=bool()) | ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
            return {"answer": value}
        case ast.Call(func=ast.Name(id="bool" | "any" | "all")):
            return {"answer": value}
        case ast.Constant(value=int() | float()) | ast.BinOp() | ast.Call(func=ast.Name(id="len" | "float" | "round")):
            return {"score": value}
    return None


def _assignments(tree: ast.Module) -> dict[str, list[ast.expr]]:
    assigned = defaultdict(list)
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                assigned[name].append(value)
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
                for target, value in zip(names, values, strict=False):
                    assigned[getattr(target, "id", "")].append(value)
    return assigned


def _pairs(
    label: ast.expr | None, score: ast.expr | None, assigned: dict[str, list[ast.expr]]
) -> Iterable[tuple[str, ast.expr | None]]:
    """Each literal label, with the score that goes with it."""
    scores = assigned.get(score.id, [])[:MAX_PLACES] if isinstance(score, ast.Name) else []
    if isinstance(label, ast.Name):
        labels = assigned.get(label.id, [])[:MAX_PLACES]
        for each in labels:
            # Assigned side by side, they belong together.
            beside = sorted(scores, key=lambda node: abs(node.lineno - each.lineno))
            yield from _pairs(each, beside[0] if len(beside) == len(labels) else score, {})
    elif isinstance(label, ast.IfExp):
        yes, no = _branches(label.test, score)
        if yes is None and len(scores) == 1:
            yes, no = _branches(label.test, scores[0])
        yield from _pairs(label.body, yes, assigned)
        yield from _pairs(label.orelse, no, assigned)
    elif (text := text_of(label)) is not None:
        yield text, score


def _branches(test: ast.expr, score: ast.expr | None) -> tuple[ast.expr | None, ast.expr | None]:
    """The score when a condition holds and when it does not, if the score hangs on that same condition."""
    if score is not None and ast.dump(score) == ast.dump(test):
        return ast.Constant(1), ast.Constant(0)
    match score:
        case ast.IfExp() if ast.dump(score.test) == ast.dump(test):
            return score.body, score.orelse
        case ast.Call(func=ast.Name(id="int" | "float" | "bool"), args=[inner]):
            return _branches(test, inner)
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            yes, no = _branches(test, inner)
            return no, yes
        case ast.Constant():
            return score, score
    return None, None


def _passes(score: ast.expr | None) -> bool | None:
    match score:
        case ast.Constant(value=int() | float() as value):
            return value >= 0.5
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant()):
            return False
    return None
