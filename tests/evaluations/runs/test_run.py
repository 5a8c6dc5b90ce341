from datetime import timedelta

import pytest
from django.utils import timezone

from evaluations.runs import services, tasks
from evaluations.runs.models import Chunk, Run
from evaluations.traces.models import Span
from judgeweb.work import claimed
from tests.fixtures import KEYWORD_SOURCE, NOON, ProjectClient, signed_in, work_off_runs

PARSES = "class Evaluator:\n  def evaluate(self, span):\n    int(span.output)\n    return EvaluationResult(label='ok')"


@pytest.fixture
def history(make_spans):
    return make_spans(*["Try Hooli"] * 10, *["Fine"] * 109, {})


def counts(run):
    run.refresh_from_db()
    return run.state, run.total, run.scored, run.skipped, run.failed


def test_a_run_by_api(api, history, make_judge):
    version = make_judge(source=KEYWORD_SOURCE)
    started = api.post("runs", {"judge_id": version.judge_id}).json()
    assert (started["state"], started["total"]) == ("queued", 120)
    work_off_runs()
    run = api.get(f"runs/{started['id']}").json()
    assert (run["state"], run["scored"], run["skipped"], run["failed"]) == ("completed", 119, 1, 0)
    assert run["labels"] == {"flagged": 10, "ok": 109}
    assert "output.value" in version.results.get(status="skipped").explanation


def test_refusals_by_api(api, project, other_project, make_judge, developer):
    judge = make_judge().judge_id
    assert "column 8" in api.post("runs", {"judge_id": judge, "filter": "kind = LLM"}).json()["message"]
    assert api.post("runs", {"judge_id": judge, "version": {"major": 3, "minor": 0}}).status_code == 404
    assert api.post("runs", {"judge_id": make_judge("draft", actor=developer).judge_id}).status_code == 409
    assert ProjectClient(project, "viewer").post("runs", {"judge_id": judge}).status_code == 403
    assert ProjectClient(other_project).post("runs", {"judge_id": judge}).status_code == 404
    assert not Run.objects.exists()


def test_range_filter_and_limit_choose_the_units(history, make_judge, run_all):
    version = make_judge(filter="output IS NOT NULL")
    run = run_all(version, start=NOON + timedelta(seconds=5), filter="output CONTAINS 'hooli'", limit=3)
    assert run.total == 3
    assert sorted(version.results.values_list("unit_id", flat=True)) == sorted(span.pk for span in history[7:10])


def test_what_is_scored_already_is_counted_and_not_scored_again(history, make_judge, run_all):
    version = make_judge()
    run_all(version, limit=20)
    first = dict(version.results.values_list("unit_id", "created_at"))
    run = run_all(version)
    assert (*counts(run), run.reused) == ("completed", 120, 119, 1, 0, 20)
    assert first.items() <= dict(version.results.values_list("unit_id", "created_at")).items()


def test_a_run_over_nothing_completes(make_judge, run_all):
    assert counts(run_all(make_judge())) == ("completed", 0, 0, 0, 0)


def test_cancel_then_resume(admin, history, make_judge):
    run = services.start_run(actor=admin, version=make_judge())
    tasks.step(False)
    services.cancel_run(actor=admin, run=run)
    work_off_runs()
    assert counts(run)[0] == "cancelled" and 0 < run.done < 120
    services.resume_run(actor=admin, run=run)
    work_off_runs()
    assert counts(run) == ("completed", 120, 119, 1, 0)


def test_retry_scores_the_failures_alone(admin, make_spans, make_judge, run_all):
    make_spans("1", "2", "oops")
    run = run_all(make_judge(source=PARSES))
    assert counts(run) == ("completed", 3, 2, 0, 1)
    Span.objects.update(output="3")
    services.retry_failures(actor=admin, run=run)
    work_off_runs()
    assert (counts(run), run.labels) == (("completed", 3, 3, 0, 0), {"ok": 3})


def test_a_run_whose_units_all_fail_stops_early_and_says_why(make_spans, make_judge, run_all):
    make_spans(*["oops"] * 120)
    run = run_all(make_judge(source=PARSES))
    assert counts(run) == ("failed", 120, 0, 0, 50)
    assert "ValueError" in run.error and run.can_resume


def test_a_lapsed_lease_is_taken_over_and_its_first_holder_stores_nothing(admin, history, make_judge):
    run = services.start_run(actor=admin, version=make_judge())
    with claimed(Chunk.objects.all()) as [chunk]:
        assert not tasks.step(False)
        Chunk.objects.update(due_at=timezone.now() - timedelta(seconds=1))
        work_off_runs()
        assert not chunk.finish()
    assert counts(run) == ("completed", 120, 119, 1, 0)


def test_others_can_take_the_rest_of_a_chunk_while_one_step_is_scored(admin, history, make_judge, monkeypatch):
    run, score_units, free = services.start_run(actor=admin, version=make_judge()), tasks.score_units, []

    def watched(*arguments, **options):
        free.extend(len(chunk.unit_ids) for chunk in Chunk.objects.due())
        return score_units(*arguments, **options)

    monkeypatch.setattr(tasks, "score_units", watched)
    Run.objects.update(resumed_at=timezone.now() - timedelta(seconds=2))
    tasks.step(False)
    assert (free, counts(run)[2] + run.skipped) == ([70], 50)


def test_units_deleted_meanwhile_count_as_skipped(admin, history, make_judge):
    run = services.start_run(actor=admin, version=make_judge())
    Span.objects.filter(output="Try Hooli").delete()
    work_off_runs()
    assert counts(run) == ("completed", 120, 109, 11, 0)


def test_a_stacked_judge_waits_for_the_one_before(history, make_judge, run_all):
    make_judge("gate")
    run = run_all(make_judge("after", filter="eval.gate.label = 'flagged'"))
    assert counts(run) == ("completed", 10, 10, 0, 0)


def test_the_dialog_counts_then_starts(developer, history, make_judge):
    base = f"/p/support-bot/evaluators/{make_judge().judge_id}/runs/"
    client, form = signed_in(developer), {"version": "0.0", "sampling_rate": 100, "filter": "output = 'Fine'"}
    assert "109 spans" in client.post(base + "count/", form).text
    assert "Expected a value" in client.post(base + "new/", form | {"filter": "output ="}).text
    page = client.post(base + "new/", form, follow=True)
    assert "0 of 109" in page.text
    work_off_runs()
    assert "Completed" in client.get(base).text


def test_the_pages_refuse_a_cap_that_is_no_number_and_pass_over_a_bad_cursor(admin, make_spans, make_judge):
    make_spans("fine")
    run, client = services.start_run(actor=admin, version=make_judge()), signed_in(admin)
    assert client.post(run.get_absolute_url() + "cancel/", {"cost_cap": "5"}).status_code == 302
    assert client.post(run.get_absolute_url() + "resume/", {"cost_cap": "five"}).status_code == 422
    assert client.post(run.get_absolute_url() + "resume/").status_code == 302
    assert client.get("/p/support-bot/runs/", {"cursor": "2026-13-40T00:00"}).context["runs"][0].is_active


def test_a_step_takes_all_that_is_scored_already_and_a_step_of_what_is_not(admin, make_spans, make_judge, run_all):
    make_spans(*["Hooli"] * 200)
    version = make_judge()
    run_all(version)
    make_spans(*["fine"] * 70)
    run = services.start_run(actor=admin, version=version)
    tasks.step(False)
    run.refresh_from_db()
    assert (run.reused, run.labels) == (200, {"flagged": 200, "ok": 50})
