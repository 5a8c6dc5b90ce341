import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluations.browse.completion import complete
from judges.filters.syntax import parse


@pytest.fixture
def offered(project, make_spans, make_judge):
    make_spans({"user.id": "o'brien", "odd key": 1, "llm.model_name": "small"})
    make_judge("tone")
    return lambda before: [option["text"] for option in complete(project, "span", before)]


def test_what_is_offered_follows_the_grammar(offered):
    expected = {
        "": "eval.tone.label",
        "lat": "latency_ms",
        "user": "attributes.user.id",
        "odd": 'attributes."odd key"',
        "NOT (mod": "model",
        "model ": "=",
        "model con": "CONTAINS",
        "model=": "'small'",
        "attributes.user.id = 'o": "'o''brien'",
        "eval.tone.label NOT IN ('ok', 'fl": "'flagged'",
        "eval.tone.passed = ": "true",
        "name = 'a AND b' ": "AND",
        "model IS NOT NULL or eval.tone.sc": "eval.tone.score",
    }
    assert {before: offered(before)[0] for before in expected} == expected


def test_nothing_is_offered_for_a_finished_word_or_free_text(offered):
    assert offered("model = 'small'") == offered("output CONTAINS 'ki") == offered("nonsense = ") == []


def test_every_offered_field_parses(offered):
    assert all(parse(f"{field} IS NULL") for field in offered(""))


def test_another_projects_names_are_not_offered(offered, other_project):
    assert complete(other_project, "span", "user") == complete(other_project, "span", "eval.tone.label = ") == []


PIECES = [
    "attributes.",
    "eval.tone.label",
    "kind",
    " ",
    "'",
    '"',
    "(",
    ")",
    ",",
    "=",
    "IN",
    "NOT",
    "IS",
    "AND",
    "\0",
    "é",
]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_an_option_replaces_only_the_end_of_what_was_typed(project, before):
    assert all(before.endswith(option["replaces"]) for option in complete(project, "span", before))
