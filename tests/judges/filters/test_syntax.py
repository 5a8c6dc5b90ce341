import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.filters import syntax, triggers
from judges.filters.syntax import Attribute, Column, FilterError, Verdict, parse
from judgeweb.errors import Invalid

WORDS = ["kind", "latency_ms", "attributes.a", "eval.x.label", "start_time", "tags", "AND", "or", "NOT", "IN", "IS"]
WORDS += ["NULL", "LIKE", "contains", "=", "!=", "<", "(", ")", ",", "'a'", '"b"', "1e999", "-1.5", "true", "'", "."]


@pytest.mark.parametrize(
    ("text", "problem", "column"),
    [
        ("kind = LLM", "Expected a value", 8),
        ("kind = 'LLM' AND", "Expected a field", 17),
        ("kind 'LLM'", "Expected an operator", 6),
        ("kind = 'LLM", "never closed", 8),
        ("(kind = 'LLM'", "closing bracket", 14),
        ("kind = 'LLM' name = 'a'", "AND or OR", 14),
        ("name = 'a' AND latency > 3", "Did you mean latency_ms", 16),
        ("user.id = 3", "write attributes.user.id", 1),
        ("latency_ms > 'slow'", "Expected a number", 14),
        ("start_time > '01/02/2026'", "Expected a time", 14),
        ("latency_ms CONTAINS '1'", "is not text", 1),
        ("eval.tone = 'rude'", "one of label, score", 1),
        ("name = 'a\0'", "cannot occur", 10),
    ],
)
def test_an_error_says_what_and_where(text, problem, column):
    with pytest.raises(FilterError, match=problem) as raised:
        parse(text)
    assert raised.value.column == column


@pytest.mark.parametrize(
    "text", ["KIND = 'LLM'", 'span_kind == "LLM"', "kind = ‘LLM’", "kind\nin ('LLM')", "((kind='LLM'))"]
)
def test_other_spellings_mean_the_same(text):
    assert parse(text) == syntax.Test(Column("kind"), "=", ("LLM",), column=parse(text).column)


def test_and_binds_tighter_than_or():
    tree = parse("name = 'a' OR name = 'b' AND NOT name = 'c'")
    assert tree.any and not tree.nodes[1].any and isinstance(tree.nodes[1].nodes[1], syntax.Not)


def test_limits_are_named():
    with pytest.raises(FilterError, match="20,000 characters"):
        parse("name = '" + "a" * syntax.MAX_LENGTH + "'")
    with pytest.raises(FilterError, match="32 deep"):
        parse("NOT " * 4000 + "name = 'a'")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join))
def test_any_text_parses_or_is_refused(text):
    try:
        parse(text)
    except FilterError as error:
        assert 1 <= error.column <= len(text) + 1


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters(exclude_characters="\0", codec="utf-8"), min_size=1))
def test_any_name_or_value_survives_quoting(text):
    test = parse(f"{syntax.verdict_field('trace', text, 'label', '1.2')} = {syntax.literal(text)}")
    assert (test.field, test.values) == (Verdict("trace", text, "1.2", "label"), (text,))
    assert parse(f"attributes.x.{syntax.quoted(text)} IS NULL").field == Attribute(f"x.{text}")


def test_a_name_that_looks_like_a_version_stays_a_name():
    assert parse(f"{syntax.verdict_field('span', 'a@1.2', 'label')} = 'x'").field == Verdict(
        "span", "a@1.2", "", "label"
    )


@pytest.mark.parametrize("nothing", [None, {}, [], {"kind": "or", "conditions": []}])
def test_empty_triggers_select_everything(nothing):
    assert triggers.translate(nothing) == []


def test_an_unknown_trigger_is_refused():
    with pytest.raises(Invalid, match="span_attribute"):
        triggers.translate([{"field": "duration", "operator": "gt", "value": "3"}])
