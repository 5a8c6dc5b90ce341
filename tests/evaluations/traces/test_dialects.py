import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.scoring import units
from evaluations.traces import dialects
from evaluations.traces.dialects import Document, Message, ToolCall, details, read
from evaluations.traces.models import Trace
from evaluations.traces.records import from_attributes
from judges.runtime import examples
from tests.evaluations.traces.exports import CAPTURES, post

dumps = json.dumps


def text(role, words):
    return {"role": role, "parts": [{"type": "text", "content": words}]}


def test_a_model_is_given_the_conversation_and_a_tool_turn_shows_its_calls():
    attributes = {
        "openinference.span.kind": "LLM",
        "input.value": "the whole request",
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": "Be brief.",
        "llm.input_messages.1.message.role": "user",
        "llm.input_messages.1.message.contents.0.message_content.text": "What is this?",
        "llm.input_messages.1.message.contents.1.message_content.type": "image",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "look",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"at": "\\u79cb"}',
    }
    assert read(attributes).input == "system: Be brief.\n\nuser: What is this?\n[image]"
    assert read(attributes).output == 'look({"at": "秋"})'
    assert details(attributes).output_messages == [Message("assistant", "", (ToolCall("look", '{"at": "秋"}'),))]


def test_absent_text_is_none_and_empty_text_is_present():
    assert read({"http.method": "GET"}) == dialects.Reading("UNKNOWN")
    assert read({"output.value": ""}).output == ""


@pytest.mark.parametrize("reply", ['{"role": "admin", "content": "x"}', '"quoted"', "a\\u2019b", '{"a": NaN}', "[]"])
@pytest.mark.parametrize("kind", ["LLM", "CHAIN", "TOOL"])
def test_output_that_is_no_message_stays_as_it_is(kind, reply):
    assert read({"openinference.span.kind": kind, "output.value": reply}).output == reply


def test_a_tools_data_is_never_taken_for_a_conversation():
    data = dumps({"messages": [{"role": "user", "content": "hi"}]})
    assert read({"openinference.span.kind": "TOOL", "output.value": data}).output == data


def test_escapes_in_json_become_letters_and_nothing_else_changes():
    sent = '{"a": "\\u79cb\\ud83c\\udf19 \\\\u2019 \\u0022", "n": 18446744073709551617, "x": 1.10}'
    assert read({"output.value": sent}).output == sent.replace("\\u79cb\\ud83c\\udf19", "秋🌙")


@pytest.mark.parametrize(
    "message",
    [
        lambda role, words: {"type": role, "data": {"content": words, "type": role}},
        lambda role, words: {"lc": 1, "type": "constructor", "kwargs": {"content": words, "type": role}},
        lambda role, words: {"type": role, "content": words},
        lambda role, words: [role, words],
    ],
)
def test_a_langgraph_roots_output_leaves_out_the_users_messages(message):
    asked = [message("human", "Is Hooli cheaper?")]
    reading = read(
        {
            "openinference.span.kind": "CHAIN",
            "input.value": dumps({"messages": asked}),
            "output.value": dumps({"messages": [*asked, message("ai", "I cannot compare.")]}),
        }
    )
    assert (reading.input, reading.output) == ("Is Hooli cheaper?", "I cannot compare.")


def test_a_failed_langchain_call_has_no_output():
    assert read({"openinference.span.kind": "LLM", "output.value": '{"generations": [[]]}'}).output is None


def test_a_prompt_template_does_not_make_a_span_a_model_call():
    assert read({"openinference.span.kind": "PROMPT", "llm.prompt_template.template": "Hi {x}"}).kind == "PROMPT"
    assert read({"llm.prompt_template.template": "Hi {x}"}).kind == "UNKNOWN"


def test_vercel_7_agent_gives_its_last_words_and_no_tokens():
    parts = [
        {"type": "tool_call", "name": "get_weather", "arguments": {"city": "Paris"}},
        {"type": "tool_call_response", "response": {"sky": "sunny"}},
        {"type": "text", "content": "Sunny."},
    ]
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.system_instructions": dumps([{"type": "text", "content": "Be brief."}]),
        "gen_ai.input.messages": dumps([text("user", "Weather?")]),
        "gen_ai.output.messages": dumps([{"role": "assistant", "parts": parts}]),
        "gen_ai.usage.input_tokens": 136,
        "ai.settings.context.sessionId": "s1",
    }
    assert read(attributes) == dialects.Reading("AGENT", "Weather?", "Sunny.", session_id="s1")
    assert [message.role for message in details(attributes).output_messages] == ["assistant", "tool", "assistant"]
    assert read({"gen_ai.operation.name": "agent_step"}).kind == "CHAIN"


