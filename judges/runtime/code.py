"""Custom evaluators: their stored form, and what their code says about itself.

The config is `{language, files, binary_files, entrypoint, class_name, requirements_path, packages, mapping,
parameters}`. Only `files` (path to text) and `entrypoint` are required; `binary_files` holds base64.
"""

import ast
import re
from typing import Any

import msgspec

from judges.runtime import bundles, fields, limits, sandbox, verdicts
from judges.runtime.analysis import bound_names, labels, parse
from judges.runtime.sandbox.messages import Loaded
from judges.runtime.sandbox.pool import pool
from judges.runtime.sandbox.program import CodeError, Program
from judges.runtime.types import Halt, Output

__all__ = ["CodeError", "CodeInfo", "calls_models", "from_source", "inspect", "program"]

ENTRYPOINTS = {"python": "evaluator.py", "typescript": "evaluator.ts"}
SUFFIXES = {"python": (".py",), "typescript": (".ts", ".mts", ".js", ".mjs")}
DEFAULT_OUTPUTS = {
    "binary": (Output("true", True), Output("false", False)),
    "numeric": (Output("pass", True), Output("fail", False)),
}

_LOOKS_LIKE_TYPESCRIPT = re.compile(rb"^(export\s+\w|import\s*\{|(\w+ )?class\s+\w+(\s+extends\s+\w+)?\s*\{)", re.M)
_MODEL_CALL = re.compile(rb"\b(llm|embed)\s*\(")
_MODEL_FUNCTIONS = {"llm", "embed"}


class CodeInfo(msgspec.Struct, frozen=True):
    """`shape` is evaluator, keywords, judgeval_scorer, judge, trace_scorer, function or typescript."""

    shape: str
    class_name: str
    name: str
    score_type: str
    outputs: tuple[Output, ...]
    threshold: float | None
    arguments: tuple[str, ...]
    parameters: dict[str, Any]


def from_source(source: str, language: str | None = None) -> dict[str, Any]:
    """The config for one file of code. The language is recognised if it is not given."""
    if not language:
        data = source.encode(errors="replace")
        language = "typescript" if _LOOKS_LIKE_TYPESCRIPT.search(data) and not parse(data) else "python"
    if language not in ENTRYPOINTS:
        raise CodeError("The language must be python or typescript.")
    return {"language": language, "files": {ENTRYPOINTS[language]: source}, "entrypoint": ENTRYPOINTS[language]}


def inspect(config: dict[str, Any]) -> CodeInfo:
    """Load the code in the sandbox. Raises CodeError if it does not load, or cannot be run on this machine."""
    runnable = program(config)
    try:
        if reason := sandbox.unavailable():
            raise Halt(reason)
        child, loaded = pool.start(runnable)
    except Halt as halt:
        raise CodeError(str(halt)) from halt
    except CodeError as error:
        file = error.file if error.file in runnable.files else runnable.entrypoint
        raise CodeError(verdicts.clean(error.message), file, error.line) from None
    child.close()
    trees = _trees(config)
    score_type, outputs = _outputs(loaded, trees)
    unset = _unset_attributes(trees) if loaded.shape == "keywords" else {}
    return CodeInfo(
        shape=loaded.shape,
        class_name=verdicts.clean(loaded.class_name, 200),
        name=verdicts.clean(loaded.name, 200),
        score_type=score_type,
        outputs=outputs,
        threshold=loaded.threshold,
        arguments=tuple(verdicts.clean(name, 200) for name in loaded.arguments),
        parameters=verdicts.clean_metadata(unset | loaded.parameters),
    )


def labels_in(config: dict[str, Any]) -> tuple[Output, ...]:
    """The labels that the source writes out. Nothing is run."""
    return labels.find(_trees(config))[1]


def calls_models(config: dict[str, Any]) -> bool:
    """Whether the code names `llm` or `embed`. Code that does not is never allowed a model call."""
    return any(_names_a_model(name, text.encode(errors="replace")) for name, text in config.get("files", {}).items())


def program(config: dict[str, Any]) -> Program:
    """A config, checked, in the form that the sandbox runs."""
    try:
        files = bundles.contents(config)
        mapping = {name: path for name, path in (config.get("mapping") or {}).items() if path}
        for path in mapping.values():
            fields.check(path)
    except ValueError as error:
        raise CodeError(str(error)) from None
    entrypoint = config.get("entrypoint") or ""
    if entrypoint not in config["files"]:
        raise CodeError(f"The entrypoint “{entrypoint}” is not one of the evaluator's text files.")
    language = config.get("language") or ("python" if entrypoint.endswith(".py") else "typescript")
    if not entrypoint.endswith(SUFFIXES.get(language, ())):
        raise CodeError(f"The entrypoint “{entrypoint}” is not a {language} file.")
    return Program(
        entrypoint=entrypoint,
        files=files,
        language=language,
        class_name=config.get("class_name") or "",
        packages=tuple(config.get("packages") or ()) if language == "python" else (),
        mapping=mapping,
        parameters=config.get("parameters") or {},
        calls_models=calls_models(config),
    )


def _names_a_model(name: str, source: bytes) -> bool:
    if not name.endswith(SUFFIXES["python"] + SUFFIXES["typescript"]) or not (b"llm" in source or b"embed" in source):
        return False
    tree = parse(source) if name.endswith(".py") else None
    if tree is None:
        return bool(_MODEL_CALL.search(source))
    unshadowed = _MODEL_FUNCTIONS.difference(bound_names(tree))
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) if name in unshadowed:
                return True
            case ast.Call(func=ast.Name(id="llm" | "embed")) | ast.alias(name="llm" | "embed"):
                return True
            case ast.Attribute(value=ast.Name(id="judgeweb"), attr="llm" | "embed"):
                return True
    return False


def _trees(config: dict[str, Any]) -> list[ast.Module]:
    sources = (text.encode(errors="replace") for name, text in config["files"].items() if name.endswith(".py"))
    return list(filter(None, map(parse, sources)))


def _outputs(loaded: Loaded, trees: list[ast.Module]) -> tuple[str, tuple[Output, ...]]:
    score_type, outputs = labels.find(trees)
    score_type = loaded.score_type or score_type
    if loaded.categories:
        outputs = tuple(
            Output(verdicts.clean(name, limits.LABEL_CHARS), description=verdicts.clean(description))
            for name, description in loaded.categories
        )
    return score_type, DEFAULT_OUTPUTS.get(score_type, outputs)


def _unset_attributes(trees: list[ast.Module]) -> dict[str, Any]:
    """What code reads from `self` and never sets: Arize keeps its parameters apart from the source."""
    bound = {name for tree in trees for name in bound_names(tree)}
    return {
        node.attr: ""
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
        if node.attr not in bound and not node.attr.startswith("_")
    }
