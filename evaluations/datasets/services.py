"""Creating datasets, and adding and removing their examples."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize

from evaluations.datasets import rows as example_rows
from evaluations.datasets.models import Dataset, Example
from evaluations.datasets.rows import Row
from evaluations.scoring.models import Result
from judges.models import Version
from judgeweb import storable
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, Invalid, NotFound
from judgeweb.names import one_line

MAX_NAME_LENGTH = 200


class Added(NamedTuple):
    ids: list[str]
    """The API's id of every row, also of those that the dataset already had."""
    added: int
    version: int


def find_dataset(project: Project, id_or_name: str) -> Dataset:
    match = Q(name=id_or_name.strip())
    with suppress(ValueError):
        match |= Q(pk=UUID(id_or_name))
    if dataset := project.datasets.filter(match).first():
        return dataset
    raise NotFound(f"This project has no dataset “{id_or_name}”.")


def ensure_dataset(*, actor: Actor, name: str) -> Dataset:
    """The dataset with this name, which is created if there is none."""
    return _get_or_create(actor, name)[0]


@transaction.atomic
def create_dataset(
    *, actor: Actor, name: str, schema: dict[str, Any] | None = None, rows: Iterable[Row] = (), overwrite: bool = False
) -> Dataset:
    """Overwriting replaces the schema and the examples. It keeps the id, which evaluators' actions may name."""
    if schema is not None:
        example_rows.validator(schema)
    dataset, is_new = _get_or_create(actor, name)
    if not (is_new or overwrite):
        raise Conflict(f"A dataset named “{dataset}” already exists.", field="name")
    _take(actor, dataset)
    if not is_new:
        discard(actor.project, dataset.examples.all())
        actor.record("dataset.overwrite", f"Overwrote the dataset “{dataset}”")
    dataset.schema = schema
    inserted = example_rows.insert(actor.project, dataset, example_rows.checked(dataset, rows))
    _new_version(actor, dataset, len(inserted.ids))
    return dataset


@transaction.atomic
def add_rows(*, actor: Actor, dataset: Dataset, rows: Iterable[Row | dict[str, Any]]) -> Added:
    """Add all of the rows or none. A dict is a row's columns. A row that the dataset has is not added again."""
    _take(actor, dataset)
    return _add(actor, dataset, example_rows.checked(dataset, map(_as_row, rows)))


@transaction.atomic
def add_units(*, actor: Actor, dataset: Dataset, scope: str, ids: Collection[int]) -> Added:
    """Add a copy of each span, trace or session, whatever the schema says. An unchanged one is not added again."""
    _take(actor, dataset)
    return _add(actor, dataset, example_rows.of_units(dataset, scope, dict.fromkeys(ids)))


@transaction.atomic
def remove_example(*, actor: Actor, dataset: Dataset, example_id: int) -> None:
    _take(actor, dataset)
    example = dataset.examples.filter(pk=example_id)
    if example.exists():
        discard(actor.project, example)
        _new_version(actor, dataset, dataset.size - 1)
        actor.record("dataset.remove", f"Removed an example from “{dataset}”")


@transaction.atomic
def delete_dataset(*, actor: Actor, dataset: Dataset) -> None:
    _take(actor, dataset)
    discard(actor.project, dataset.examples.all())
    actor.record("dataset.delete", f"Deleted the dataset “{dataset}”")
    dataset.delete()


def discard(project: Project, examples: QuerySet[Example]) -> None:
    """Delete examples with their results. Those that an example run shows only leave their dataset."""
    unused = list(examples.filter(experiments=None).values_list("pk", flat=True))
    examples.update(dataset=None)
    Result.objects.filter(version__in=Version.objects.filter(judge__project=project), unit_id__any=unused).delete()
    for batch in example_rows.batches(unused, 5_000):
        Example.objects.filter(id__any=batch).only("pk").delete()


def _get_or_create(actor: Actor, name: str) -> tuple[Dataset, bool]:
    actor.require(Role.DEVELOPER, "create a dataset")
    name = one_line(name, MAX_NAME_LENGTH)
    dataset, is_new = actor.project.datasets.get_or_create(name=name, defaults={"created_by": actor.name})
    if is_new:
        actor.record("dataset.create", f"Created the dataset “{dataset}”")
    return dataset, is_new


def _take(actor: Actor, dataset: Dataset) -> None:
    actor.require(Role.DEVELOPER, "change a dataset")
    try:
        dataset.refresh_from_db(from_queryset=actor.project.datasets.select_for_update(no_key=True))
    except Dataset.DoesNotExist:
        raise NotFound(f"The dataset “{dataset}” has been deleted.") from None


def _as_row(row: Row | dict[str, Any]) -> Row:
    try:
        return row if isinstance(row, Row) else Row(storable.clean(row))
    except storable.TooDeep as error:
        raise Invalid(f"In one row, {error}.") from None


def _add(actor: Actor, dataset: Dataset, rows: Iterable[Row]) -> Added:
    inserted = example_rows.insert(actor.project, dataset, rows)
    if added := len(inserted.ids):
        _new_version(actor, dataset, dataset.size + added)
        actor.record("dataset.add", f"Added {added:,} example{pluralize(added)} to “{dataset}”")
    return Added(inserted.keys, added, dataset.version)


def _new_version(actor: Actor, dataset: Dataset, size: int) -> None:
    dataset.size, dataset.version = size, dataset.version + 1
    dataset.save()
    dataset.changes.create(version=dataset.version, size=size, author=actor.name)
