"""Score stored units with a version, and store the results: one for each version and unit, whoever else is at it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec
from django.db import IntegrityError, connection, transaction
from django.db.models import DateTimeField, F, Func, IntegerField, Value
from django.db.models.functions import Coalesce

from evaluations.datasets.models import Example
from evaluations.keeping import keep_units
from evaluations.scoring import selection, units
from evaluations.scoring.fetching import fetch
from evaluations.scoring.models import Result
from judges import scoring
from judges.models import Version
from judges.providers.gateway import Payer
from judges.runtime.types import Halt, Interrupted, Outcome
from judgeweb.work import release_connection

BATCH_BYTES = 16_000_000

NOTHING_TO_SEE = Outcome("skipped", explanation="It has no finished span that this evaluator sees.")

_STATUS_AND_LABEL = attrgetter("outcome.status", "outcome.label")


def _bytes(function: str, column: str) -> Coalesce:
    return Coalesce(Func(column, function=function, output_field=IntegerField()), 0)


_SIZES: dict[str, Any] = {
    "span": _bytes("pg_column_size", "attributes") + _bytes("octet_length", "input") + _bytes("octet_length", "output"),
    "trace": F("span_count") * 8_000,
    "session": F("trace_count") * 40_000,
    "example": _bytes("pg_column_size", "data") + _bytes("pg_column_size", "copied"),
}


class Judged(msgspec.Struct, gc=False):
    unit_id: int
    revision: int
    unit_time: datetime | None
    outcome: Outcome


@dataclass
class Scored:
    """`fresh` awaits `store`. `kept` has the (status, label) of results that the version already had, by unit."""

    version: Version
    scope: str
    redo: Collection[str]
    fresh: list[Judged] = field(default_factory=list)
    kept: dict[int, tuple[str, str]] = field(default_factory=dict)
    replaces: bool = False
    halt: Halt | None = None
    unreached: list[int] = field(default_factory=list)

    def counts(self) -> Counter[tuple[str, str]]:
        fresh = Counter(map(_STATUS_AND_LABEL, self.fresh))
        return Counter(self.kept.values()) + fresh

    def ids_with(self, status: str) -> list[int]:
        fresh = [judged.unit_id for judged in self.fresh if judged.outcome.status == status]
        return fresh + [pk for pk, result in self.kept.items() if result[0] == status]


def score_units(
    version: Version,
    scope: str,
    ids: Collection[int],
    *,
    redo: Collection[str] = (),
    payer: Payer | None = None,
    examples: Mapping[int, dict] | None = None,
) -> Scored:
    """Score those of the units that have no up-to-date result, or one whose status is in `redo`. Writes nothing.

    Call it outside a transaction: it can take long. Raises `Halt` if nothing can be scored. A `payer` that is halted
    part of the way keeps the verdicts that it has paid for: see `halt` and `unreached` in what is returned.
    """
    scored = Scored(version, scope, redo)
    ids = set(ids)
    existing = _existing(version, ids)
    due = []
    for header in _headers(scope, ids):
        had = existing.get(header[0])
        if had is None or _outdated(had, header[1], redo):
            due.append(header)
            scored.replaces |= had is not None
        else:
            scored.kept[header[0]] = had[1:]
    for batch in _batches(due):
        try:
            outcomes = judge(version, scope, {header[0] for header in batch}, payer=payer, examples=examples)
        except Interrupted as stop:
            if payer is None:
                raise
            done = dict(stop.done)
            scored.fresh += [Judged(pk, rev, time, done[pk]) for pk, rev, time, _ in batch if done.get(pk)]
            reached = {judged.unit_id for judged in scored.fresh}
            scored.halt, scored.unreached = stop.halt, [header[0] for header in due if header[0] not in reached]
            break
        scored.fresh += [Judged(pk, rev, time, outcomes.get(pk, NOTHING_TO_SEE)) for pk, rev, time, _ in batch]
    return scored


def settled(version: Version, scope: str, ids: Collection[int], redo: Collection[str]) -> set[int]:
    """Those of the units that `score_units` would not score again."""
    existing = _existing(version, ids)
    return {pk for pk, revision, _, _ in _headers(scope, existing) if not _outdated(existing[pk], revision, redo)}


def fail_units(version: Version, scope: str, ids: Collection[int], error: str) -> Scored:
    """Failures to `store` for units that could not be scored at all. They replace no up-to-date result."""
    failure = Outcome("failed", explanation=error)
    failures = [Judged(pk, revision, time, failure) for pk, revision, time, _ in _headers(scope, ids)]
    return Scored(version, scope, (), failures)


def judge(
    version: Version,
    scope: str,
    ids: Collection[int],
    *,
    debug: bool = False,
    payer: Payer | None = None,
    examples: Mapping[int, dict] | None = None,
) -> dict[int, Outcome]:
    """Load units and score them, whatever results they have. The version may be a draft.

    `examples` are fields to lay over some of the units, as a dataset's columns are.
    """
    loaded = units.load(version, scope, ids)
    for pk, data in (examples or {}).items():
        if pk in loaded:
            loaded[pk] = Example(data=data, copied=loaded[pk]).as_unit()
    if scoring.calls_models(version):
        release_connection()
    try:
        return dict(zip(loaded, scoring.score(version, list(loaded.values()), debug=debug, payer=payer), strict=True))
    except Interrupted as stop:
        raise Interrupted(stop.halt, list(zip(loaded, stop.done, strict=False))) from None


def store(scored: Scored) -> list[Judged]:
    """Write the fresh results, in the transaction that finishes their work. Returns those that were written."""
    model = Example if scored.scope == Example.scope else selection.MODELS[scored.scope]
    left = keep_units(scored.version.judge.project_id, model, {judged.unit_id for judged in scored.fresh})
    # One order for every writer, so that two of them cannot deadlock.
    rows = sorted([judged for judged in scored.fresh if judged.unit_id in left], key=attrgetter("unit_id"))
    contested = scored.replaces
    while rows:
        try:
            with transaction.atomic():
                winners = _make_room(scored, rows) if contested else rows
                _copy(scored.version, winners)
                return winners
        except IntegrityError as error:
            if getattr(error.__cause__, "sqlstate", None) != "23505":
                raise
            contested = True
    return []


def _headers(scope: str, ids: Collection[int]) -> list[tuple[int, int, datetime | None, int]]:
    if scope == Example.scope:
        found: Any = Example.objects.annotate(start_time=Value(None, DateTimeField()))
    else:
        found = selection.MODELS[scope].objects
    return fetch(found.filter(id__any=ids).values_list("pk", "revision", "start_time", _SIZES[scope]))


def _existing(version: Version, ids: Collection[int], *, lock: bool = False) -> dict[int, tuple[int, str, str]]:
    found = Result.objects.filter(version=version, unit_id__any=ids)
    if lock:
        found = found.select_for_update().order_by("unit_id")
    return {row[0]: row[1:] for row in fetch(found.values_list("unit_id", "revision", "status", "label"))}


def _outdated(result: tuple[int, str, str], revision: int, redo: Collection[str]) -> bool:
    return result[0] < revision or (result[0] == revision and result[1] in redo)


def _batches(headers: list[tuple]) -> Iterator[list[tuple]]:
    start = size = 0
    for end, header in enumerate(headers, 1):
        size += header[3]
        if size >= BATCH_BYTES or end == len(headers):
            yield headers[start:end]
            start, size = end, 0


def _make_room(scored: Scored, rows: list[Judged]) -> list[Judged]:
    existing = _existing(scored.version, [row.unit_id for row in rows], lock=True)
    rows = [
        row
        for row in rows
        if row.unit_id not in existing or _outdated(existing[row.unit_id], row.revision, scored.redo)
    ]
    replaced = [row.unit_id for row in rows if row.unit_id in existing]
    Result.objects.filter(version=scored.version, unit_id__any=replaced).delete()
    return rows


def _copy(version: Version, rows: list[Judged]) -> None:
    statement = """
        COPY scoring_result
            (version_id, unit_id, revision, unit_time, status, label, score, passed, explanation, metadata)
        FROM STDIN (FORMAT BINARY)
    """
    version_id = version.pk
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        copy.set_types(["int4", "int8", "int4", "timestamptz", "text", "text", "float8", "bool", "text", "bytea"])
        for row in rows:
            outcome = row.outcome
            # A binary jsonb is a version byte, then the text.
            metadata = b"\x01" + msgspec.json.encode(outcome.metadata) if outcome.metadata else None
            verdict = (outcome.status, outcome.label, outcome.score, outcome.passed, outcome.explanation)
            copy.write_row((version_id, row.unit_id, row.revision, row.unit_time, *verdict, metadata))