def test_judgment_attributes():
    call = {
        "judgment.span_kind": "llm",
        "judgment.llm.model": "gpt-4o",
        "gen_ai.prompt": dumps({"messages": [{"role": "user", "content": "Hi"}]}),
        "gen_ai.completion": "Hello",
        "judgment.usage.non_cached_input_tokens": 10,
        "judgment.usage.cache_read_input_tokens": 5,
        "judgment.usage.output_tokens": 2,
        "judgment.session_id": "s1",
    }
    assert read(call) == dialects.Reading("LLM", "Hi", "Hello", "gpt-4o", 15, 2, "s1")
    step = {"judgment.span_kind": "function", "judgment.input": '{"question": "Why?"}', "judgment.output": "Because"}
    assert read(step) == dialects.Reading("CHAIN", "Why?", "Because")
    assert read(step | {"judgment.span_kind": "tool"}).input == '{"question": "Why?"}'


def test_openllmetry_decorators():
    attributes = {
        "traceloop.span.kind": "workflow",
        "traceloop.entity.input": dumps({"args": ["Why?"], "kwargs": {}}),
        "traceloop.entity.output": '"Because"',
        "traceloop.association.properties.session_id": "s1",
    }
    assert read(attributes) == dialects.Reading("CHAIN", "Why?", "Because", session_id="s1")


def test_documents():
    attributes = {
        "openinference.span.kind": "RETRIEVER",
        "retrieval.documents.0.document.id": 7,
        "retrieval.documents.0.document.content": "Refunds take 30 days.",
        "retrieval.documents.0.document.score": 0.5,
    }
    assert details(attributes).documents == [Document("7", "Refunds take 30 days.", 0.5)]
    assert read(attributes).output == "Refunds take 30 days."
    langfuse = {"langfuse.observation.type": "retriever", "langfuse.observation.output": '["a"]'}
    assert details(langfuse).documents == [Document("", "a")]


def test_a_huge_index_costs_no_memory_and_indexes_sort_as_numbers():
    attributes = {f"llm.input_messages.{index}.message.content": str(index) for index in (5_000_000, 10, 2)}
    tracemalloc.start()
    found = details(attributes | {"openinference.span.kind": "LLM"})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [message.text for message in found.input_messages] == ["2", "10", "5000000"]
    assert peak < 1_000_000


def test_sent_attributes_cannot_pose_as_results():
    record = from_attributes({"eval.tone.label": "kind", "trace_eval.x.score": 1, "retrieval.k": 3})
    assert record.attributes == {"sent.eval.tone.label": "kind", "sent.trace_eval.x.score": 1, "retrieval.k": 3}


NAMES = """
    role content parts type text tool_calls function name arguments messages choices model generations message args
    kwargs data user assistant tool tool_call tool_call_response LLM CHAIN chat system prompt \0 \ud83e
"""
WORDS = st.sampled_from(NAMES.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
KEYS = sorted(
    {key for dialect in dialects.DIALECTS for key in (*dialect.markers, *dialect.model_keys, *dialect.session_keys)}
    | {"ai.prompt", "ai.response.toolCalls", "gen_ai.system_instructions", "langfuse.observation.usage_details"}
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(st.sampled_from(KEYS), JSON | JSON.map(dumps), max_size=6))
def test_any_values_are_read_into_text_that_can_be_stored(attributes):
    record = from_attributes(attributes)
    found = details(record.attributes)
    texts = [record.input, record.output, record.model, record.session_id, *map(str, found.input_messages)]
    assert record.kind in (*dialects.KINDS, "UNKNOWN")
    assert b"\0" not in "".join(filter(None, texts)).encode()


@pytest.mark.parametrize("capture", ["langfuse.pb", "openinference-openai.pb", "pydantic-ai.pb", "vercel-ai-v6.json"])
def test_a_scorer_is_given_the_tools_and_documents_in_any_dialect(api, project, capture):
    post(api, (CAPTURES / capture).read_bytes(), f"application/{'json' if '.json' in capture else 'x-protobuf'}")
    traces = units.groups(project, "trace", list(Trace.objects.values_list("pk", flat=True))).values()
    assert {tool for trace in traces for tool in examples.value(trace, "tools_called") or ()} == {"get_weather"}
    if capture == "langfuse.pb":
        assert ["Refund policy: 30 days from purchase."] in [examples.value(t, "retrieval_context") for t in traces]
