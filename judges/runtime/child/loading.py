"""Imports the user's code, with stand-ins for the SDKs that it may have been written against."""

import builtins
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from .models import ModelError, embed, llm
from .span import EvaluationResult, Span
from .turn import Skip

WITHOUT_IMPORT = {
    "EvaluationResult": EvaluationResult,
    "ModelError": ModelError,
    "Skip": Skip,
    "Span": Span,
    "embed": embed,
    "llm": llm,
}


class CodeEvaluator:
    """Arize's base class."""


class StandIns:
    """Every module of an SDK offers all of its names, since they moved between releases."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in ("arize", "judgeval", "judgeweb"):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__.startswith("judgeval"):
            from . import judgeval

            vars(module).update({name: getattr(judgeval, name) for name in judgeval.__all__})
        else:
            vars(module).update(WITHOUT_IMPORT, CodeEvaluator=CodeEvaluator, Evaluator=CodeEvaluator)
            vars(module).update(JSONSerializable=Any)


class Provided:
    """Finds the few of our own dependencies that evaluators may use, whose parent folder they cannot list."""

    def __init__(self, folders: dict[str, str]) -> None:
        self.folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.folders:
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, f"{self.folders[name]}/__init__.py")


class EntrypointLoader(SourceFileLoader):
    """Serves the source to the compiler and to tracebacks, since a lone file is never written to disk."""

    def __init__(self, name: str, path: str, source: str) -> None:
        super().__init__(name, path)
        self.source = source

    def get_source(self, fullname: str) -> str:
        return self.source


def file_names(program: dict[str, Any]) -> dict[str, str]:
    """The user's name for each path that a traceback may show."""
    return {f"{program['folder']}/{name}": name for name in program["names"]}


def load(program: dict[str, Any]) -> ModuleType:
    vars(builtins).update(WITHOUT_IMPORT, exit=sys.exit, quit=sys.exit)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), StandIns())
    sys.meta_path.append(Provided(program["provided"]))
    sys.dont_write_bytecode = True
    path = f"{program['folder']}/{program['entrypoint']}"
    name = "__evaluator__"
    if program["packages"]:
        sys.path += program["packages"]
        # Some packages, such as nltk, will not import unless they can name a home folder.
        os.environ["HOME"] = "/nonexistent"
    if len(program["names"]) > 1:
        # After the standard library, so that a bundle's types.py or json.py breaks nothing.
        sys.path += [program["folder"], path.rpartition("/")[0]]
        name = program["entrypoint"].removesuffix(".py").replace("/", ".")
        if name.partition(".")[0] in sys.stdlib_module_names or _is_installed(name, program["packages"]):
            name = "__evaluator__"
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = path, name.rpartition(".")[0]
    module.__loader__ = EntrypointLoader(name, path, program["source"])
    if module.__package__:
        import_module(module.__package__)
    exec(compile(program["source"], path, "exec", dont_inherit=True), vars(module))
    return module


def _is_installed(name: str, packages: list[str]) -> bool:
    return PathFinder.find_spec(name.partition(".")[0], packages) is not None
