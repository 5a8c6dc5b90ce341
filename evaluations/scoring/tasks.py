from django.db import transaction

from judgeweb.sql import run, try_lock
from judgeweb.work import every


@every(20)
@transaction.atomic
def merge_tallies() -> None:
    """Fold each hour that has new rows into one row a label, and drop those of deleted versions."""
    if not try_lock("merge_tallies"):
        return
    run("""
        WITH taken AS (
            DELETE FROM scoring_tally
            WHERE (version_id, hour) IN (SELECT version_id, hour FROM scoring_tally WHERE NOT merged)
            RETURNING *
        )
        INSERT INTO scoring_tally
            (version_id, hour, status, label, passed, count, score_count, score_sum, last_at, merged)
        SELECT version_id, hour, status, label, passed,
               sum(count), sum(score_count), sum(score_sum), max(last_at), true
        FROM taken WHERE version_id IN (SELECT id FROM judges_version)
        GROUP BY 1, 2, 3, 4, 5 HAVING sum(count) <> 0
    """)
