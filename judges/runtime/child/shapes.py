"""Recognises the shape of the user's code, and adapts it to one call: a unit in, a result out.

Every unit gets a new instance, so nothing left on `self` reaches the next verdict.
"""

import json
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from .. import fields
from . import arguments
from .results import Refusal
from .span import Span

CO_COROUTINE = 0x80
METHODS = ("evaluate", "async_evaluate", "a_score_example", "score_example", "score")


class Adapter:
    def __init__(self, shape: str, call: Callable[[dict[str, Any]], Any], method: Any, **info: Any) -> None:
        self.call = call
        self.is_async = is_async(method)
        self.info = {"shape": shape, **info}


def is_async(method: Any) -> bool:
    code = getattr(method, "__code__", None)
    if code and code.co_flags & CO_COROUTINE:
        return True
    return hasattr(method, "__wrapped__") and is_async(method.__wrapped__)


def adapt(module: ModuleType, program: dict[str, Any]) -> Adapter:
    target = _find(module, program["class_name"])
    if isinstance(target, type) and (hasattr(target, "evaluate") or hasattr(target, "async_evaluate")):
        adapter = _evaluator(target, program)
    else:
        from . import judgeval_shapes

        make = _factory(target, program["parameters"]) if isinstance(target, type) else target
        adapter = judgeval_shapes.adapt(target, make, program["threshold"])
    adapter.info["class_name"] = target.__name__
    return adapter


def _find(module: ModuleType, class_name: str) -> Any:
    names = vars(module)
    if _is_judge(names.get(class_name)):
        return names[class_name]
    found = list(dict.fromkeys(filter(_is_judge, names.values())))
    found = [cls for cls in found if cls.__module__ == module.__name__] or found
    # A class that another one extends is its base, not the evaluator.
    found = [cls for cls in found if not any(cls in other.__mro__[1:] for other in found)]
    found = [cls for cls in found if cls.__name__ == "Evaluator"] or found
    found = [cls for cls in found if not _is_helper(cls)] or found
    if len(found) == 1:
        return found[0]
    if found:
        listed = ", ".join(cls.__name__ for cls in found)
        raise Refusal(f"There are several evaluators here ({listed}). Keep one.", _method(found[1]))
    if isinstance(names.get("judge"), FunctionType):
        return names["judge"]
    raise Refusal("No evaluator found. Define `class Evaluator` with a method `evaluate(self, span)`.")


def _is_judge(value: Any) -> bool:
    return isinstance(value, type) and _method(value) is not None


def _is_helper(cls: type) -> bool:
    return _method(cls).__name__ == "score" and not any(base.__module__.startswith("_judgeweb") for base in cls.__mro__)


def _method(cls: type) -> Any:
    return next((getattr(cls, name) for name in METHODS if callable(getattr(cls, name, None))), None)


def _factory(cls: type, parameters: dict[str, Any]) -> Callable[[], Any]:
    """Parameters go to the constructor where it takes them, and become attributes otherwise."""
    accepted = _signature(cls.__init__)[0] if isinstance(cls.__init__, FunctionType) else []  # type: ignore[misc]
    given = {name: value for name, value in parameters.items() if name in accepted}
    attributes = {name: value for name, value in parameters.items() if name not in accepted}
    for name, value in attributes.items():
        setattr(cls, name, value)

    def make() -> Any:
        instance = cls(**given)
        vars(instance).update(attributes)
        return instance

    try:
        make() if parameters else cls()
    except TypeError as error:
        if "required" not in str(error):
            raise
        raise Refusal(f"{error}. Give it a default.", cls.__init__) from None  # type: ignore[misc]
    return make if parameters else cls


def _signature(function: Any) -> tuple[list[str], dict[str, Any], int]:
    """The named arguments but `self`, their defaults, and how many can be given by position."""
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    code = function.__code__
    names = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    defaults = dict(zip(reversed(names[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False))
    own = 1 if names[:1] in (["self"], ["cls"]) else 0
    return names[own:], defaults | (function.__kwdefaults__ or {}), code.co_argcount - own


def _evaluator(cls: type, program: dict[str, Any]) -> Adapter:
    method, mapping = _method(cls), program["mapping"]
    name = "evaluate" if hasattr(cls, "evaluate") else "async_evaluate"
    names, defaults, positional = _signature(method)
    declared = _declared_parameters(cls)
    make = _factory(cls, program["parameters"])
    if not names:
        raise Refusal("evaluate() takes no named argument. Write evaluate(self, span).", method)
    if isinstance(vars(cls).get(name), FunctionType) and method.__code__.co_varnames[0] in arguments.SPAN_NAMES:
        raise Refusal("evaluate() lacks self. Write evaluate(self, span).", method)
    first = names[0]
    is_field = first in mapping or first in defaults or first in fields.SPAN_KEYS or first in arguments.SYNONYMS
    if positional and (first in arguments.SPAN_NAMES or (len(names) == 1 and not is_field)):
        if name == "evaluate":
            return Adapter("evaluator", lambda unit: make().evaluate(Span(unit)), method)
        return Adapter("evaluator", lambda unit: make().async_evaluate(Span(unit)), method)

    wanted = {
        argument: arguments.candidates(argument, mapping)
        for argument in names
        if argument in mapping or argument in fields.SPAN_KEYS or defaults.get(argument) is None
    }

    def call(unit: dict[str, Any]) -> Any:
        values = {
            argument: Span(unit) if argument == "span" else arguments.value(unit, argument, paths)
            for argument, paths in wanted.items()
        }
        return getattr(make(), name)(**values)

    return Adapter("keywords", call, method, arguments=[each for each in names if each != "span"], parameters=declared)


def _declared_parameters(cls: type) -> dict[str, Any]:
    """The class's public constants, which a version may override."""
    found = {}
    for name, value in vars(cls).items():
        if not name.startswith("_") and isinstance(value, str | int | float | list):
            try:
                if len(json.dumps(value, allow_nan=False)) < 10_000:
                    found[name] = value
            except (TypeError, ValueError):
                continue
    return found
