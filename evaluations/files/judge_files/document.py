"""What an evaluator's file holds, and its spelling as YAML."""

import re
from typing import Annotated, Any, BinaryIO, Literal

import msgspec
import yaml

from judges.runtime.types import Output
from judgeweb.errors import Invalid, TooLarge
from judgeweb.storable import clean

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 1_000_000
MAX_VERSIONS = 1000
MAX_REVIEWS = 20_000

Percentage = Annotated[float, msgspec.Meta(ge=0, le=100)]

_ADVICE = {
    "cannot start any token": "Indent with spaces, not tabs, and leave out any ``` line.",
    "Expected `str": "Put it in quotes, as in '0.1'.",
    "$.judge_type": "Use deterministic, custom or prompt.",
    "$.score_type": "Use binary, numeric or categorical.",
}
_MARKER = re.compile(rb"^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?judgeweb_evaluator:", re.MULTILINE)
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class SavedVersion(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    version: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,9}\.[0-9]{1,9}$")]
    author: str = ""
    note: str = ""
    labels: list[Output]
    settings: dict[str, Any] = {}
    """Those that differ from the defaults."""
    config: dict[str, Any] | None = None
    """Absent when it is the same as in the version before."""


class SavedGates(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    min_agreement: Percentage | None = None
    no_regressions: bool = False
    max_error_rate: Percentage | None = None
    max_changed: Percentage | None = None


class SavedReview(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A person's label, on the unit that these ids name."""

    session_id: str = ""
    trace_id: str = ""
    span_id: str = ""
    label: str | bool | float
    reviewer: Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
    note: str = ""


class Document(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    judgeweb_evaluator: Literal[1]
    name: str
    description: str = ""
    judge_type: Literal["deterministic", "custom", "prompt"]
    score_type: Literal["binary", "numeric", "categorical"]
    production: str | None = None
    shadow: str | None = None
    paused: bool = False
    gates: SavedGates | None = None
    labels: dict[str, str] = {}
    """Every label that a version has had, with its description."""
    versions: Annotated[list[SavedVersion], msgspec.Meta(min_length=1, max_length=MAX_VERSIONS)]
    reviews: Annotated[list[SavedReview], msgspec.Meta(max_length=MAX_REVIEWS)] = []


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def analyze_scalar(self, scalar: str) -> Any:
        # PyYAML would put code on one quoted line for the sake of a tab or a space at the end of a line.
        analysis = super().analyze_scalar(scalar)
        printable = scalar.replace("\n", "").replace("\t", "").isprintable()
        if "\n" in scalar and printable and not scalar.lstrip("\n").startswith("\t"):
            analysis.allow_block = True
        return analysis

    def choose_scalar_style(self) -> str:
        # Outside double quotes, these would read back as plain newlines.
        assert isinstance(self.event, yaml.ScalarEvent)
        return '"' if re.search("[\x85\u2028\u2029]", self.event.value) else super().choose_scalar_style()

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def write(document: Document) -> str:
    data = msgspec.to_builtins(document)
    for version in data["versions"]:
        version["labels"] = [{key: value for key, value in label.items() if value != ""} for label in version["labels"]]
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def is_judge_file(file: BinaryIO) -> bool:
    file.seek(0)
    # YAML may be UTF-16, which is what PowerShell makes of a command's output.
    return bool(_MARKER.search(file.read(4096).replace(b"\0", b"")))


def read(file: BinaryIO) -> Document:
    file.seek(0)
    if len(text := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise TooLarge(f"An evaluator's file can be at most {MAX_BYTES >> 20} MB.")
    try:
        _check_extent(text)
        data = clean(yaml.load(text, _Loader), limit=MAX_DEPTH)
        return msgspec.convert(_without_blanks(data), Document, strict=False)
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        advice = next((advice for sign, advice in _ADVICE.items() if sign in cause), "")
        raise Invalid(f"The evaluator's file cannot be read: {cause:.500}. {advice}".strip()) from None


def _without_blanks(data: Any) -> Any:
    """A key with nothing after it is an absent one. Settings and configs are left alone, since they can hold null."""
    if isinstance(data, list):
        return [*map(_without_blanks, data)]
    if not isinstance(data, dict):
        return data
    given = {key: value for key, value in data.items() if value is not None}
    return given | {key: _without_blanks(given[key]) for key in given.keys() & {"versions", "reviews", "gates"}}


def _check_extent(text: bytes) -> None:
    depth = 0
    for count, event in enumerate(yaml.parse(text, _Loader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("it uses an alias (*name); write the value out")
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise ValueError(f"it is over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values")
