from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.fixtures import signed_in


def test_the_main_pages_ask_no_more_queries_for_more_rows(admin, make_spans, make_judge, make_version, run_all):
    browser, version = signed_in(admin), make_judge()

    def queries_after_adding(count):
        nonlocal version
        span, *_ = make_spans(*[{"output.value": "Hooli", "trace_id": "a" * 32}] * 20 * count)
        for number in range(count):
            version = make_version(version, keywords=["Hooli", f"{count} {number}"], promote=True)
            run_all(version)
            run_all(make_judge(f"other-{count}-{number}"))
        own, counts = f"evaluators/{version.judge_id}/", []
        labelled = "spans/?filter=eval.no-competitors.label = 'flagged'"
        for path in ("", own, own + "versions/", "spans/", labelled, f"spans/panel/span/{span.pk}/"):
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(f"/p/support-bot/{path}").status_code == 200
            counts.append(len(queries))
        return counts

    assert queries_after_adding(1) == queries_after_adding(4)
