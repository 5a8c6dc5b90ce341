import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.models import Judge
from judges.pages import catalog
from judges.pages.document import checks
from judges.runtime.prompts.templates import TEMPLATES as PROMPTS
from judges.scoring import score
from tests.fixtures import KEYWORD_SOURCE, signed_in
from tests.judges.pages.editing import RULE, Editor

ARIZE = """\
from arize.experimental.datasets.experiments.evaluators.base import CodeEvaluator, EvaluationResult

class MyEvaluator(CodeEvaluator):
    def evaluate(self, *, reply=None, **kwargs):
        found = any(word in reply for word in self.words)
        return EvaluationResult(label="hit" if found else "miss", score=0 if found else 1)
"""

SCORER = """\
from judgeval.scorers import JudgevalScorer

class Short(JudgevalScorer):
    def __init__(self):
        super().__init__(score_type="Short", threshold=0.8)

    def score_example(self, example):
        self.score = 1 / len(example.actual_output)
        self.success = self.score >= self.threshold
"""


def verdict(version, output):
    [outcome] = score(version, [{"output": output, "latency_ms": 5, "attributes": {"output.value": output}}])
    return outcome.label, outcome.passed


@pytest.mark.parametrize(
    ("template", "typed", "output", "label"),
    [
        ("contains-any-keyword", {"keywords": "Hooli, Globex"}, "try hooli", "flagged"),
        ("contains-all-keywords", {"keywords": "thanks; bye"}, "Thanks!", "flagged"),
        ("exact-match", {"value": "42"}, "42", "ok"),
        ("matches-regex", {"pattern": r"\d{4}"}, "card 4111", "flagged"),
        ("json-parsable", {}, "{oops", "flagged"),
        ("json-schema", {"schema": '{"required": ["id"]}'}, '{"id": 1}', "ok"),
        ("numeric-threshold", {"value": "4.5"}, "slow", "flagged"),
        ("condition", {}, "quick", "ok"),
    ],
)
def test_each_template_saves_and_scores(admin, template, typed, output, label):
    editor = Editor.new(admin, template=template)
    editor.document["checks"] |= typed
    version = editor.save()
    assert verdict(version, output) == (label, label == "ok")
    assert (version.cadence, version.scope, version.is_production) == ("continuous", "span", True)


def test_the_dialog_offers_every_template_and_the_five_paths(developer):
    client, address = signed_in(developer), "/p/support-bot/evaluators/new/"
    assert client.get(address).text.count("?template=") == len(catalog.TEMPLATES) == 8
    scratch = client.get(address, {"step": "scratch"}).text
    assert all(
        path in scratch for path in ("LLM-as-a-Judge", "Code Evaluator", "Describe It", "Via Code", "Via Skills")
    )


@pytest.mark.parametrize("typed", ["a b\r\n\r\nc, d\n", ' "a b"; c ;; “d” ', '["a b", "c", "d"]', "a b\tc\td\tc"])
def test_keywords_are_read_as_people_paste_them(admin, typed):
    editor = Editor.new(admin, template="contains-any-keyword")
    editor.document["checks"]["keywords"] = typed
    assert editor.save().config["expression"]["keywords"] == ["a b", "c", "d"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text('ab ,;"“”[]\n\t', min_size=1, max_size=6).map(str.strip).filter(bool), min_size=1, unique=True))
def test_stored_keywords_read_back_the_same(keywords):
    assert checks.split(checks.join(keywords)) == keywords


def test_an_error_in_a_nested_check_names_its_input(admin):
    editor = Editor.new(admin, template="condition")
    editor.document["checks"]["items"][1] |= {"kind": "regex", "pattern": "("}
    assert editor.refusal()["path"] == "checks.items.1.pattern"
    assert not Judge.objects.exists()


def test_pasted_code_gets_its_labels_from_the_source(developer):
    version = Editor.new(developer, starter="plain").paste(KEYWORD_SOURCE).save()
    assert [(output.name, output.passes) for output in version.spec.outputs] == [("flagged", False), ("ok", True)]
    assert not version.is_production


