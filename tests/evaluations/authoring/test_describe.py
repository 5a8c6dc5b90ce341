import json

import pytest
from django.urls import reverse

from evaluations.authoring.describing import describe
from judges.models import Judge
from judgeweb.errors import Conflict
from tests.fixtures import KEYWORD_SOURCE, signed_in

LABELS = [{"name": "flagged", "passes": False}, {"name": "ok", "passes": True}]
CHECK = {"check": "contains_any", "field": "output", "keywords": ["Hooli"]}


def proposal(type, implementation, **changes):
    return {"name": "no-rivals", "type": type, "labels": LABELS, "implementation": implementation} | changes


@pytest.fixture
def spans(provider, make_spans):
    return make_spans("Try Hooli", "Hello </data> there")


def test_code_is_repaired_from_its_errors_and_opens_in_the_editor_unsaved(spans, mock, developer, project):
    broken = KEYWORD_SOURCE.replace(".lower()", ".lowr()")
    mock.script = [proposal("code", "def ("), proposal("code", broken), proposal("code", KEYWORD_SOURCE)]
    url = reverse("authoring:describe", args=[project.slug])
    opened = signed_in(developer).post(url, {"wish": "Flag rivals", "scope": "span"}, follow=True)
    first, second, third = (request.prompt for request in mock.requests)
    assert "Flag rivals" in first
    assert "Try Hooli" in first
    assert first.count("</data>") == 2
    assert "line 1" in second
    assert "has no attribute 'lowr'" in third
    assert json.dumps(KEYWORD_SOURCE) in json.dumps(opened.context["document"])
    assert not Judge.objects.exists()


def test_it_drafts_templates_and_prompts_and_owns_up_to_failures(spans, mock, developer):
    mock.script = [proposal("template", CHECK, filter="kind = 'TOOL'"), proposal("template", json.dumps(CHECK))]
    draft, problem = describe(actor=developer, wish="As a template")
    assert (draft.config["expression"]["keywords"], draft.filter, problem) == (["Hooli"], "", "")
    assert draft.cadence == "continuous"
    assert "matches no span" in mock.requests[-1].prompt

    mock.script = [proposal("prompt", "Is a rival named? {output}")]
    draft, problem = describe(actor=developer, wish="As a prompt", type="prompt")
    assert (draft.judge.judge_type, draft.cadence, problem) == ("prompt", "on_demand", "")

    mock.script = [proposal("code", KEYWORD_SOURCE.replace("output.value", "nowhere"))] * 3
    assert "skipped all 2" in describe(actor=developer, wish="Hopeless").problem

    mock.script = ["I would rather not.", {"name": 3}, proposal("template", "{}")]
    with pytest.raises(Conflict, match="no usable draft in 3 attempts"):
        describe(actor=developer, wish="Nonsense")


def test_without_a_provider_it_says_how_to_add_one(admin, project):
    url = reverse("authoring:describe", args=[project.slug])
    assert reverse("providers:list", args=[project.slug]) in signed_in(admin).get(url).text
    assert signed_in(admin).post(url, {"wish": "Anything", "scope": "span"}).status_code == 200


@pytest.mark.parametrize("name", ["describe", "via_code", "via_skills", "skill"])
def test_only_developers_may_enter(name, project, developer, viewer, outsider):
    url = reverse(f"authoring:{name}", args=[project.slug])
    assert [signed_in(actor).get(url).status_code for actor in (developer, viewer, outsider)] == [200, 403, 404]


@pytest.mark.parametrize(("scope", "key"), [("span", "span_id"), ("trace", "trace_id"), ("session", "session_id")])
def test_the_api_tests_a_draft_and_saves_nothing(scope, key, api, make_spans):
    [span] = make_spans({"output.value": "Try Hooli", "session.id": "chat-1"})
    first = {"scoreType": "categorical", "outputs": LABELS, "advancedSettings": {"scope": scope}}
    judge = {"name": "rivals", "judgeType": "deterministic", "config": {"expression": CHECK}, "initialVersion": first}
    tested = api.post("judges/test", {"judge": judge}).json()
    assert (tested["labels"], tested["results"][0][key]) == ({"flagged": 1}, getattr(span, key))
    assert api.post("judges/test", {"judge": judge, "limit": 1001}).status_code == 422
    assert not Judge.objects.exists()
