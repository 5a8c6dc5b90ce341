import ast
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.runtime import checks, code, scoring
from judges.runtime.types import Output, Spec

OUTPUTS = (Output("flagged", False), Output("ok", True))
SUITE = Path(__file__).parents[4] / "shared/data/public/json-schema-test-suite/draft2020-12"
SKIP = None


def check(kind, field="output", **rest):
    return {"check": kind, "field": field, **rest}


def template(expression):
    return Spec("deterministic", "binary", {"expression": checks.validate(expression)}, OUTPUTS)


SLOW = check("threshold", "latency_ms", operator="gt", value=800)
RIVAL = check("contains_any", keywords=["Hooli"])
CASES = [
    (
        check("contains_any", keywords=["Hooli", "straße", "café"]),
        [("try HOOLI", True), ("STRASSE", True), ("cafe\u0301", True), ("", False), ({}, SKIP)],
    ),
    (
        check("contains_any", keywords=["C++", "art"], whole_word=True, case_sensitive=True),
        [("in C++.", True), ("start", False), ("Art", False)],
    ),
    (
        check("contains_any", keywords=["Hooli", "退款", "คืนเงิน", "कम"], whole_word=True),
        [(text, True) for text in ("我要退款。", "请用Hooli的", "Hooli는", "ขอคืนเงินครับ", "यह कम है।", "xhooli hooli")]
        + [(text, False) for text in ("कमी", "किकम", "xHooli")],
    ),
    (check("regex", pattern="(?x) 退 款 # refund", whole_word=True), [("我要退款。", True)]),
    (check("contains_any", keywords=["can't", "istanbul"]), [("I can’t", True), ("İSTANBUL", True)]),
    (check("contains_all", keywords=["a", "b"]), [("B A", True), ("a", False)]),
    (check("exact_match", value="Yes"), [("Yes", True), ("yes", False), ("Yes ", False)]),
    (
        check("exact_match", other_field="example.want", case_sensitive=False),
        [({"output": "A", "example": {"want": "a"}}, True), ("A", SKIP)],
    ),
    (check("regex", pattern=r"(?i)a\d+|b", whole_word=True), [("x A12 y", True), ("xA12", False), ("ab", False)]),
    (
        check("json_parsable"),
        [
            ("[1]", True),
            ("0", True),
            ("NaN", False),
            ('{"a": -Infinity}', False),
            ("{", False),
            ({"output": {"a": 1}}, True),
        ],
    ),
    (
        check("json_schema", schema={"required": ["id"], "properties": {"id": {"const": 2**64 + 1}}}),
        [(f'{{"id": {2**64 + 1}}}', True), (f'{{"id": {2**64}}}', False), ("no", False)],
    ),
    (
        check("threshold", operator="gte", value=2),
        [("2", True), (" 1.5 ", False), ("many", SKIP), ("NaN", SKIP), ({"output": True}, SKIP)],
    ),
    (
        check("threshold", operator="eq", value=2**53 + 1),
        [({"output": 2**53 + 1}, True), (str(2**53 + 1), True), (str(2**53), False)],
    ),
    (check("exists", "attributes.x"), [({"attributes": {"x": 0}}, True), ({}, False)]),
    ({"any": [SLOW, RIVAL]}, [("Hooli", True), ("fine", SKIP), ({"output": "fine", "latency_ms": 1}, False)]),
    (
        {"all": [SLOW, {"not": RIVAL}]},
        [("Hooli", False), ("fine", SKIP), ({"output": "fine", "latency_ms": 900}, True)],
    ),
]


@pytest.mark.parametrize(("expression", "cases"), CASES)
def test_a_template_and_its_code_give_the_right_verdicts(run, expression, cases):
    units, matches = zip(*cases, strict=True)
    outcomes = run(template(expression), *units)
    expected = {
        True: ("scored", "flagged", 0, False),
        False: ("scored", "ok", 1, True),
        SKIP: ("skipped", "", None, None),
    }
    assert [(o.status, o.label, o.score, o.passed) for o in outcomes] == [expected[match] for match in matches]
    config = code.from_source(checks.as_code(expression, OUTPUTS))
    assert run(Spec("custom", "binary", config, OUTPUTS), *units) == outcomes


def test_the_explanation_says_what_matched(run):
    both = template({"all": [check("contains_any", keywords=["Hooli", "Globex"]), check("regex", pattern=r"\d+%")]})
    [outcome] = run(both, "hooli is 20% cheaper")
    assert outcome.explanation == "output contains “Hooli”. output matches at “20%”."


def test_customized_code_declares_the_same_labels():
    assert code.inspect(code.from_source(checks.as_code(RIVAL, OUTPUTS))).outputs == OUTPUTS


