"""Reading and writing the waits and the jobs, in plain SQL: these run many times a second for every judge."""

from collections.abc import Collection, Mapping
from datetime import datetime
from uuid import UUID

import msgspec

from evaluations.live import timing
from evaluations.live.lineup import calls_models
from evaluations.live.models import Count
from judges.models import Version
from judgeweb.sql import id_array, json_text, run
from judgeweb.work import ring

JOB_SIZE = {False: 2_500, True: 32}
"""By whether the version calls models."""


def enqueue(version: Version, ids: Collection[int], ready_at: datetime, *, alerts: bool, urgent: bool = False) -> None:
    ordered, size = sorted(ids), JOB_SIZE[calls_models(version.uid)]
    parts = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    statement = """
        INSERT INTO live_job (version_id, unit_ids, lowest_id, highest_id, size, ready_at, alerts, urgent)
        VALUES (%s, %s::bigint[], %s, %s, %s, %s, %s, %s)
    """
    for part in parts:
        run(statement, version.pk, id_array(part), part[0], part[-1], len(part), ready_at, alerts, urgent)
    if parts:
        ring_for(version.judge.project_id, version.pk, version.uid, urgent)


def ring_for(project_id: int, version_id: int, uid: UUID, urgent: bool) -> None:
    ring("evaluations.live.tasks.score", project_id, version_id, urgent, calls_models(uid))


def oldest_jobs(version_id: int, urgent: bool, limit: int) -> list[tuple[int, int]]:
    """The id and size of each that is due."""
    statement = """
        SELECT id, size FROM live_job WHERE version_id = %s AND urgent = %s AND due_at <= statement_timestamp()
        ORDER BY id LIMIT %s
    """
    return run(statement, version_id, urgent, limit)


def sent_examples(version: Version, ids: Collection[int]) -> dict[int, dict]:
    statement = "SELECT unit_id, data::text FROM live_sentexample WHERE judge_id = %s AND unit_id = ANY(%s::bigint[])"
    return {pk: msgspec.json.decode(data) for pk, data in run(statement, version.judge_id, id_array(ids))}


def put_waiting(version: Version, timings: Mapping[int, timing.Timing], *, alerts: bool) -> None:
    """Start each unit's wait, or start it over. It can be put off only so far from when it was first due to end."""
    statement = """
        INSERT INTO live_wait AS old (version_id, project_id, alerts, unit_id, ready_at, due_at, new_traces)
        SELECT %s, %s, %s, unit_id, ready_at, ready_at, new_traces FROM json_populate_recordset(NULL::live_wait, %s)
        ON CONFLICT (version_id, unit_id) DO UPDATE SET
            (ready_at, due_at, created_at) = (
                SELECT ready, ready, began
                FROM coalesce(CASE WHEN old.ready_at IS NOT NULL THEN old.created_at END, excluded.created_at) AS began,
                    coalesce(CASE WHEN excluded.ready_at > began + %s THEN began + %s END, excluded.ready_at) AS ready
            ),
            new_traces = excluded.new_traces,
            alerts = old.alerts OR excluded.alerts
    """
    if rows := [{"unit_id": pk, **moment._asdict()} for pk, moment in timings.items()]:
        longest = timing.longest_wait(version)
        run(statement, version.pk, version.judge.project_id, alerts, json_text(rows), longest, longest)


def hold(version: Version, ids: Collection[int]) -> None:
    """Put off the next look at units that are held up. It is only a safety net, so it comes ever more rarely."""
    statement = """
        UPDATE live_wait
        SET due_at = statement_timestamp() + least(greatest((now() - created_at) / 4, '5 seconds'), '15 minutes')
        WHERE version_id = %s AND unit_id = ANY(%s::bigint[])
    """
    if ids:
        run(statement, version.pk, id_array(ids))


def wake(version: Version, ids: Collection[int]) -> set[int]:
    """End the hold on these units. Returns those that are waiting at all."""
    statement = """
        UPDATE live_wait SET due_at = ready_at WHERE version_id = %s AND unit_id = ANY(%s::bigint[]) RETURNING unit_id
    """
    return {pk for (pk,) in run(statement, version.pk, id_array(ids))}


def queued(version_ids: Collection[int], ids: Collection[int]) -> set[tuple[int, int]]:
    """The (version, unit) pairs among these that are in a job."""
    statement = """
        SELECT version_id, unit_id FROM live_job, unnest(unit_ids) AS unit_id
        WHERE version_id = ANY(%s::bigint[]) AND lowest_id <= %s AND highest_id >= %s AND unit_id = ANY(%s::bigint[])
    """
    return set(run(statement, id_array(version_ids), max(ids), min(ids), id_array(ids))) if ids else set()


def count(version: Version, moment: datetime, **totals: float) -> None:
    values = [version.pk, hour_of(moment), False, *(totals.get(total, 0) for total in Count.TOTALS)]
    columns = ", ".join(["version_id", "hour", "merged", *Count.TOTALS])
    run(f"INSERT INTO live_count ({columns}) VALUES ({', '.join(['%s'] * len(values))})", *values)


def hour_of(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)
