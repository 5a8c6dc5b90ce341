"""A judge as one YAML file: readable, stable from one export to the next, and free of secrets."""

import re
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, BinaryIO, Literal

import msgspec
import yaml
from django.db import transaction

from judges.models import Judge, Number, Version
from judges.runtime.types import Output
from judges.services import drafts, releases, versions
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, Invalid, NotFound, Refused, TooLarge
from judgeweb.storable import clean

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 1_000_000
MAX_VERSIONS = 1000

_MARKER = re.compile(rb"^(\xef\xbb\xbf)?judgeweb_evaluator:", re.MULTILINE)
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


class Document(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    judgeweb_evaluator: Literal[1]
    name: str
    description: str = ""
    judge_type: Literal["deterministic", "custom", "prompt"]
    score_type: Literal["binary", "numeric", "categorical"]
    production: str | None = None
    labels: dict[str, str] = {}
    """Every label that a version has had, with its description."""
    versions: Annotated[list[SavedVersion], msgspec.Meta(min_length=1, max_length=MAX_VERSIONS)]


@dataclass
class Imported:
    judge: Judge
    added: int = 0
    repeated: int = 0
    notes: list[str] = field(default_factory=list)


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


def find_judge(project: Project, name: str) -> Judge:
    judges = project.judges.select_related("production")
    if found := judges.filter(name=name).first() or judges.filter(name__iexact=name.strip()).first():
        return found
    raise NotFound(f"“{project}” has no evaluator “{name}”.", field="judge")


def export_judge(judge: Judge) -> str:
    saved, before = [], None
    for version in judge.versions.select_related("implementation").order_by("pk"):
        saved.append(_saved(version, config=None if version.config == before else version.config))
        before = version.config
    document = Document(
        judgeweb_evaluator=1,
        name=judge.name,
        description=judge.description,
        judge_type=judge.judge_type,  # type: ignore[arg-type]
        score_type=judge.score_type,  # type: ignore[arg-type]
        production=str(judge.production) if judge.production else None,
        labels=dict(judge.labels.order_by("name").values_list("name", "description")),
        versions=saved,
    )
    data = msgspec.to_builtins(document)
    for version in data["versions"]:
        version["labels"] = [{key: value for key, value in label.items() if value != ""} for label in version["labels"]]
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def is_judge_file(file: BinaryIO) -> bool:
    file.seek(0)
    return bool(_MARKER.search(file.read(4096)))


def read(file: BinaryIO) -> Document:
    file.seek(0)
    if len(text := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise TooLarge(f"An evaluator's file can be at most {MAX_BYTES >> 20} MB.")
    try:
        _check_extent(text)
        return msgspec.convert(clean(yaml.load(text, _Loader), limit=MAX_DEPTH), Document)
    except (yaml.YAMLError, ValueError) as error:
        raise Invalid(f"The evaluator's file cannot be read: {' '.join(str(error).split()):.500}") from None


@transaction.atomic
def import_judge(*, actor: Actor, document: Document) -> Imported:
    """Add the versions that the project lacks. Production is set only for a new judge, and only by an admin."""
    actor.require(Role.DEVELOPER, "import an evaluator")
    judge = actor.project.judges.filter(name=document.name.strip()).first()
    if judge and (judge.judge_type, judge.score_type) != (document.judge_type, document.score_type):
        raise Conflict(f"The project's evaluator “{judge}” is of another type. Change the name in the file.")
    is_new, config, added = judge is None, None, 0
    for saved in document.versions:
        config = saved.config or config
        try:
            judge, was_added = _add_version(actor, document, judge, msgspec.structs.replace(saved, config=config))
        except Refused as refusal:
            raise Invalid(f"Version {saved.version}: {refusal.message}") from None
        added += was_added
    assert judge is not None
    done = Imported(judge, added, len(document.versions) - added)
    if is_new:
        for label in judge.labels.filter(name__in=document.labels):
            if label.description != document.labels[label.name]:
                versions.describe_label(actor=actor, label=label, description=document.labels[label.name])
    if is_new and document.production and actor.is_admin:
        releases.promote(actor=actor, version=judge.version(Number.parse(document.production)), reason="Imported")
    elif document.production and document.production != str(judge.production):
        done.notes.append(f"The file has {document.production} in production. Here, an admin has yet to promote it.")
    if added and any(saved.settings.get("action_groups") for saved in document.versions):
        done.notes.append("Actions are not imported: their secrets and targets belong to the other project.")
    return done


def _add_version(actor: Actor, document: Document, judge: Judge | None, saved: SavedVersion) -> tuple[Judge, bool]:
    if unknown := saved.settings.keys() - set(drafts.SETTINGS):
        raise Invalid(f"there is no setting “{min(unknown)}”.")
    number = Number.parse(saved.version)
    settings: dict[str, Any] = saved.settings | {"action_groups": []}
    note = saved.note + (f" (first saved by {saved.author})" if saved.author else "")
    if saved.config is None or (judge is None and number != (0, 0)):
        raise Invalid("the first version must be 0.0, and have a config.")
    if judge and (present := judge.versions.filter(major=number.major, minor=number.minor).first()):
        if _essence(_saved(present, present.config)) != _essence(saved):
            raise Conflict(f"“{judge}” has a different version of that number. Renumber it, or change the name.")
        return judge, False
    try:
        if judge is None:
            kinds = {key: getattr(document, key) for key in ("name", "description", "judge_type", "score_type")}
            draft = drafts.new_draft(
                project=actor.project, config=saved.config, outputs=saved.labels, **kinds, **settings
            )
            # As a developer, so that 0.0 is not put in production on the way to the version that belongs there.
            versions.create_judge(actor=replace(actor, role=Role.DEVELOPER), draft=draft, note=note.strip())
        else:
            # Actions that were set up here go on as they were.
            latest = judge.latest()
            settings = _defaults() | settings | {"action_groups": latest.action_groups}
            draft = drafts.draft_from(latest, config=saved.config, outputs=saved.labels, **settings)
            versions.save_version(actor=actor, draft=draft, number=number, note=note.strip())
    except (KeyError, TypeError, AttributeError) as error:
        raise Invalid(f"its config or settings do not have the shape that an export has ({error!r:.200}).") from error
    return draft.judge, True


def _saved(version: Version, config: dict[str, Any] | None) -> SavedVersion:
    settings = {name: value for name, default in _defaults().items() if (value := getattr(version, name)) != default}
    if "action_groups" in settings:
        settings["action_groups"] = deepcopy(version.action_groups)
        # Even a webhook's address can be a secret.
        for action in (action for group in settings["action_groups"] for action in group["actions"]):
            del action["config"]
    labels = [msgspec.structs.replace(output, id="") for output in version.spec.outputs]
    return SavedVersion(
        version=str(version), author=version.author, note=version.note, labels=labels, settings=settings, config=config
    )


def _essence(saved: SavedVersion) -> tuple:
    return saved.labels, saved.config, _defaults() | saved.settings | {"action_groups": []}


def _defaults() -> dict[str, Any]:
    blank = Version()
    return {name: getattr(blank, name) for name in drafts.SETTINGS}


def _check_extent(text: bytes) -> None:
    depth = 0
    for count, event in enumerate(yaml.parse(text, _Loader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("it uses an alias (*name); write the value out")
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise ValueError(f"it is over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values")
