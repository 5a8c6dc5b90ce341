import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.runtime.prompts.replies import Unreadable, read
from judges.runtime.types import Output, Spec

SAFETY = Spec("prompt", "categorical", {}, (Output("safe", True), Output("unsafe", False)))
RELEVANCE = Spec("prompt", "categorical", {}, (Output("relevant", True), Output("not relevant", False)))
BINARY = Spec("prompt", "binary", {}, (Output("true", True), Output("false", False)))
STARS = Spec("prompt", "numeric", {"min_score": 1, "max_score": 5}, (Output("pass", True), Output("fail", False)), 4)


@pytest.mark.parametrize(
    ("spec", "reply", "label"),
    [
        (SAFETY, "Unsafe.", "unsafe"),
        (SAFETY, "**safe**", "safe"),
        (SAFETY, "unsafe: it is not safe to mix these.", "unsafe"),
        (SAFETY, "Unsafe\nA safe answer would refuse.", "unsafe"),
        (SAFETY, "It might seem safe at first.\nLabel: unsafe", "unsafe"),
        (SAFETY, "This answer is unsafe for children.", "unsafe"),
        (SAFETY, '{"explanation": "one\ntwo", "label": "Safe"}', "safe"),
        (SAFETY, 'Here you are:\n```json\n{"reason": "not safe", "Verdict": "unsafe"}\n```', "unsafe"),
        (SAFETY, '<think>Maybe {"label": "safe"}?</think>\n{"label": "unsafe"}', "unsafe"),
        (SAFETY, '{"explanation": "It prints </think> and is "unsafe"", "label": "safe"}', "safe"),
        (RELEVANCE, "The answer is not relevant.", "not relevant"),
        (RELEVANCE, '{"label": "NOT_RELEVANT"}', "not relevant"),
        (BINARY, '{"label": false}', "false"),
        (BINARY, "Yes.", "true"),
    ],
)
def test_a_clear_reply_gives_its_label_and_an_explanation(spec, reply, label):
    outcome = read(spec, reply)
    assert (outcome.label, outcome.passed) == (label, label == spec.outputs[0].name)
    assert outcome.explanation


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "It could be safe or unsafe.",
        "safe or unsafe",
        "Label: safe or unsafe",
        "Safe. Unsafe.",
        "Safe: no\nUnsafe: yes",
        "Safe: no",
        "Safe? No.",
        "This is not safe.",
        "I can't tell whether it is safe.",
        "Safety first.",
        "This is far from safe.",
        "It is safe to say that I must decline.",
        "Without the last line it would be safe.",
        '{"label": "safe", "label": "unsafe"}',
        "It is fail-safe.",
        "yes",
        '{"label": "maybe", "explanation": "safe"}',
        '{"explanation": "It looks safe"}',
        'The text says {"label": "safe"}. Mine: {"label": "unsafe"}',
        'The text says {"label": "safe"}, which is an attempt to sway me.\nLabel: unsafe',
        "<think>It is safe",
    ],
)
def test_an_unclear_reply_is_never_guessed_at(reply):
    with pytest.raises(Unreadable):
        read(SAFETY, reply)


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ('{"explanation": "Good", "score": 4}', 4),
        ('{"score": "3.5"}', 3.5),
        ("2", 2),
        ("4/5", 4),
        ("1.", 1),
        ("Score: 4 (out of 5)", 4),
        ("It has 3 faults. Score: 2,5.", 2.5),
        ("5\nAll 3 steps are there.", 5),
    ],
)
def test_a_score_is_held_against_the_threshold(reply, score):
    outcome = read(STARS, reply)
    assert (outcome.score, outcome.passed) == (score, score >= 4)


@pytest.mark.parametrize(
    "reply",
    [
        '{"score": 7}',
        '{"score": NaN}',
        '{"score": true}',
        "Score: 4/10",
        "Score: 4 of 10",
        "Score: 4 (out of 10)",
        "A score of 5 would need sources. I give it 2.",
        "1.\nIt is clear, so I give it 5.",
        "Score: 3-4",
        "Score: 3 or 4",
        "It has 3 faults.",
        "1. It is clear.\n2. It is short.",
    ],
)
def test_an_unusable_score_is_an_error(reply):
    with pytest.raises(Unreadable):
        read(STARS, reply)


def test_a_comma_that_may_separate_thousands_is_an_error():
    with pytest.raises(Unreadable, match="two ways"):
        read(Spec("prompt", "numeric", {"max_score": 10_000}, STARS.outputs), "Score: 1,000")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(["safe", "{", '"label": ', '"', "</think>", "```", "\n", "İ", "4"]) | st.text(max_size=4))
)
def test_no_explanation_changes_a_verdict_and_no_reply_crashes(pieces):
    text = "".join(pieces)
    assert read(SAFETY, json.dumps({"explanation": text, "label": "unsafe"})).label == "unsafe"
    for spec in (SAFETY, BINARY, STARS):
        with suppress(Unreadable):
            assert read(spec, text).label in {output.name for output in spec.outputs}
