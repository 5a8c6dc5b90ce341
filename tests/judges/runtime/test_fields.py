import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.runtime import fields

UNIT = {
    "output": json.dumps({"items": [{"name": "a"}, {"name": "b"}], "big": 2**64 + 1, "zero": 0, "null": None}),
    "input": "plain text",
    "latency_ms": 0,
    "model": None,
    "turns": [{"input": "hi", "output": "hello"}, {"input": "bye", "output": ""}],
    "example": {"expected output": "x", "a.b": False},
    "attributes": {
        "user.id": "u1",
        "metadata": '{"tier": "pro"}',
        "metadata.region": "eu",
        "eval.tone.label": "rude",
        "tags": ["x", "y"],
        **{f"llm.input_messages.{at}.message.content": f"message {at}" for at in range(11)},
    },
}


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("latency_ms", 0),
        ("attributes.user.id", "u1"),
        ("metadata.tier", "pro"),
        ("metadata.region", "eu"),
        ("eval.tone.label", "rude"),
        ("output.items.-1.name", "b"),
        ("output.big", 2**64 + 1),
        ("output.zero", 0),
        ("attributes.tags.-2", "x"),
        ("attributes.llm.input_messages.-1.message.content", "message 10"),
        ("turns.-1.output", ""),
        ("example.expected output", "x"),
        ("example.a.b", False),
    ],
)
def test_a_path_gives_the_bare_value(path, value):
    fields.check(path)
    found = fields.resolve(UNIT, path)
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    "path",
    ["model", "input.key", "output.null", "output.items.2", "attributes.llm.input_messages.-12.message.content"],
)
def test_a_path_that_leads_nowhere_is_missing(path):
    with pytest.raises(fields.Missing) as caught:
        fields.resolve(UNIT, path)
    assert str(caught.value) == f"No value for {path}."


@pytest.mark.parametrize("path", ["", "outptu", "user.id", "attributes.", "latency_ms.x", "eval", None, "output.\0"])
def test_an_unknown_field_is_refused(path):
    with pytest.raises(ValueError, match="field"):
        fields.check(path)


SEGMENTS = st.sampled_from(
    ["user", "id", "tier", "tags", "0", "-1", "-0", "llm.input_messages", "message.content", "²"]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["attributes", "metadata", "output"]), st.lists(SEGMENTS, max_size=3))
def test_what_a_path_reads_is_enough_to_resolve_it(head, segments):
    path = ".".join([head, *segments])
    keys = fields.reads(path)
    kept = {key: value for key, value in UNIT["attributes"].items() if {"attributes", f"attributes.{key}"} & keys}

    def outcome(unit):
        try:
            return fields.resolve(unit, path)
        except fields.Missing:
            return None

    assert outcome({key: UNIT[key] for key in keys if key in UNIT} | {"attributes": kept}) == outcome(UNIT)
