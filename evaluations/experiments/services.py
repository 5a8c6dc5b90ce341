"""Running judges on examples, and recording scores that were given elsewhere."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import uuid4

from django.db import IntegrityError, transaction

from evaluations.datasets import rows as example_rows
from evaluations.datasets.models import Dataset, Example
from evaluations.datasets.rows import Row
from evaluations.datasets.services import discard
from evaluations.experiments.models import Experiment, LocalScore, OutsideScore, Source
from evaluations.runs.services import cancel_run, run_on
from judges.models import Judge, ScoreType, Version
from judges.runtime import verdicts
from judges.services.drafts import guess_passes
from judgeweb import sql
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, Invalid

MAX_JUDGES = 50

ScoredRow = tuple[Row, list[LocalScore]]


@transaction.atomic
def run_on_dataset(*, actor: Actor, dataset: Dataset, versions: Sequence[Version]) -> Experiment:
    """Score the examples that the dataset has now. Results that a version already has are reused."""
    dataset = actor.project.datasets.select_for_update(no_key=True).get(pk=dataset.pk)
    if not dataset.size:
        raise Conflict(f"“{dataset}” has no examples yet.")
    experiment = _create(actor, f"{dataset}, version {dataset.version}", Source.HOSTED, dataset=dataset)
    _run(actor, experiment, list(dataset.examples.values_list("pk", flat=True)), versions)
    return experiment


@transaction.atomic
def run_on_rows(*, actor: Actor, key: str, name: str, rows: Sequence[Row], versions: Sequence[Version]) -> Experiment:
    experiment = _create(actor, name, Source.HOSTED, key=key)
    _run(actor, experiment, _insert(actor.project, rows), versions)
    return experiment


@transaction.atomic
def record_local_run(*, actor: Actor, key: str, name: str, results: Sequence[ScoredRow]) -> Experiment:
    experiment = _create(actor, name, Source.LOCAL, key=key)
    _record(experiment, results)
    return experiment


@transaction.atomic
def record_legacy_run(*, actor: Actor, name: str, results: Sequence[ScoredRow], append: bool) -> Experiment:
    """The legacy SDK knows a run by its name: a known one is extended with `append`, and otherwise replaced."""
    actor.require(Role.DEVELOPER, "record a run")
    experiment = legacy_runs(actor.project, name).select_for_update(no_key=True).last()
    if experiment and not append:
        delete_experiment(actor=actor, experiment=experiment)
    if not (experiment and append):
        experiment = _create(actor, name, Source.LEGACY)
    _record(experiment, results)
    return experiment


def legacy_runs(project: Project, name: str) -> Any:
    return project.experiments.filter(source=Source.LEGACY, name=name)


@transaction.atomic
def delete_experiment(*, actor: Actor, experiment: Experiment) -> None:
    """Examples that are in no dataset and no other run go with it."""
    actor.require(Role.DEVELOPER, "delete a run")
    for run in experiment.runs.all():
        if run.is_active:
            cancel_run(actor=actor, run=run)
    own = list(experiment.examples.filter(dataset=None).values_list("pk", flat=True))
    actor.record("experiment.delete", f"Deleted the example run “{experiment}”")
    experiment.delete()
    discard(actor.project, Example.objects.filter(id__any=own))


def record_outside_score(
    *, actor: Actor, name: str, judge: Judge | None, scope: str, target: str, value: Any, reason: str, key: str | None
) -> OutsideScore:
    """If the name is a judge's, that judge's labels or threshold say whether the value passes."""
    actor.require(Role.DEVELOPER, "record a score")
    fields = verdict_of(value)
    if judge and judge.score_type == fields["score_type"]:
        spec = judge.current().spec
        is_number = judge.score_type == ScoreType.NUMERIC
        outcome = verdicts.scored(spec, score=value) if is_number else verdicts.scored(spec, value)
        fields |= {"label": outcome.label, "passed": outcome.passed}
    fields |= {"name": name, "scope": scope, "target": target, "explanation": reason, "sent_by": actor.name}
    if key is None:
        return actor.project.outside_scores.create(**fields)
    stored = actor.project.outside_scores.get_or_create(key=key, defaults=fields)[0]
    if (stored.name, stored.target, stored.label, stored.score) != (name, target, fields["label"], fields["score"]):
        raise Conflict("This key was used for a different score.", field="idempotency_key")
    return stored


def verdict_of(value: bool | float | str) -> dict[str, Any]:
    """The fields of a reported score that follow from its bare value."""
    if isinstance(value, bool):
        return {"score_type": ScoreType.BINARY, "label": str(value).lower(), "score": float(value), "passed": value}
    if isinstance(value, str):
        return {"score_type": ScoreType.CATEGORICAL, "label": value, "score": None, "passed": guess_passes(value)}
    return {"score_type": ScoreType.NUMERIC, "label": "", "score": value, "passed": None}


def _create(actor: Actor, name: str, source: str, key: str = "", dataset: Dataset | None = None) -> Experiment:
    actor.require(Role.DEVELOPER, "start a run")
    try:
        experiment = actor.project.experiments.create(
            key=key or str(uuid4()), name=name, source=source, dataset=dataset, started_by=actor.name
        )
    except IntegrityError:
        raise Conflict("A run with this id already exists.", field="id") from None
    actor.record("experiment.create", f"Started the example run “{experiment}”")
    return experiment


def _insert(project: Project, rows: Sequence[Row]) -> list[int]:
    """The SDK sends back only the columns of a dataset's example, so its copy of a span or trace is found by its id."""
    with_copies = Example.objects.filter(project=project, copied__isnull=False, dataset__isnull=False)

    def completed() -> Iterable[Row]:
        for batch in example_rows.batches(rows, 500):
            copies = dict(with_copies.filter(key__in=[row.key for row in batch]).values_list("key", "copied"))
            yield from (row._replace(copied=copies.get(row.key)) for row in batch)

    return example_rows.insert(project, None, completed()).ids


def _include(experiment: Experiment, ids: list[int]) -> None:
    table = Experiment.examples.through._meta.db_table
    statement = f"INSERT INTO {table} (experiment_id, example_id) SELECT %s, unnest(%s::bigint[])"
    sql.run(statement, experiment.pk, sql.id_array(ids))
    experiment.size += len(ids)
    experiment.save()


def _run(actor: Actor, experiment: Experiment, ids: list[int], versions: Sequence[Version]) -> None:
    if not 0 < len(versions) <= MAX_JUDGES:
        raise Invalid(f"Choose 1 to {MAX_JUDGES} evaluators.")
    _include(experiment, ids)
    for version in versions:
        run = run_on(actor=actor, version=version, scope=Example.scope, ids=sorted(ids), title=experiment.name)
        experiment.runs.add(run)


def _record(experiment: Experiment, results: Sequence[ScoredRow]) -> None:
    ids, scores = _insert(experiment.project, [row for row, _ in results]), []
    for pk, (_, given) in zip(ids, results, strict=True):
        # Two instances of one scorer class report under the same name.
        seen = Counter[str]()
        for score in given:
            seen[score.name] += 1
            score.name += f" ({seen[score.name]})" if seen[score.name] > 1 else ""
            score.experiment, score.unit_id = experiment, pk
            scores.append(score)
    experiment.scorers = list(dict.fromkeys([*experiment.scorers, *(score.name for score in scores)]))
    if len(experiment.scorers) > MAX_JUDGES:
        raise Invalid(f"A run can have at most {MAX_JUDGES} scorers.")
    _include(experiment, ids)
    LocalScore.objects.bulk_create(scores, batch_size=1_000)
