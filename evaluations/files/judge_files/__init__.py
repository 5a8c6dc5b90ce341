"""A judge as one YAML file: readable, stable from one export to the next, and free of secrets."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from django.db import transaction

from evaluations.files.judge_files import actions, reviews
from evaluations.files.judge_files.document import Document, SavedGates, SavedVersion, is_judge_file, read, write
from evaluations.review.models import Gates
from evaluations.review.services import set_gates
from judges.models import Judge, Number, Version
from judges.services import drafts, releases, versions
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, Invalid, NotFound, Refused

__all__ = ["export_judge", "find_judge", "import_judge", "is_judge_file", "read"]


@dataclass
class Imported:
    judge: Judge
    added: int = 0
    repeated: int = 0
    labelled: int = 0
    notes: list[str] = field(default_factory=list)


def find_judge(project: Project, name: str) -> Judge:
    judges = project.judges.select_related("production")
    if found := judges.filter(name=name).first() or judges.filter(name__iexact=name.strip()).first():
        return found
    raise NotFound(f"“{project}” has no evaluator “{name}”.", field="judge")


def export_judge(judge: Judge) -> str:
    saved, before, exporter = [], None, actions.Exporter(judge.project)
    for version in judge.versions.select_related("implementation").order_by("pk"):
        saved.append(_saved(version, config=None if version.config == before else version.config))
        if version.action_groups:
            saved[-1].settings["action_groups"] = exporter.groups(version.action_groups)
        before = version.config
    document = Document(
        judgeweb_evaluator=1,
        name=judge.name,
        description=judge.description,
        judge_type=judge.judge_type,  # type: ignore[arg-type]
        score_type=judge.score_type,  # type: ignore[arg-type]
        production=str(judge.production) if judge.production else None,
        shadow=str(judge.shadow) if judge.shadow else None,
        paused=judge.paused,
        gates=_gates(judge),
        labels=dict(judge.labels.order_by("name").values_list("name", "description")),
        versions=saved,
        reviews=reviews.export_reviews(judge),
    )
    kept, total = len(document.reviews), judge.reviews.count()
    remark = f"# These are the latest {kept:,} of {total:,} people's labels.\n" if kept < total else ""
    return write(document) + remark


@transaction.atomic
def import_judge(*, actor: Actor, document: Document) -> Imported:
    """Add the versions and people's labels that the project lacks. Only a new judge takes the rest from the file."""
    actor.require(Role.DEVELOPER, "import an evaluator")
    judge = actor.project.judges.filter(name=document.name.strip()).first()
    if judge and (judge.judge_type, judge.score_type) != (document.judge_type, document.score_type):
        raise Conflict(f"The project's evaluator “{judge}” is of another type. Change the name in the file.")
    is_new, importer, added = judge is None, actions.Importer(actor), 0
    before = SavedVersion(version="", labels=[])
    for saved in document.versions:
        whole = msgspec.structs.replace(saved, config=saved.config or before.config)
        try:
            if not (judge and _has_version(judge, whole)):
                judge, added = _add_version(importer, document, judge, whole, before), added + 1
        except Refused as refusal:
            raise Invalid(f"Version {saved.version}: {refusal.message}") from None
        before = whole
    assert judge is not None
    if is_new:
        _set_up(actor, judge, document)
    labelled, notes = reviews.import_reviews(actor, judge, document.reviews)
    notes = [*_left_to_an_admin(judge, document), *importer.notes, *notes]
    return Imported(judge, added, len(document.versions) - added, labelled, notes)


def _set_up(actor: Actor, judge: Judge, document: Document) -> None:
    for label in judge.labels.filter(name__in=document.labels):
        if label.description != document.labels[label.name]:
            versions.describe_label(actor=actor, label=label, description=document.labels[label.name])
    if not actor.is_admin:
        return
    if document.paused:
        releases.set_paused(actor=actor, judge=judge, paused=True)
    if document.production:
        releases.promote(actor=actor, version=judge.version(Number.parse(document.production)), reason="Imported")
    if document.shadow:
        releases.set_shadow(actor=actor, judge=judge, version=judge.version(Number.parse(document.shadow)))
    # After the promotion, which has no evidence here to pass them with.
    if document.gates:
        set_gates(actor=actor, judge=judge, **msgspec.structs.asdict(document.gates))


def _left_to_an_admin(judge: Judge, document: Document) -> Iterator[str]:
    if document.production and document.production != str(judge.production):
        yield f"The file has {document.production} in production. Here, an admin has yet to promote it."
    if document.gates not in (None, SavedGates(), _gates(judge)):
        rules = Gates(**msgspec.to_builtins(document.gates)).rules
        yield f"Here, an admin has yet to set the file's gates: {'; '.join(rules.values())}."


def _has_version(judge: Judge, saved: SavedVersion) -> bool:
    number = Number.parse(saved.version)
    present = judge.versions.filter(major=number.major, minor=number.minor).first()
    if present and _essence(_saved(present, present.config)) != _essence(saved):
        raise Conflict(f"“{judge}” has a different version of that number. Renumber it, or change the name.")
    return present is not None


def _add_version(
    importer: actions.Importer, document: Document, judge: Judge | None, saved: SavedVersion, before: SavedVersion
) -> Judge:
    if unknown := saved.settings.keys() - set(drafts.SETTINGS):
        raise Invalid(f"there is no setting “{min(unknown)}”.")
    actor, number, settings = importer.actor, Number.parse(saved.version), _defaults() | saved.settings
    note = (saved.note + (f" (first saved by {saved.author})" if saved.author else "")).strip()
    if saved.config is None or (judge is None and number != (0, 0)):
        raise Invalid("the first version must be 0.0, and have a config.")
    latest = judge.latest() if judge else None
    try:
        settings["action_groups"] = importer.groups(
            settings["action_groups"], before.settings.get("action_groups", []), latest.action_groups if latest else []
        )
        if latest is None:
            kinds = {key: getattr(document, key) for key in ("name", "description", "judge_type", "score_type")}
            draft = drafts.new_draft(
                project=actor.project, config=saved.config, outputs=saved.labels, **kinds, **settings
            )
            # As a developer, so that 0.0 is not put in production on the way to the version that belongs there.
            versions.create_judge(actor=replace(actor, role=Role.DEVELOPER), draft=draft, note=note)
        else:
            draft = drafts.draft_from(latest, config=saved.config, outputs=saved.labels, **settings)
            versions.save_version(actor=actor, draft=draft, number=number, note=note)
    except (KeyError, TypeError, AttributeError) as error:
        raise Invalid(f"its config or settings do not have the shape that an export has ({error!r:.200}).") from error
    return draft.judge


def _gates(judge: Judge) -> SavedGates | None:
    gates = Gates.objects.filter(judge=judge).first()
    return msgspec.convert(gates, SavedGates, from_attributes=True) if gates and gates.rules else None


def _saved(version: Version, config: dict[str, Any] | None) -> SavedVersion:
    """Without its actions, whose stored form has secrets."""
    settings = {name: value for name, default in _defaults().items() if (value := getattr(version, name)) != default}
    settings.pop("action_groups", None)
    labels = [msgspec.structs.replace(output, id="") for output in version.spec.outputs]
    return SavedVersion(
        version=str(version), author=version.author, note=version.note, labels=labels, settings=settings, config=config
    )


def _essence(saved: SavedVersion) -> tuple:
    return saved.labels, saved.config, _defaults() | saved.settings | {"action_groups": []}


def _defaults() -> dict[str, Any]:
    blank = Version()
    return {name: getattr(blank, name) for name in drafts.SETTINGS}
