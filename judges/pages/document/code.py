"""Code's config, to and from its form, and what loading the code fills in."""

import json
import re
from posixpath import splitext
from typing import Any

import msgspec

from judges.models import ScoreType, Version
from judges.pages.document import checks
from judges.pages.document.shape import Binding, Code, Document, File, Label, Parameter
from judges.runtime.analysis import parse
from judges.runtime.child.arguments import candidates
from judges.runtime.code import ENTRYPOINTS, CodeInfo, from_source
from judges.services import configs, drafts
from judges.services.configs import Config
from judgeweb.errors import Invalid


def show(config: Config) -> Code:
    entrypoint = config["entrypoint"]
    paths = sorted(config["files"], key=lambda path: (path != entrypoint, path))
    return Code(
        language=config.get("language") or ("python" if entrypoint.endswith(".py") else "typescript"),
        entrypoint=entrypoint,
        files=[File(path, config["files"][path]) for path in paths]
        + [File(path, binary=True) for path in config.get("binary_files") or ()],
        requirements_path=config.get("requirements_path"),
        packages=config.get("packages"),
        arguments=[Binding(name, field or "") for name, field in (config.get("mapping") or {}).items()],
        parameters=[Parameter(name, *_typed(value)) for name, value in (config.get("parameters") or {}).items()],
    )


def stored(code: Code, source: Config) -> Config:
    texts, binaries = source.get("files", {}), source.get("binary_files") or {}
    if len({file.path for file in code.files}) < len(code.files):
        raise Invalid("Two files have the same name.", field="code")
    files = {
        file.path: texts.get(file.path, "") if file.text is None else file.text
        for file in code.files
        if not file.binary
    }
    has_requirements = code.language == "python" and code.requirements_path in files
    return {
        "language": code.language,
        "entrypoint": code.entrypoint,
        "files": files,
        "binary_files": {file.path: binaries.get(file.path, "") for file in code.files if file.binary} or None,
        "requirements_path": code.requirements_path if has_requirements else None,
        "packages": code.packages,
        "mapping": {each.name: each.field.strip() for each in code.arguments if each.field.strip()} or None,
        "parameters": _parameters(code.parameters, source.get("parameters") or {}) or None,
    }


def recognise_language(code: Code) -> None:
    """Code that is pasted in the other language switches to it. Code that is neither, such as half a line, does not."""
    entry = next((file for file in code.files if file.path == code.entrypoint), None)
    if entry is None or not entry.text or code.language not in ENTRYPOINTS:
        return
    is_python = "def " in entry.text and parse(entry.text.encode()) is not None
    language = "python" if is_python else from_source(entry.text)["language"]
    if language != code.language and (is_python or language == "typescript"):
        code.language = language
        code.entrypoint = entry.path = splitext(entry.path)[0] + splitext(ENTRYPOINTS[language])[1]


def inspect(config: Config) -> CodeInfo:
    """Nothing is installed while someone types."""
    if "packages" not in config and config.get("files", {}).get(config.get("requirements_path"), "").strip():
        raise Invalid("The requirements are not installed yet.", field="code.packages")
    return configs.inspected(config)


def fill_in(document: Document, code: Code, config: Config, source: Version | None) -> None:
    """Add to the document what the code says, leaving alone what a person has set."""
    info = inspect(config)
    if source is None and "score_type" not in document.pinned and document.score_type != info.score_type:
        document.score_type, document.labels = ScoreType(info.score_type), []
    if source is None or config != source.config:
        if document.score_type == ScoreType.CATEGORICAL:
            found = [Label(each.name, each.passes, each.description, "code") for each in info.outputs]
            add_labels(document, found, replacing="code")
        offered = info.threshold is not None and "threshold" not in document.pinned
        if offered and (source is None or configs.has_threshold_of_its_code(source)):
            document.settings.threshold = info.threshold
    fields = dict.fromkeys(info.arguments, "") | {each.name: each.field for each in code.arguments if each.field}
    code.arguments = [Binding(name, field, " or ".join(candidates(name, {}))) for name, field in fields.items()]
    code.parameters = _listed_parameters(code.parameters, info, config)


def add_labels(document: Document, found: list[Label], *, replacing: str) -> None:
    kept = [label for label in document.labels if label.origin != replacing or _is_among(label, found)]
    for label in found:
        if label.passes is None:
            label.passes = drafts.guess_passes(label.name)
        same = next((each for each in kept if _is_among(each, [label])), None)
        if same is None and len(kept) < drafts.MAX_LABELS:
            kept.append(label)
        elif same is not None and same.origin == replacing:
            same.passes = label.passes
    document.labels = kept


def _is_among(label: Label, labels: list[Label]) -> bool:
    return any(label.name.casefold() == other.name.casefold() for other in labels)


def _listed_parameters(listed: list[Parameter], info: CodeInfo, config: Config) -> list[Parameter]:
    """Those that the code has now, and any other that has been given a value."""
    given = config.get("parameters") or {}
    parameters = {each.name: each for each in listed if each.name in given or each.name in info.parameters}
    for name, value in info.parameters.items():
        text, kind = _typed(value)
        # One with no value in the code is a list if the code goes through it: as text, it would give its letters.
        if not value and re.search(rf"\bin self\.{re.escape(name)}\b(?!\.)", config["files"][config["entrypoint"]]):
            kind = "list"
        parameters.setdefault(name, Parameter(name, kind=kind)).default = ", ".join(text.splitlines())
    return list(parameters.values())


def _typed(value: Any) -> tuple[str, Any]:
    """A parameter's value as text, and the kind that says how to read it back."""
    if isinstance(value, str):
        return value, "text"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return checks.join(value), "list"
    return json.dumps(value, ensure_ascii=False), "json"


def _parameters(parameters: list[Parameter], before: Config) -> Config:
    values = {}
    for at, each in enumerate(parameters):
        try:
            if each.name in before and (each.text, each.kind) == _typed(before[each.name]):
                values[each.name] = before[each.name]
            elif each.kind == "text" and each.text:
                values[each.name] = each.text
            elif each.text.strip():
                values[each.name] = checks.split(each.text) if each.kind == "list" else _json(each.text)
        except ValueError:
            wanted = "a list" if each.kind == "list" else "a number, true, false or other JSON"
            raise Invalid(f"{each.name} takes {wanted}.", field=f"code.parameters.{at}.text") from None
    return values


def _json(text: str) -> Any:
    return msgspec.json.decode(text.lower() if text.strip() in ("True", "False") else text)
