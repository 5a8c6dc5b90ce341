from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from judges.services import releases
from tests.fixtures import NOON, signed_in


def test_home_shows_the_pass_rate_and_a_waiting_draft(viewer, make_spans, make_judge, make_version, run_all):
    make_spans("Hooli", "a", "b", "c", {})
    version = make_judge()
    run_all(version)
    make_version(version, sampling_rate=5)
    text = signed_in(viewer).get("/p/support-bot/").text
    assert "75%" in text and "1 skipped" in text and "Draft 0.1" in text
    assert "New evaluator" not in text


def test_home_asks_no_more_queries_for_more_evaluators(viewer, make_spans, make_judge, make_version, run_all):
    make_spans("Hooli", "a")
    client, counts = signed_in(viewer), []
    for name in "abc":
        run_all(version := make_judge(name))
        make_version(version, sampling_rate=5)
        with CaptureQueriesContext(connection) as queries:
            client.get("/p/support-bot/")
        counts.append(len(queries))
    assert len(set(counts)) == 1


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "America/St_Johns"])
def test_the_chart_counts_each_period_once_across_versions(admin, make_spans, make_judge, make_version, run_all, zone):
    make_spans(*({"output.value": "Hooli", "start_time": NOON + timedelta(days=day)} for day in range(40)))
    first = make_judge()
    second = make_version(first, keywords=["Globex"])
    run_all(first)
    run_all(second, limit=10)
    releases.promote(actor=admin, version=second)
    client = signed_in(admin)
    client.cookies["tz"] = zone
    page = client.get(first.judge.get_absolute_url())
    assert page.context["total"].labels == {("flagged", False): 30, ("ok", True): 10}


def test_a_bar_of_several_hours_counts_each_hours_own_version(admin, make_spans, make_judge, make_version, run_all):
    make_spans(*({"output.value": "Hooli", "start_time": NOON + timedelta(hours=hour)} for hour in range(150)))
    first = make_judge()
    run_all(first)
    run_all(make_version(first, keywords=["Globex"], promote=True), limit=5)
    client, expected = signed_in(admin), {("flagged", False): 145, ("ok", True): 5}
    page = client.get(first.judge.get_absolute_url())
    assert page.context["total"].labels == expected and "Each hour counts" in page.text
    assert client.get("/p/support-bot/").context["rows"][0]["total"].labels == expected


def test_results_are_paged_and_narrowed_by_verdict(viewer, make_spans, make_judge, run_all):
    make_spans(*["Hooli"] * 60, "fine", {})
    version = make_judge()
    run_all(version)
    client, url = signed_in(viewer), version.judge.get_absolute_url() + "results/"
    first = client.get(url, {"label": "flagged"}).context
    second = client.get(url, {"label": "flagged", "cursor": first["cursor"]}).context
    assert (len(first["rows"]), len(second["rows"]), second["cursor"]) == (50, 10, None)
    assert [result.status for result, _ in client.get(url, {"status": "skipped"}).context["rows"]] == ["skipped"]
