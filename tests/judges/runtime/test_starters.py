from types import SimpleNamespace

import pytest

from judges.runtime import code
from judges.runtime.starters import STARTERS

CALL = "llm.output_messages.0.message.tool_calls.0.tool_call.function."
TOOL = {"kind": "TOOL", "name": "lookup_order", "input": '{"order_id": 1}'}

# For each starter: units that pass, units that fail, and units that it skips.
CASES = {
    "plain": (["Hello"], ["As an AI, I cannot"], [{}]),
    "length-limit": (["word " * 150], ["word " * 151, "很长的回答" * 31], [{}]),
    "sql-parses": (
        ["SELECT a FROM b", "Try:\n```python\nx\n```\n```sql\nDELETE FROM b;\n```"],
        ["SELECT a FROM (b", "select 'open", "```sql\nhello\n```"],
        ["No query here."],
    ),
    "url-allow-list": (
        ["See [this](https://docs.Example.com/a).", "No links"],
        ["http://notexample.com", "https://example.com.other.test", "https://example.com@other.test"],
        [{}],
    ),
    "tool-parameters": (
        [TOOL, TOOL | {"name": "ai.toolCall", "attributes": {"ai.toolCall.name": "lookup_order"}}],
        [TOOL | {"input": "[]"}, {"attributes": {CALL + "name": "lookup_order", CALL + "arguments": '{"id": 1}'}}],
        [TOOL | {"name": "other"}],
    ),
    "rouge-l": (
        [
            {"output": "the cat sat on a mat", "attributes": {"expected_output": "The cat is on the mat."}},
            {"output": "猫坐在垫子上", "attributes": {"expected_output": "猫在垫子上"}},
        ],
        [
            {"output": "", "attributes": {"expected_output": ""}},
            {"output": "कमी", "attributes": {"expected_output": "कम"}},
            {"output": "c b a", "attributes": {"expected_output": "a b c"}},
        ],
        ["no reference"],
    ),
    "embedding-similarity": ([{"input": "aa", "output": "a"}], [{"input": "a", "output": "b"}], ["no input"]),
    "repeated-tool-calls": ([{"spans": [TOOL] * 2}], [{"spans": [TOOL] * 3}], []),
    "judgeval-scorer": (
        [{"input": "My refund?", "output": "A refund."}],
        [{"input": "My refund?", "output": "No."}],
        [{}],
    ),
    "typescript": (["Sorry."], ["Sorry, I apologize."], [{}]),
}
MODELS = SimpleNamespace(embed=lambda texts: [[text.count("a"), text.count("b")] for text in texts])


@pytest.mark.parametrize("starter", STARTERS, ids=lambda starter: starter.slug)
def test_a_starter_does_what_its_title_says(starter, spec_of, run, pins):
    passing, failing, skipped = CASES[starter.slug]
    spec = spec_of(code.from_source(starter.source, starter.language), packages=pins(starter.requirements))
    outcomes = run(spec, *passing, *failing, *skipped, models=MODELS)
    expected = (
        [("scored", True)] * len(passing) + [("scored", False)] * len(failing) + [("skipped", None)] * len(skipped)
    )
    assert [(outcome.status, outcome.passed) for outcome in outcomes] == expected
    assert {output.passes for output in spec.outputs} == {True, False}
