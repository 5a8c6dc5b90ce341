"""PostgreSQL's statistics know nothing of a new project or version for a while. Queries must stay linear meanwhile."""

import psycopg
import pytest

from evaluations.runs.services import start_run
from judgeweb.sql import run
from tests.fixtures import signed_in, work_off_runs

SPANS = 600
FILTERS = (
    "eval.no-competitors.label = 'flagged'",
    "eval.no-competitors.passed = true AND eval.brief.passed = true",
    "eval.no-competitors.status = 'failed' OR eval.brief.score > 0",
    "eval.no-competitors.label IS NULL",
    "trace_eval.whole.label = 'ok'",
    "tags IS NULL",
)


def rows_touched(plan):
    own = plan["Actual Rows"] + sum(count for key, count in plan.items() if key.startswith("Rows Removed"))
    return own * plan["Actual Loops"] + sum(map(rows_touched, plan.get("Plans", ())))


@pytest.fixture
def start_watching(monkeypatch):
    """From its call on, the dict that it returns has the rows that each query on spans or results touched."""
    touched, execute = {}, psycopg.Cursor.execute

    def explained(cursor, query, params=None, **options):
        text = str(query).lstrip()
        if text.startswith("SELECT") and ("scoring_result" in text or "traces_span" in text):
            [(plans,)] = execute(cursor, f"EXPLAIN (ANALYZE, FORMAT JSON) {text}", params).fetchall()
            touched[text] = max(rows_touched(plans[0]["Plan"]), touched.get(text, 0))
        return execute(cursor, query, params, **options)

    def start():
        monkeypatch.setattr(psycopg.Cursor, "execute", explained)
        return touched

    return start


def test_no_query_compares_every_row_with_every_other(
    project, outsider, admin, api, make_spans, make_judge, make_version, run_all, start_watching
):
    texts = ["Hooli" if number % 2 else "Globex" for number in range(SPANS)]
    make_spans(*texts, project=outsider.project)
    start_run(actor=outsider, version=make_judge(actor=outsider))
    work_off_runs()
    run("ANALYZE traces_span, traces_trace, scoring_result")

    make_spans(*texts)
    touched = start_watching()
    first = make_judge()
    second = make_version(first, keywords=["Globex"])
    for version in (first, second, make_judge("brief"), make_judge("whole", scope="trace"), second):
        run_all(version)
    browser, own = signed_in(admin), f"evaluators/{first.judge_id}"
    paths = [f"{own}/{tab}" for tab in ("compare/?to=0.1", "results/?label=ok", "agreement/", "runs/count/")]
    paths += [f"review/{first.judge_id}/?to=0.1&queue={queue}" for queue in ("sample", "changed", "failures")]
    for path in paths:
        assert browser.get(f"/p/{project.slug}/{path}").status_code == 200, path
    for filter in FILTERS:
        assert api.get("spans/count", {"filter": filter}).status_code == 200, filter
        for scope in ("span", "trace"):
            assert browser.get(f"/p/{project.slug}/spans/", {"filter": filter, "scope": scope}).status_code == 200

    assert len(touched) > 30
    assert {query: rows for query, rows in touched.items() if rows > 40 * SPANS} == {}
