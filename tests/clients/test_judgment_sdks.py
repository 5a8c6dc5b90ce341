"""Judgment's published clients against a real server. Each script asserts what the client sees, each test the rest."""

import pytest

from tests.clients.environments import HERE, LEGACY_SDK, NODE_SDK, SDK, run

pytestmark = pytest.mark.clients

EXPERIMENTS = """
    result = {
        each.name: [
            list(each.examples.order_by("pk").values_list("data__actual_output", flat=True)),
            [run.labels for run in each.runs.all()],
            # The SDK sends an example's scores in the order that its scorers happen to finish.
            list(each.scores.order_by("unit_id", "name").values_list("name", "status", "passed")),
        ]
        for each in Experiment.objects.filter(project=project)
    }
"""


@pytest.fixture
def site(stack):
    return stack.project()


@pytest.fixture
def script(site, tmp_path):
    return lambda packages, name: run(packages, [HERE / "scripts" / name], site, tmp_path)


def test_the_sdk_creates_updates_and_deletes_judges(site, script):
    script(SDK, "sdk_judges.py")
    [judge] = site.api().get("judges").json()["judges"]
    assert (judge["name"], judge["judge_description"]) == ("polite", "Tone check")
    assert [(output["name"], output["passes"]) for output in judge["outputs"]] == [("Pass", True), ("Fail", False)]
    versions = site.api().get(f"judges/{judge['id']}/versions").json()["versions"]
    assert [(version["minor"], version["is_production"]) for version in versions] == [(0, False), (1, False), (2, True)]


def test_an_uploaded_judge_scores_hosted_runs_beside_local_ones(stack, site, script):
    script(SDK, "sdk_upload.py")
    [judge] = site.api().get("judges?version=production").json()["judges"]
    definition = site.api().post(f"judges/{judge['id']}/lookup").json()["judge"]["definition"]
    assert (definition["class_name"], definition["files"]) == (
        "RefundJudge",
        ["judges/refund_judge.py", "requirements.txt"],
    )
    script(SDK, "sdk_evaluate.py")
    outputs = ["We refund it.", "Nine to five."]
    assert stack.python(EXPERIMENTS, project=site.id) == {
        "hosted": [outputs, [{"Mentioned": 1, "Absent": 1}], []],
        "local": [outputs, [], [["Broken", "failed", None], ["NotEmpty", "scored", True]] * 2],
    }


def test_the_sdks_trace_is_stored_tagged_and_evaluated(stack, site, script):
    script(SDK, "sdk_upload.py")
    script(SDK, "sdk_tracing.py")
    spans = {span["name"]: span for span in site.api().get("spans").json()["spans"]}
    assert {name: span["kind"] for name, span in spans.items()} == {
        "answer": "AGENT",
        "find_policy": "TOOL",
        "draft": "LLM",
    }
    draft = spans["draft"]
    assert (draft["model"], draft["prompt_tokens"], draft["session_id"]) == ("demo-model", 12, "session-1")
    assert (draft["output"], draft["environment"]) == ("You can get a refund within 30 days.", "production")
    assert stack.python("result = Trace.objects.get(project=project).tags", project=site.id) == ["driver"]
    labels = 'result = list(Result.objects.filter(version__judge__project=project).values_list("label", flat=True))'
    assert stack.wait_until(lambda: stack.python(labels, project=site.id)) == ["Mentioned"]


def test_the_sdk_manages_datasets(site, script):
    script(SDK, "sdk_datasets.py")
    [dataset] = site.api().get("datasets").json()
    assert (dataset["name"], dataset["current_version"]) == ("golden set/refunds", 2)
    examples = site.api().get(f"datasets/{dataset['dataset_id']}").json()["examples"]
    assert [example["data"] for example in examples] == [
        {"input": "a", "actual_output": "b"},
        {"input": "c", "actual_output": "d"},
    ]


def test_the_legacy_sdk_appends_to_and_replaces_runs(stack, site, script):
    script(LEGACY_SDK, "legacy_evaluate.py")
    assert stack.python(EXPERIMENTS, project=site.id) == {
        "legacy": [["We refund it."] * 2, [], [["Refund", "scored", True]] * 2],
        "replaced": [[{"a": "Nine to five."}], [], [["Refund", "scored", False]]],
    }
    assert site.keys["admin"] not in stack.log()


def test_the_node_sdks_trace_is_stored(site, script):
    script(NODE_SDK, "ts_tracing.cjs")
    [span] = site.api().get("spans").json()["spans"]
    assert (span["name"], span["session_id"], span["environment"]) == ("answer", "session-ts", "production")
    assert "We refund it." in span["output"]
