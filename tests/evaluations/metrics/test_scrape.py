from prometheus_client.parser import text_string_to_metric_families

from evaluations.live import arrivals
from evaluations.metrics.models import Intake
from evaluations.metrics.tasks import merge_intake
from tests.evaluations.traces.exports import as_json, post, span
from tests.support.live_fixtures import pass_time, work_off

NAME = 'a "quoted\\ name'
SOURCE = """
class Evaluator:
    def evaluate(self, span):
        return EvaluationResult(label="ok", score=1 / len(span.output.strip("x")))
"""


def scrape(api):
    """Each value by its metric's name and its labels' values, without the project's."""
    reply = api.get("metrics", HTTP_ACCEPT="application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5")
    assert reply["Content-Type"].startswith("text/plain; version=0.0.4")
    samples = [sample for family in text_string_to_metric_families(reply.text) for sample in family.samples]
    assert {sample.labels.pop("project") for sample in samples} == {"support-bot"}
    return {(sample.name.removeprefix("judgeweb_"), *sample.labels.values()): sample.value for sample in samples}


def test_ingest_is_counted_for_the_project_alone_and_merging_changes_nothing(api, make_spans, other_project):
    make_spans("theirs", project=other_project)
    post(api, as_json(span(1), span(2), span(3, traceId="nonsense")))
    post(api, as_json(span(1), span(2, {"output.value": "more"})))
    post(api, b"nonsense")
    before = scrape(api)
    assert [before["ingest_spans_total", outcome] for outcome in Intake.SPANS] == [2, 1, 1, 1]
    assert before["ingest_refused_requests_total",] == 1
    merge_intake()
    assert Intake.objects.count() == 2
    assert {key: value for key, value in scrape(api).items() if "ingest" in key[0]}.items() <= before.items()


def test_lag_results_and_failures_follow_the_work(api, project, make_spans, make_live):
    make_live(NAME, source=SOURCE)
    assert scrape(api)["live_results_total", NAME, "failed"] == 0
    make_spans("a", "b", "x")
    pass_time(seconds=100)
    assert scrape(api)["dispatch_lag_seconds",] >= 100
    arrivals.step(project.pk)
    queued = scrape(api)
    assert queued["live_queued_units", NAME] == 3 and queued["live_lag_seconds", NAME] >= 100
    work_off()
    done = scrape(api)
    for metric in ("live_results_total", "results"):
        assert [done[metric, NAME, status] for status in ("scored", "skipped", "failed")] == [2, 0, 1]
    assert done["live_delay_seconds_total", NAME] >= 300
    assert done["live_lag_seconds", NAME] == done["dispatch_lag_seconds",] == 0


def test_queries_do_not_grow_with_the_evaluators(api, make_judge, django_assert_max_num_queries):
    for number in range(20):
        make_judge(f"judge-{number}")
    with django_assert_max_num_queries(15):
        scrape(api)
