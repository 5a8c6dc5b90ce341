"""Stand-ins for what scorers import from the `judgeval` package, old and new."""

from types import GenericAlias, SimpleNamespace
from typing import Any

from .. import examples, fields
from .span import EvaluationResult
from .turn import lacks

__all__ = [
    "BaseResponse",
    "BinaryResponse",
    "CategoricalResponse",
    "Category",
    "Citation",
    "CustomExample",
    "Example",
    "ExampleCustomScorer",
    "Judge",
    "JudgevalScorer",
    "JudgmentClient",
    "NumericResponse",
    "ScorerData",
    "Trace",
    "TraceCustomScorer",
    "TraceSpan",
]

JUDGED_FIELDS = ("input", "actual_output", "expected_output")
OPTIONAL_FIELDS = frozenset({*examples.READERS, "context", "expected_tools", "example_index", "timestamp"})
FIELD_NAMES = {"actual_output": "output"}

TraceSpan = dict


class Trace:
    def __init__(self, spans: list[dict[str, Any]]) -> None:
        self.spans = spans


class Example:
    """Both generations of the class: fields are read as attributes or by key."""

    def __init__(self, _unit: dict[str, Any] | None = None, **columns: Any) -> None:
        self._unit = {"example": columns} if _unit is None else _unit

    @classmethod
    def create(cls, **columns: Any) -> "Example":
        return cls(**columns)

    def _value(self, name: str) -> Any:
        return examples.value(self._unit, name)

    def __getattr__(self, name: str) -> Any:
        value = None if name.startswith("_") else self._value(name)
        if value is None:
            # Scorers tend to turn None into "" or "None", and would then give a believable score to nothing.
            if name in JUDGED_FIELDS:
                raise fields.Missing(FIELD_NAMES.get(name, name))
            if name not in OPTIONAL_FIELDS:
                raise AttributeError(f"The example has no field named {name}.")
            lacks(name)
        return value

    def __getitem__(self, name: str) -> Any:
        value = self._value(name)
        if value is None:
            raise fields.Missing(FIELD_NAMES.get(name, name))
        return value

    def __contains__(self, name: str) -> bool:
        return self._value(name) is not None

    def get_property(self, name: str, default: Any = None) -> Any:
        value = self._value(name)
        if value is None and default is None:
            lacks(FIELD_NAMES.get(name, name))
        return default if value is None else value

    get = get_property

    @property
    def properties(self) -> dict[str, Any]:
        return examples.properties(self._unit)

    def to_dict(self) -> dict[str, Any]:
        return self.properties

    @property
    def trace(self) -> Trace | None:
        if spans := examples.trace_spans(self._unit):
            return Trace(spans)
        lacks("trace")
        return None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.properties!r})"


class CustomExample(Example):
    """Its input and outputs are objects. Text that is not a JSON object becomes `{"value": text}`."""

    def _value(self, name: str) -> Any:
        value = examples.value(self._unit, name)
        if value is None or name not in JUDGED_FIELDS:
            return value
        return as_object if isinstance(as_object := fields.parsed(value), dict) else {"value": value}


class JudgevalScorer:
    # For subclasses that never call this constructor.
    score_type = ""
    threshold = 0.5
    score = score_breakdown = reason = success = error = None
    evaluation_model = evaluation_cost = verbose_logs = additional_metadata = None
    strict_mode = include_reason = custom_example = False
    async_mode = verbose_mode = True

    _OPTIONS = tuple(
        """score score_breakdown reason success evaluation_model strict_mode async_mode verbose_mode include_reason
        custom_example error evaluation_cost verbose_logs additional_metadata""".split()  # noqa: SIM905
    )

    def __init__(
        self, score_type: str | None = None, threshold: float | None = None, *args: Any, **options: Any
    ) -> None:
        if score_type is not None:
            self.score_type = score_type
        if threshold is not None:
            if not 0 <= threshold <= 1:
                raise ValueError(f"The threshold must be between 0 and 1, not {threshold}.")
            self.threshold = threshold
        if args:
            options.update(zip(self._OPTIONS, args, strict=False))
        self.__dict__.update(options)

    def _success_check(self) -> bool | None:
        return self.success


class ScorerData(SimpleNamespace):
    pass


class JudgmentClient:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise RuntimeError(
            'Judgeweb runs the scorer itself. Remove the client, or put it under `if __name__ == "__main__":`.'
        )


class Citation:
    def __init__(self, *, span_id: str, span_attribute: str) -> None:
        self.span_id, self.span_attribute = span_id, span_attribute


class Category:
    def __init__(self, value: str, description: str = "") -> None:
        self.value, self.description = value, description


class BaseResponse:
    score_type = ""

    def __init__(self, *, value: Any, reason: str = "", citations: list[Any] | None = None) -> None:
        self.value, self.reason, self.citations = self._checked(value), reason, citations

    def _checked(self, value: Any) -> Any:
        return value

    def as_result(self) -> EvaluationResult:
        cited = [item if isinstance(item, dict) else vars(item) for item in self.citations] if self.citations else None
        score, label = (self.value, None) if self.score_type == "numeric" else (None, self.value)
        return EvaluationResult(score, label, self.reason, {"citations": cited} if cited else None)


class BinaryResponse(BaseResponse):
    score_type = "binary"

    def _checked(self, value: Any) -> bool:
        if value not in (True, False):
            raise TypeError(f"A BinaryResponse's value must be True or False, not {type(value).__name__}.")
        return bool(value)


class NumericResponse(BaseResponse):
    score_type = "numeric"

    def _checked(self, value: Any) -> float:
        return float(value)


class CategoricalResponse(BaseResponse):
    score_type = "categorical"
    categories: list[Category] = []

    def _checked(self, value: Any) -> str:
        for category in self.categories:
            if category.value == value:
                return category.value
        if self.categories:
            raise ValueError(f"{value!r} is not one of {[category.value for category in self.categories]}.")
        return str(value)


class Judge:
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]


class ExampleCustomScorer(Judge):
    pass


class TraceCustomScorer(Judge):
    pass