def test_a_template_reads_only_its_fields():
    assert scoring.reads(template({"any": [SLOW, check("exists", "attributes.a")]})) == {"latency_ms", "attributes.a"}


def test_a_slow_pattern_fails_its_unit_alone(run, short_time_limit):
    outcomes = run(template(check("regex", pattern="(a+)+$")), "a", "a" * 60 + "!", "b")
    assert [outcome.status for outcome in outcomes] == ["scored", "failed", "scored"]


@pytest.mark.parametrize(
    "typed",
    [
        "Hooli, Umbrella Pay",
        "Hooli;Umbrella Pay;",
        "\ufeffHooli\r\n\r\n Umbrella Pay \r\nHooli",
        '“Hooli”, "Umbrella Pay"',
        "Hooli\tUmbrella Pay",
        '["Hooli", "Umbrella Pay"]',
        [" Hooli", "", "Umbrella Pay"],
    ],
)
def test_keywords_are_read_as_people_type_them(typed):
    assert checks.validate(check("contains_any", keywords=typed))["keywords"] == ["Hooli", "Umbrella Pay"]


def test_a_list_that_is_mostly_empty_lines_is_read():
    assert checks.validate(check("contains_any", keywords="a" + "\n" * 500_000))["keywords"] == ["a"]


def test_a_quoted_keyword_keeps_its_comma():
    assert checks.validate(check("contains_any", keywords='"Acme, Inc.", b'))["keywords"] == ["Acme, Inc.", "b"]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (None, "Give a check"),
        ({"all": []}, "all: Give a list"),
        ({"all": [RIVAL, {"not": check("regex", pattern="(")}]}, "all[1].not.pattern: Not a valid regular expression"),
        (check("sounds_like"), "check: Unknown check"),
        (check("exists", "outptu"), "field: Unknown field “outptu”"),
        (check("contains_any", keywords=[" "]), "keywords: Give at least one"),
        (RIVAL | {"wholeword": True}, "wholeword: contains_any does not take this"),
        (RIVAL | {"case_sensitive": "no"}, "case_sensitive: Must be true or false"),
        (check("exact_match"), "value: Give a value"),
        (SLOW | {"value": "1,5"}, "value: Must be a number"),
        (SLOW | {"value": "nan"}, "value: Must be a number"),
        (check("json_schema", schema={"type": "text"}), "schema: Not a usable"),
        (check("json_schema", schema="{"), "schema: Not valid JSON"),
        (json.loads('{"not":' * 11 + json.dumps(RIVAL) + "}" * 11), "nested at most 10"),
        ({"any": [RIVAL] * 101}, "at most 100 checks"),
    ],
)
def test_a_bad_expression_names_its_place_and_cause(expression, message):
    with pytest.raises(ValueError) as caught:
        checks.validate(expression)
    assert message in str(caught.value)


def test_a_schema_never_fetches_a_reference(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    with pytest.raises(ValueError, match="never fetched"):
        checks.validate(check("json_schema", schema={"$ref": (tmp_path / "schema.json").as_uri()}))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.sampled_from("a\"'\\\n\r{}#é\u2028 ") | st.characters(exclude_categories=["Cs"], min_codepoint=1)))
def test_any_text_enters_the_code_only_as_itself(text):
    source = checks.as_code(check("exact_match", value=text), (Output(text), Output("other")))
    constants = [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]
    assert constants.count(text) >= 2


@pytest.mark.skipif(not SUITE.exists(), reason="needs the public JSON Schema Test Suite")
def test_the_json_schema_template_agrees_with_the_public_suite(run):
    """Fifty schemas share a sandbox, each behind a condition that picks its own cases."""
    groups, refused = [], 0
    for group in (group for path in sorted(SUITE.glob("*.json")) for group in json.loads(path.read_bytes())):
        try:
            groups.append((checks.validate(check("json_schema", schema=group["schema"])), group))
        except ValueError:
            assert "localhost:1234" in json.dumps(group["schema"]), group["description"]
            refused += len(group["tests"])
    wrong, tried = [], 0
    for start in range(0, len(groups), 50):
        some = list(enumerate(groups[start : start + 50]))
        branches = [{"all": [check("exact_match", "name", value=str(at)), schema]} for at, (schema, _) in some]
        cases = [(str(at), group, case) for at, (_, group) in some for case in group["tests"]]
        outcomes = run(
            template({"any": branches}), *({"name": at, "output": json.dumps(case["data"])} for at, _, case in cases)
        )
        tried += len(cases)
        for (_, group, case), outcome in zip(cases, outcomes, strict=True):
            if outcome.label != ("flagged" if case["valid"] else "ok"):
                wrong.append((group["description"], case["description"]))
    assert wrong == []
    assert (tried, refused) == (1250, 49)
