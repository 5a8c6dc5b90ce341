"""From a version to a document, and from a document to a draft."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec

from judges.models import JudgeType, Version
from judges.pages.document import checks, code, prompt
from judges.pages.document.shape import Document, Label, Origin, Settings
from judges.pages.lookup import find_judge, find_version
from judges.providers import pins
from judges.runtime.types import Output
from judges.services import actions, drafts
from judges.services.configs import Config
from judgeweb.accounts.access import PageRequest
from judgeweb.errors import Invalid

_ESCAPED_NUL = re.compile(r"(?<!\\)(\\\\)*\\u0000")


@dataclass
class Edit:
    """A document that was sent, and the version that it began from."""

    request: PageRequest
    document: Document
    source: Version | None

    def draft(self) -> Version:
        """Raises Invalid, whose `field` is a path in the document. Fills the document in from its code or prompt."""
        document, source = self.document, self.source
        if document.code:
            code.recognise_language(document.code)
        config = self._config()
        if document.code:
            code.fill_in(document, document.code, config, source)
        settings = self._settings()
        outputs = [Output(label.name.strip(), label.passes, label.description) for label in document.labels]
        if source:
            draft = drafts.draft_from(source, config=config, outputs=outputs, **settings)
        else:
            draft = drafts.new_draft(
                project=self.request.project,
                name=document.name.strip(),
                description=document.description.strip(),
                judge_type=document.judge_type,
                score_type=document.score_type,
                config=config,
                outputs=outputs,
                **settings,
            )
        document.labels = document.labels or _labels(draft)
        return draft

    def _config(self) -> Config:
        """The source's config, with only those keys changed whose inputs were."""
        base = self.source.config if self.source else {}
        before = _stored(show(self.source), base) if self.source else {}
        changed = {key: value for key, value in _stored(self.document, base).items() if value != before.get(key)}
        config = {key: value for key, value in (base | changed).items() if value is not None or key not in changed}
        return pins.unpinned_if_changed(config, base)

    def _settings(self) -> dict[str, Any]:
        settings = msgspec.to_builtins(self.document.settings)
        for name in ("threshold", "sampling_rate"):
            if settings[name] is None:
                raise Invalid("Enter a number.", field=f"settings.{name}")
        if self.source and settings["action_groups"] == actions.masked(self.source.action_groups):
            del settings["action_groups"]
        return settings


def read(request: PageRequest) -> Edit:
    text = request.POST.get("document", "")
    if _ESCAPED_NUL.search(text):
        raise Invalid("The text holds a NUL character, which cannot be stored. Remove it.")
    try:
        document = msgspec.json.decode(text, type=Document)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"The editor's content could not be read: {error}.") from None
    origin = document.origin
    source = find_version(find_judge(request, origin.judge), origin.version) if origin else None
    if source:
        document.judge_type = JudgeType(source.judge.judge_type)
    parts = {"deterministic": document.checks, "custom": document.code, "prompt": document.prompt}
    if [kind for kind, part in parts.items() if part] != [document.judge_type]:
        raise Invalid("The editor's content does not fit this type of evaluator. Reload the page.")
    return Edit(request, document, source)


def show(version: Version) -> Document:
    """A saved version or a draft, without its secrets."""
    judge, config = version.judge, version.config
    settings = {name: getattr(version, name) for name in drafts.SETTINGS}
    settings["action_groups"] = actions.masked(version.action_groups)
    document = Document(
        name=judge.name,
        description=judge.description,
        judge_type=JudgeType(judge.judge_type),
        score_type=judge.score_type,  # type: ignore[arg-type]
        labels=_labels(version),
        settings=Settings(**settings),
        origin=Origin(judge.pk, str(version), str(judge.latest())) if version.pk else None,
    )
    match judge.judge_type:
        case JudgeType.DETERMINISTIC:
            document.checks = checks.show(config["expression"])
        case JudgeType.CUSTOM:
            document.code = code.show(config)
            for label in document.labels:
                label.origin = "" if version.pk or label.description else "code"
        case _:
            document.prompt = prompt.show(config)
    return document


def _labels(version: Version) -> list[Label]:
    return [Label(output.name, output.passes, output.description) for output in version.spec.outputs]


def _stored(document: Document, source: Config) -> Config:
    if document.checks:
        return checks.stored(document.checks)
    if document.code:
        return code.stored(document.code, source)
    assert document.prompt
    return prompt.stored(document.prompt)