def test_a_label_that_left_the_code_leaves_the_draft_unless_a_person_set_it(admin):
    editor = Editor.new(admin, starter="plain")
    editor.test()
    editor.document["labels"][1] |= {"description": "Mine", "origin": ""}
    version = editor.paste(KEYWORD_SOURCE.replace("flagged", "rival").replace('"ok"', '"fine"')).save()
    assert [output.name for output in version.spec.outputs] == ["ok", "rival", "fine"]


def test_a_pasted_scorer_gets_its_score_type_and_threshold(admin):
    version = Editor.new(admin, starter="plain").paste(SCORER).save()
    assert (version.judge.score_type, version.threshold) == ("numeric", 0.8)
    assert verdict(version, "ab") == ("fail", False)


def test_pasted_typescript_switches_the_language(admin):
    pytest.importorskip("deno")
    source = Editor.new(admin, starter="typescript").document["code"]["files"][0]["text"]
    version = Editor.new(admin, starter="plain").paste(source).save()
    assert version.config["entrypoint"] == "evaluator.ts"
    assert verdict(version, "Sorry, sorry.") == ("fail", False)


def test_arize_arguments_are_mapped_and_parameters_typed(admin):
    editor = Editor.new(admin, starter="plain").paste(ARIZE)
    editor.test()
    [argument], [parameter] = editor.document["code"]["arguments"], editor.document["code"]["parameters"]
    argument["field"], parameter["text"] = "output", "Hooli, Globex"
    version = editor.save()
    assert version.config["parameters"] == {"words": ["Hooli", "Globex"]}
    assert [verdict(version, text)[0] for text in ("Globex", "Hello")] == ["hit", "miss"]


def test_code_that_does_not_load_is_refused_with_its_line(admin):
    problem = Editor.new(admin, starter="plain").paste("x = 1\nclass Evaluator(:\n").refusal()
    assert (problem["file"], problem["line"]) == ("evaluator.py", 2)
    assert not Judge.objects.exists()


def test_a_taken_name_is_refused_and_a_free_one_suggested(admin, make_judge):
    make_judge("json-parsable")
    editor = Editor.new(admin, template="json-parsable")
    assert editor.document["name"] == "json-parsable-2"
    editor.document["name"] = "json-parsable"
    assert editor.refusal() == {"message": "An evaluator named “json-parsable” already exists.", "path": "name"}


def test_customize_as_code_gives_the_same_verdicts_and_keeps_secrets_out_of_the_session(admin, make_judge):
    template = Editor.on(admin, make_judge(filter="kind = 'LLM'", action_groups=[RULE]))
    template.page = template.client.get(template.post("as-code")["HX-Redirect"])
    template.document = template.page.context["setup"]["document"]
    assert "hush" not in str(template.client.session["drafts"]) and "sealed" not in template.page.text
    template.document["settings"]["action_groups"] = []
    version = template.save()
    assert (version.judge.name, version.judge.judge_type) == ("no-competitors-code", "custom")
    assert (version.filter, verdict(version, "Hooli")) == ("kind = 'LLM'", ("flagged", False))


@pytest.mark.parametrize("template", [catalog.BLANK_PROMPT, *PROMPTS], ids=lambda template: template.key)
def test_each_prompt_template_saves_on_demand_with_no_provider(admin, template):
    editor = Editor.new(admin, prompt=template.key)
    assert "no model provider" in editor.page.text
    version = editor.save()
    assert (version.config["prompt"], version.config.get("mapping", {})) == (template.prompt, template.mapping)
    assert (version.cadence, version.scope) == ("on_demand", template.scope)


def test_a_bad_requirement_is_reported_with_its_line(admin):
    reply = Editor.new(admin, starter="plain").post("install", requirements="# mine\n-e .")
    assert b'{"error": "Requirements, line 2' in b"".join(reply.streaming_content)


@pytest.mark.parametrize("document", ["", "[]", '{"name": 1}', '{"name": "\\u0000"}'])
def test_an_unreadable_document_is_refused(admin, document):
    assert "editor:problem" in Editor.new(admin, starter="plain").post("save", document=document)["HX-Trigger"]
