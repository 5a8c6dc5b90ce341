"""The span that an `Evaluator` receives, and the result that it returns."""

from typing import Any

from .. import examples, fields
from .turn import lacks


class EvaluationResult:
    """Score comes first, as in Arize's class of this name."""

    __slots__ = ("explanation", "label", "metadata", "passed", "score")

    def __init__(
        self, score: Any = None, label: Any = None, explanation: Any = None, metadata: Any = None, passed: Any = None
    ) -> None:
        self.score = score
        self.label = label
        self.explanation = explanation
        self.metadata = metadata
        self.passed = passed

    def __repr__(self) -> str:
        return f"EvaluationResult(score={self.score!r}, label={self.label!r}, explanation={self.explanation!r})"


class Attributes(dict):
    __slots__ = ()
    prefix = "attributes"

    def __missing__(self, key: str) -> Any:
        raise fields.Missing(f"{self.prefix}.{key}")


class Columns(Attributes):
    __slots__ = ()
    prefix = "example"


class Span:
    """A span, or a trace or session seen through its root."""

    __slots__ = ("_attributes", "_unit")

    def __init__(self, unit: dict[str, Any]) -> None:
        self._unit = unit
        self._attributes: Attributes | None = None

    @property
    def attributes(self) -> Attributes:
        if self._attributes is None:
            self._attributes = Attributes(self._unit.get("attributes") or ())
        return self._attributes

    @property
    def example(self) -> Columns:
        return Columns(self._unit.get("example") or ())

    @property
    def spans(self) -> list["Span"]:
        return [Span(span) for span in self._unit.get("spans") or [self._unit]]

    @property
    def root(self) -> "Span":
        return self

    @property
    def turns(self) -> list["Exchange"]:
        turns = self._unit.get("turns") or [self._unit]
        return [Exchange(input=turn.get("input"), output=turn.get("output")) for turn in turns]

    @property
    def tool_name(self) -> str | None:
        return examples.tool_name(self._unit)

    def field(self, path: str) -> Any:
        return fields.resolve(self._unit, path)

    def text(self, path: str) -> str:
        return fields.as_text(fields.resolve(self._unit, path))

    def has(self, path: str) -> bool:
        try:
            fields.resolve(self._unit, path)
        except fields.Missing:
            return False
        return True

    def __repr__(self) -> str:
        return f"Span({self._unit!r})"


class Exchange(dict):
    """One turn of a conversation, read as `turn.input` or `turn["input"]`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"A turn has input and output, not {name}.")
        if self[name] is None:
            lacks(f"a turn's {name}")
        return self[name]


def _span_property(key: str) -> property:
    def read(span: Span) -> Any:
        value = span._unit.get(key)
        if value is None and key != "parent_id":
            lacks(key)
        return value

    return property(read)


for _key in fields.SPAN_KEYS:
    setattr(Span, _key, _span_property(_key))
