"""The document's shape. The inputs under templates/judges/editor/ bind to these names."""

from typing import Any, Literal
from uuid import UUID

from msgspec import Struct

from judges.models import Cadence, JudgeType, Scope, ScoreType


class Check(Struct):
    """One check, or with the kind `all` or `any` a group of `items`. It has the inputs of every kind."""

    kind: str
    negated: bool = False
    items: list["Check"] = []
    field: str = "output"
    keywords: str = ""
    against: Literal["value", "other_field"] = "value"
    value: str = ""
    other_field: str = ""
    pattern: str = ""
    schema: str = ""
    operator: str = "gt"
    case_sensitive: bool = False
    whole_word: bool = False


class File(Struct):
    """With no `text`, it is the file as the source version has it."""

    path: str
    text: str | None = None
    binary: bool = False


class Binding(Struct):
    """The field that an argument of code, or a variable of a prompt, is given. `default` is a hint for an empty one."""

    name: str
    field: str = ""
    default: str = ""


class Parameter(Struct):
    name: str
    text: str = ""
    kind: Literal["text", "list", "json"] = "text"
    default: str = ""


class Code(Struct):
    language: str
    entrypoint: str
    files: list[File]
    requirements_path: str | None = None
    packages: list[str] | None = None
    arguments: list[Binding] = []
    parameters: list[Parameter] = []


class Prompt(Struct):
    text: str
    variables: list[Binding] = []
    reasoning_level: str = "lite"
    provider: str = ""
    model: str = ""
    min_score: int | float | None = 0
    max_score: int | float | None = 1
    temperature: int | float | None = None
    max_tokens: int | float | None = None


class Label(Struct):
    """`origin` says where a label was found. One that a person has set or saved has none, and stays."""

    name: str
    passes: bool | None = None
    description: str = ""
    origin: Literal["", "code", "test"] = ""


class Settings(Struct):
    threshold: float | None
    higher_is_better: bool
    scope: Scope
    filter: str
    triggers: Any
    span_filter: str
    cadence: Cadence
    sampling_rate: float | None
    environments: list[str] | None
    session_count_enabled: bool | None
    session_min_traces: float | None
    session_idle_enabled: bool | None
    session_max_wait_minutes: float | None
    action_groups: list[dict[str, Any]]


class Origin(Struct):
    """The version being edited, and the judge's latest when the editing began."""

    judge: UUID
    version: str
    latest: str


class Document(Struct):
    """`pinned` names what a person has chosen, and the code therefore no longer fills in."""

    name: str
    description: str
    judge_type: JudgeType
    score_type: ScoreType
    labels: list[Label]
    settings: Settings
    origin: Origin | None = None
    checks: Check | None = None
    code: Code | None = None
    prompt: Prompt | None = None
    pinned: list[str] = []
