"""All that a child may say. Anything else is refused unread, since the child is the user's code."""

from typing import Annotated, Any, Literal

import msgspec

from judges.runtime import limits


class Row(msgspec.Struct, array_like=True, gc=False):
    index: int
    status: Literal[0, 1, 2]
    label: str | bool | None
    score: float | None
    passed: bool | None
    explanation: str
    metadata: Annotated[str, msgspec.Meta(max_length=limits.METADATA_CHARS)]
    logs: str = ""


class Loaded(msgspec.Struct):
    """What the code says about itself once it is imported."""

    shape: str
    class_name: str
    name: str = ""
    score_type: Literal["", "binary", "numeric", "categorical"] = ""
    threshold: float | None = None
    categories: list[tuple[str, str]] = []
    arguments: list[str] = []
    parameters: dict[str, Any] = {}


class Fault(msgspec.Struct):
    message: str
    file: str | None = None
    line: int | None = None


class ModelCall(msgspec.Struct):
    number: int
    unit: int
    prompt: str = ""
    system: str | None = None
    level: Literal["lite", "normal", "high"] = "lite"
    texts: list[str] | None = None


class Message(msgspec.Struct):
    rows: list[Row] = []
    ask: ModelCall | None = None
    loaded: Loaded | None = None
    fault: Fault | None = None


decode = msgspec.json.Decoder(Message).decode
