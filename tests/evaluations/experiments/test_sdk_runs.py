import json

from django.core import serializers

from evaluations.datasets import services as datasets
from evaluations.datasets.models import Example
from evaluations.experiments.models import Experiment, LocalScore
from evaluations.runs.models import Run
from evaluations.runs.services import cancel_run
from judges.runtime.starters import STARTERS
from judges.runtime.types import Output
from tests.fixtures import ProjectClient, signed_in, work_off_runs

EXAMPLES = [
    {"example_id": "z", "name": None, "actual_output": "Try Hooli"},
    {"example_id": "a", "actual_output": "Stay"},
    {"example_id": "m", "input": "No output"},
]


def submit(api, *names, examples=EXAMPLES):
    run = {"id": "r1", "eval_name": "nightly", "examples": examples, "judgment_scorers": [{"name": n} for n in names]}
    return api.post("eval-queue/examples", run)


def poll(api):
    return api.get("experiments/r1").json()["results"]


def test_a_hosted_run_lists_examples_in_order_once_they_are_done(api, make_judge, admin):
    make_judge("rivals")
    make_judge("mentions", score_type="binary", outputs=[Output("yes", False), Output("no", True)])
    link = submit(api, "rivals", "mentions").json()["ui_results_url"]
    assert poll(api) == []
    work_off_runs()
    results = poll(api)
    assert [result["example_id"] for result in results] == ["z", "a", "m"]
    rivals, mentions = zip(*(result["scorers"] for result in results), strict=True)
    assert [(s["str_value"], s["success"]) for s in rivals] == [("flagged", False), ("ok", True), (None, None)]
    assert [s["bool_value"] for s in mentions] == [True, False, None]
    assert rivals[2]["error"] == "Skipped: No value for output."
    assert "Try Hooli" in signed_in(admin).get(link).text


def test_a_stopped_run_gives_errors_so_that_the_client_stops_waiting(api, make_judge, admin):
    make_judge("rivals")
    submit(api, "rivals")
    cancel_run(actor=admin, run=Run.objects.get())
    assert [result["scorers"][0]["error"] for result in poll(api)] == ["The run was cancelled."] * 3


def test_an_unknown_judge_or_a_used_id_stores_nothing(api, make_judge, other_project):
    make_judge("rivals")
    assert "no evaluator “tone”" in submit(api, "rivals", "tone").json()["message"]
    assert [submit(api, "rivals").status_code for _ in range(2)] == [200, 409]
    assert (Experiment.objects.count(), Example.objects.count()) == (1, 3)
    assert ProjectClient(other_project).get("experiments/r1").status_code == 404


def test_an_example_from_a_dataset_brings_its_trace(api, admin, make_judge, make_spans):
    make_judge("rivals")
    schema = {"type": "object", "properties": {"transcript": {"type": "trace"}}}
    row = {"example_id": "t", "transcript": make_spans("Try Hooli")[0].trace_id}
    api.post("datasets", {"name": "golden", "schema": schema, "examples": [row]})
    submit(api, "rivals", examples=[row])
    datasets.delete_dataset(actor=admin, dataset=admin.project.datasets.get())
    work_off_runs()
    assert poll(api)[0]["scorers"][0]["str_value"] == "flagged"


def test_local_scores_come_back_typed_and_an_error_is_no_score(api):
    verdicts = [
        {"scorer_name": "Short", "value": False, "reason": "long", "error": None},
        {"scorer_name": "Overlap", "value": 0.25, "reason": "", "error": None},
        {"scorer_name": "Overlap", "value": "high", "reason": "", "error": None},
        {"scorer_name": "Broken", "value": 0, "reason": "", "error": "on purpose"},
        {"scorer_name": "Silent", "value": 0, "reason": "", "error": ""},
    ]
    results = [{"data_object": EXAMPLES[0], "scorers_data": verdicts}]
    api.post("eval-results/examples", {"run": {"id": "r1", "eval_name": "local"}, "results": results})
    short, overlap, second, broken, silent = poll(api)[0]["scorers"]
    assert (short["score_type"], short["bool_value"], short["reason"]) == ("binary", False, "long")
    assert (overlap["num_value"], second["judge_name"], second["str_value"]) == (0.25, "Overlap (2)", "high")
    assert (broken["num_value"], broken["error"], silent["num_value"]) == (None, "on purpose", None)


def log(api, text, score=1.0, **run):
    verdict = {"name": "Refund", "threshold": 0.5, "success": True, "score": score, "verbose_logs": "steps"}
    results = [{"data_object": {"actual_output": text, "context": None}, "scorers_data": [verdict]}]
    run = {"project_name": "Support bot", "eval_name": "old", "judgment_api_key": api.token} | run
    body = json.dumps({"results": results, "run": run})
    return api.post("/log_eval_results/", body, content_type="application/json")


def test_a_legacy_run_is_appended_to_or_replaced_by_name(api):
    name = {"project_name": "Support bot", "eval_name": "old"}
    assert api.post("/eval-run-name-exists/", name).status_code == 200
    log(api, "first")
    assert api.post("/eval-run-name-exists/", name).status_code == 409
    log(api, "second", append=True)
    assert Experiment.objects.get().size == 2
    log(api, "third")
    assert list(Example.objects.values_list("data", flat=True)) == [{"actual_output": "third"}]
    assert LocalScore.objects.get().metadata == {"threshold": 0.5, "verbose_logs": "steps"}
    stored = [*Experiment.objects.all(), *Example.objects.all(), *LocalScore.objects.all()]
    assert api.token not in serializers.serialize("json", stored)


def test_a_legacy_score_that_is_not_a_number_is_an_error(api):
    assert log(api, "first", score=float("nan")).status_code == 200
    assert LocalScore.objects.values_list("status", "score", "passed").get() == ("failed", None, None)


def test_a_legacy_run_for_another_project_is_forbidden(api):
    reply = log(api, "first", project_name="default_project")
    assert (reply.status_code, "“Support bot”" in reply.json()["detail"]) == (403, True)


def test_a_reference_is_found_whatever_its_column_is_called(api, make_judge):
    [source] = [starter.source for starter in STARTERS if starter.slug == "rouge-l"]
    make_judge("rouge", source=source, score_type="numeric", outputs=())
    names = ("expected_output", "Reference", "Ground truth")
    submit(api, "rouge", examples=[{"output": "In Paris", name: "in Paris"} for name in names])
    work_off_runs()
    assert [result["scorers"][0]["score"] for result in poll(api)] == [1, 1, 1]
