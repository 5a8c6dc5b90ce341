from evaluations.metrics.models import Intake
from judgeweb.sql import run
from judgeweb.work import every


@every(20)
def merge_intake() -> None:
    """Leave one row for each project that still exists."""
    run(f"""
        WITH taken AS (
            DELETE FROM metrics_intake WHERE id IN (
                SELECT id FROM metrics_intake
                WHERE project_id NOT IN (SELECT project_id FROM metrics_intake GROUP BY 1 HAVING count(*) = 1)
                    OR project_id NOT IN (SELECT id FROM accounts_project)
                FOR UPDATE SKIP LOCKED
            ) RETURNING *
        )
        INSERT INTO metrics_intake (project_id, {", ".join(Intake.TOTALS)})
        SELECT project_id, {", ".join(f"sum({total})" for total in Intake.TOTALS)}
        FROM taken WHERE project_id IN (SELECT id FROM accounts_project) GROUP BY 1
    """)
