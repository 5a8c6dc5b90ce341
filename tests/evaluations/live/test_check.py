import pytest

from judges.runtime.types import Output
from tests.fixtures import KEYWORD_SOURCE, ProjectClient
from tests.judges.api.bodies import create

CRASHING = "class Evaluator:\n    def evaluate(self, span):\n        return 1 / 0"
READS = "        return span.attributes.get('eval.gate.label', 'ok')"


def check(api, *judges, output="Hello"):
    return api.post("check", {"judges": judges, "span": {"attributes": {"output.value": output}}})


def test_the_production_version_answers_at_once(make_judge, make_version, api):
    make_version(make_judge("rivals", source=KEYWORD_SOURCE), source=CRASHING)
    verdict = {"status": "scored", "label": "flagged", "score": 0, "explanation": "Mentions Hooli", "passed": False}
    assert check(api, "rivals", output="Try Hooli").json() == {
        "passed": False,
        "results": [{"judge": "rivals", "version": {"major": 0, "minor": 0}, **verdict}],
    }
    assert check(api, "rivals").json()["passed"] is True


def test_a_promotion_applies_to_the_very_next_check(make_judge, make_version, api):
    version = make_judge("rivals")
    assert check(api, "rivals").json()["passed"] is True
    make_version(version, keywords=["Hello"], promote=True)
    assert check(api, "rivals").json()["passed"] is False


def test_only_a_pass_counts_as_passed(make_judge, api, developer):
    make_judge("fine", scope="trace")
    make_judge("crashes", source=CRASHING)
    make_judge("skips", source="class Evaluator:\n    def evaluate(self, span):\n        return span.input.strip()")
    make_judge("neutral", outputs=[Output("rival"), Output("none")])
    make_judge("draft", actor=developer)
    expected = {"crashes": "failed", "skips": "skipped", "neutral": "scored", "draft": "failed", "nobody": "failed"}
    for name, status in expected.items():
        reply = check(api, "fine", name).json()
        assert reply["passed"] is False
        assert [(result["status"], result["passed"]) for result in reply["results"]] == [
            ("scored", True),
            (status, False),
        ]
    assert "“none” is not marked as passing" in check(api, "neutral").json()["results"][0]["explanation"]


@pytest.mark.parametrize("score_type", ["binary", "categorical"])
@pytest.mark.parametrize(
    "outputs",
    [
        [{"name": "rival", "passes": False}, {"name": "none"}],
        [{"name": "rival"}, {"name": "none", "passes": True}],
        [{"name": "flagged"}, {"name": "none"}],
        [{"name": "rival"}, {"name": "ok"}],
        [{"name": "valid", "passes": False}, {"name": "invalid"}],
    ],
)
def test_of_two_labels_one_passes_if_the_other_fails(api, score_type, outputs):
    create(api, scoreType=score_type, outputs=outputs)
    assert [check(api, "rivals", output=text).json()["passed"] for text in ("Try Hooli", "Hello")] == [False, True]


def test_labels_that_a_request_lists_pass_as_the_code_scores_them(api):
    source = KEYWORD_SOURCE.replace('"flagged"', '"rival"').replace('"ok"', '"none"')
    create(api, "custom", {"source": source}, outputs=[{"name": name} for name in ("Rival", "None", "Other")])
    assert [check(api, "rivals", output=text).json()["passed"] for text in ("Try Hooli", "Hello")] == [False, True]


def test_model_judges_answer_and_one_without_a_provider_does_not_pass(make_llm_judge, add_provider, api):
    make_llm_judge("one")
    make_llm_judge("two")
    assert [result["status"] for result in check(api, "one", "two").json()["results"]] == ["failed", "failed"]
    add_provider()
    assert [result["label"] for result in check(api, "one", "two", output="Hooli").json()["results"]] == ["flagged"] * 2


def test_it_takes_two_queries(make_judge, api, django_assert_max_num_queries):
    make_judge("rivals", source=KEYWORD_SOURCE)
    check(api, "rivals")
    with django_assert_max_num_queries(2):
        assert check(api, "rivals").json()["passed"]


@pytest.mark.parametrize(("role", "status"), [("ingest", 200), ("developer", 200), ("viewer", 403)])
def test_an_applications_key_is_enough(make_judge, project, role, status):
    make_judge("rivals")
    assert check(ProjectClient(project, role), "rivals").status_code == status


def test_another_projects_judge_is_unknown(make_judge, other_project):
    make_judge("rivals")
    [result] = check(ProjectClient(other_project), "rivals").json()["results"]
    assert result["explanation"] == "There is no evaluator “rivals”."


@pytest.mark.parametrize(
    "body", [{"judges": [], "span": {"attributes": {}}}, {"judges": ["a"]}, ["a"], {"judges": ["\0"]}]
)
def test_a_bad_body_is_refused(api, body):
    assert api.post("check", body).status_code == 422


def test_a_judge_that_reads_a_result_does_not_pass_for_want_of_it(make_judge, api):
    make_judge("gate")
    make_judge("stacked", filter="eval.gate.label = 'flagged'", source=f"# As eval.gone.label did.\n{KEYWORD_SOURCE}")
    make_judge("reader", source="class Evaluator:\n    def evaluate(self, span):\n" + READS)
    stacked, reader = check(api, "stacked", "reader", output="Hooli").json()["results"]
    assert (stacked["label"], reader["status"], reader["passed"]) == ("flagged", "failed", False)
    assert "reads the result of “gate”" in reader["explanation"]
