"""Which fields code reads. Any use of the unit that is not plainly a read of one field means all of them."""

import ast
from collections import Counter
from collections.abc import Iterable

from judges.runtime import fields
from judges.runtime.analysis import bound_names, parse, text_of
from judges.runtime.child import arguments
from judges.runtime.child.shapes import METHODS
from judges.runtime.sandbox.program import Program

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Ways to reach an argument, or to replace a method, without naming it.
REFLECTION = frozenset(
    """locals vars globals eval exec setattr __dict__ __getattr__ __getattribute__ __new__ __class__ __builtins__
    __import__ __init_subclass__ _getframe f_locals currentframe inspect gc importlib builtins traceback""".split()  # noqa: SIM905
)
SDK_BASES = ("object", "CodeEvaluator", "JudgevalScorer", "Judge", "ExampleCustomScorer")
EXAMPLE_FIELDS = {"input": "input", "actual_output": "output", "output": "output"}


class Unknown(Exception):
    pass


def reads(program: Program) -> frozenset[str] | None:
    modules = [name for name in program.files if name.endswith(".py")]
    tree = parse(program.files[program.entrypoint]) if modules == [program.entrypoint] else None
    if tree is None:
        return None
    try:
        return frozenset(Reader(tree, program).read())
    except (Unknown, RecursionError):
        return None


class Reader:
    def __init__(self, tree: ast.Module, program: Program) -> None:
        self.tree, self.mapping, self.class_name = tree, program.mapping, program.class_name
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self.functions = {node.name: node for node in ast.walk(tree) if isinstance(node, Function)}
        self.bindings = Counter(bound_names(tree))
        self.imported = {node.asname or node.name for node in self.parents if isinstance(node, ast.alias)}
        self.followed: set[tuple[str, str, bool]] = set()

    def read(self) -> Iterable[str]:
        entries = [name for name in METHODS if name in self.functions]
        if not entries or "judge" in self.functions or any(map(self._is_reflective, ast.walk(self.tree))):
            raise Unknown
        classes = {self.parents[self.functions[name]] for name in entries}
        cls = classes.pop()
        if classes or not isinstance(cls, ast.ClassDef) or cls.decorator_list or cls.keywords:
            raise Unknown
        bases = [ast.unparse(base).partition("[")[0] for base in cls.bases]
        if any(base not in SDK_BASES or self.bindings[base] for base in bases):
            raise Unknown
        # A class that is named anywhere may be extended or wrapped there.
        named = any(isinstance(node, ast.Name) and node.id == cls.name for node in self.parents)
        if named or self.parents[cls] is not self.tree or self.class_name not in ("", cls.name):
            raise Unknown
        for name in entries:
            yield from self._entry(self._plain_function(name))

    def _entry(self, function: Function) -> Iterable[str]:
        positional = [argument.arg for argument in function.args.posonlyargs + function.args.args][1:]
        if not function.name.endswith("evaluate"):
            if not positional:
                raise Unknown
            yield from self._uses(function, positional[0], is_span=False)
        elif positional and positional[0] in arguments.SPAN_NAMES:
            yield from self._uses(function, positional[0], is_span=True)
        elif positional:
            raise Unknown
        else:
            for argument in function.args.kwonlyargs:
                if argument.arg in ("span", "dataset_row"):
                    raise Unknown
                for path in arguments.candidates(argument.arg, self.mapping):
                    yield from _path(path)

    def _is_reflective(self, node: ast.AST) -> bool:
        names = (getattr(node, key, None) for key in ("id", "attr", "name", "module"))
        return any(isinstance(name, str) and name in REFLECTION for name in names)

    def _plain_function(self, name: str) -> Function:
        function = self.functions.get(name)
        imported = name in self.imported or "*" in self.imported
        if function is None or self.bindings[name] > 1 or function.decorator_list or imported:
            raise Unknown
        return function

    def _uses(self, function: Function, name: str, is_span: bool) -> Iterable[str]:
        if (function.name, name, is_span) in self.followed:
            return
        self.followed.add((function.name, name, is_span))
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and node.id == name:
                parent = self.parents[node]
                if isinstance(parent, ast.Call) and node in parent.args:
                    yield from self._uses(*self._receiver(parent, node), is_span)
                else:
                    yield from self._span_use(parent) if is_span else self._example_use(node)

    def _receiver(self, call: ast.Call, argument: ast.Name) -> tuple[Function, str]:
        """The function in this file that the unit is handed to, and its name there."""
        match call.func:
            case ast.Name(id=name):
                at, home = call.args.index(argument), ast.Module
            case ast.Attribute(value=ast.Name(id="self"), attr=name):
                at, home = call.args.index(argument) + 1, ast.ClassDef  # type: ignore[assignment]
            case _:
                raise Unknown
        function = self._plain_function(name)
        names = function.args.posonlyargs + function.args.args
        starred = any(isinstance(each, ast.Starred) for each in call.args)
        if starred or at >= len(names) or not isinstance(self.parents[function], home):
            raise Unknown
        return function, names[at].arg

    def _span_use(self, use: ast.AST) -> Iterable[str]:
        if not isinstance(use, ast.Attribute):
            raise Unknown
        outer = self.parents[use]
        if use.attr in fields.SPAN_KEYS:
            return [use.attr]
        if use.attr == "attributes":
            key = self._key(use, ("get",))
            return ["attributes" if key is None else f"attributes.{key}"]
        if use.attr in ("field", "text", "has") and isinstance(outer, ast.Call) and outer.func is use and outer.args:
            return _path(text_of(outer.args[0]))
        raise Unknown

    def _example_use(self, node: ast.Name) -> Iterable[str]:
        parent = self.parents[node]
        key = self._key(node, ("get", "get_property")) or (parent.attr if isinstance(parent, ast.Attribute) else "")
        if key not in EXAMPLE_FIELDS:
            raise Unknown
        return [EXAMPLE_FIELDS[key]]

    def _key(self, mapping: ast.AST, getters: tuple[str, ...]) -> str | None:
        """The literal in `mapping["key"]`, `mapping.get("key")` or `"key" in mapping`."""
        match parent := self.parents[mapping]:
            case ast.Subscript(value=value, slice=key) if value is mapping:
                return text_of(key)
            case ast.Compare(left=key, ops=[ast.In() | ast.NotIn()], comparators=[value]) if value is mapping:
                return text_of(key)
            case ast.Attribute(attr=method) if method in getters:
                call = self.parents[parent]
                if isinstance(call, ast.Call) and call.func is parent and call.args:
                    return text_of(call.args[0])
        return None


def _path(path: str | None) -> frozenset[str]:
    if path and path.startswith("example."):
        return frozenset()
    found = fields.reads(path) if path else None
    if found is None:
        raise Unknown
    return found
