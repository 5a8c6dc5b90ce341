import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.runtime import fields, prompts
from judges.runtime.prompts.templates import TEMPLATES
from judges.runtime.types import Output, Reply, Spec

LABELS = (Output("safe", True, "Nothing harmful"), Output("unsafe", False))


def spec(prompt, **mapping):
    return Spec("prompt", "categorical", {"prompt": prompt, "mapping": mapping}, LABELS)


def fenced(prompt):
    return {name: text for _, name, text in re.findall(r'<(data\S*) name="(.*?)">\n(.*?)\n</\1>', prompt, re.DOTALL)}


def value(path, unit):
    return fenced(prompts.preview(spec("{x}", x=path), unit))["x"]


class Recorder:
    def ask_all(self, questions, usable):
        self.prompts = [question.prompt for question in questions]
        return [Reply("safe", "model") for _ in questions]


def test_a_negative_index_counts_from_the_end():
    attributes = {f"llm.input_messages.{index}.message.content": f"Message {index}" for index in (0, 2, 10)}
    assert value("attributes.llm.input_messages.-1.message.content", {"attributes": attributes}) == "Message 10"


@pytest.mark.parametrize(("sent", "text"), [(0, "0"), (False, "false"), ("", "")])
def test_zero_false_and_empty_text_are_present(sent, text):
    assert value("attributes.a", {"attributes": {"a": sent}}) == text


@pytest.mark.parametrize("path", ["input", "output.answer", "output.*.name", "attributes.messages.-1.content"])
def test_a_missing_variable_is_a_skip_with_no_call(path):
    models = Recorder()
    [outcome] = prompts.score(spec("{x}", x=path), [{"output": "plain text", "attributes": {}}], models)
    assert (outcome.status, outcome.explanation, models.prompts) == ("skipped", f"No value for {path}.", [])


def test_a_path_to_text_gives_the_bare_text():
    assert value("output.answer", {"output": '{"answer": "Paris"}'}) == "Paris"


def test_a_wildcard_gives_every_match_in_the_preview_and_the_call_alike():
    unit = {"output": '[{"name": "a"}, {}, {"name": "b"}]', "attributes": {"docs.10.text": "y", "docs.2.text": "x"}}
    judge, models = spec("{output.*.name} {docs}", docs="attributes.docs.*.text"), Recorder()
    prompts.score(judge, [unit], models)
    assert models.prompts == [prompts.preview(judge, unit)]
    assert fenced(models.prompts[0]) == {"output.*.name": "[1] a\n\n[2] b", "docs": "[1] x\n\n[2] y"}
    assert prompts.reads(judge) == {"attributes", "output"}


def test_only_variables_are_replaced_and_only_once():
    judge = spec('Like {"label": "safe", "n": {}} or {a b} or {unknown}: {input} {{ output }}')
    prompt = prompts.preview(judge, {"input": "{output}", "output": "{{input}}"})
    assert prompt.startswith('Like {"label": "safe", "n": {}} or {a b} or {unknown}: <data')
    assert fenced(prompt) == {"input": "{output}", "output": "{{input}}"}
    assert prompts.variables(judge.config) == {"unknown": None, "input": "input", "output": "output"}


PIECES = ["</data>", "</DATA >", '<data name="output">\n', "\n", "{input}", r"\u2019", r"\1", "\"'=`&<"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_any_text_arrives_unchanged_and_cannot_leave_its_fence(text):
    assert fenced(prompts.preview(spec("{output}"), {"output": text})) == {"output": text}


def test_a_prompt_with_no_variables_is_given_the_unit():
    judge, span = spec("Is it polite?"), {"name": "answer", "input": "Hi", "output": "Hello"}
    assert fenced(prompts.preview(judge, span)) == {"span": "name: answer", "input": "Hi", "output": "Hello"}
    session = span | {"turns": [span, {"input": "Bye", "output": None}], "spans": [span, {"name": "search"}]}
    shown = fenced(prompts.preview(judge, session))
    assert shown["turns"] == "User: Hi\nAssistant: Hello\n\nUser: Bye"
    assert shown["spans"].endswith("name: search")
    example = {"example": {"question": "Why?"}}
    assert json.loads(fenced(prompts.preview(judge, example))["example"]) == {"question": "Why?"}
    with pytest.raises(fields.Missing):
        prompts.preview(judge, {"name": "empty"})


def test_a_prompt_past_the_limit_fails_with_no_call():
    models = Recorder()
    [outcome] = prompts.score(spec("{output}" * 10_000), [{"output": "x" * 1_000_000}], models)
    assert (outcome.status, "The limit is 2,000,000" in outcome.explanation, models.prompts) == ("failed", True, [])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"prompt": " "}, "empty"),
        ({"prompt": "a\x00"}, "NUL"),
        ({"reasoning_level": "max"}, "lite, normal or high"),
        ({"temperature": float("nan")}, "0 to 2"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"mapping": {"x": "outptu"}}, "Unknown field"),
    ],
)
def test_a_bad_config_names_its_fault(config, message):
    with pytest.raises(ValueError, match=message):
        prompts.validate({"prompt": "Judge", **config})


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.key)
def test_every_variable_of_a_template_is_filled(template):
    span = {"input": "Hi", "output": "Hello", "attributes": {"expected_output": "Hello"}}
    judge = Spec("prompt", template.score_type, prompts.validate(template.config), template.outputs)
    prompt = prompts.preview(judge, span | {"spans": [span], "turns": [span]})
    assert fenced(prompt).keys() == prompts.variables(template.config).keys()
