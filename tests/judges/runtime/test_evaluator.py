from textwrap import dedent

import pytest

from judges.runtime import code
from judges.runtime.types import Output, Spec

FORBIDDEN = """
class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        if "secret" in span.attributes["output.value"].lower():
            return EvaluationResult(label="flagged", score=0, explanation="It tells a secret.")
        return EvaluationResult(label="ok", score=1)
"""


def test_an_evaluator_needs_no_import_and_no_declared_labels(spec_of, run):
    spec = spec_of(FORBIDDEN)
    assert (spec.score_type, spec.outputs) == ("categorical", (Output("flagged", False), Output("ok", True)))
    flagged, ok, lacking = run(spec, "A SECRET", "hello", {})
    assert (flagged.label, flagged.score, flagged.passed, flagged.explanation) == (
        "flagged",
        0,
        False,
        "It tells a secret.",
    )
    assert (ok.label, ok.passed) == ("ok", True)
    assert (lacking.status, lacking.explanation) == ("skipped", "No value for attributes.output.value.")


def test_code_saved_on_windows_loads(spec_of, run):
    config = code.from_source("\ufeff" + FORBIDDEN.replace("\n", "\r\n"))
    assert run(spec_of(config), "secret")[0].passed is False


def test_tripping_over_an_absent_field_is_a_skip(evaluator, run):
    spec = evaluator("return span.parent_id is None and (span.input or '') == '' and span.model.startswith('gpt')")
    present, absent = run(spec, {"model": "gpt-4o"}, {})
    assert present.label == "yes"
    assert (absent.status, absent.explanation) == ("skipped", "No value for model.")


def test_a_debug_run_shows_each_units_own_output_and_line(evaluator, run):
    spec = evaluator("print('saw', span.output)\nreturn 1 / int(span.output)", head="print('loaded')")
    good, bad = run(spec, "1", "0", debug=True)
    assert good.logs == "loaded\nsaw 1\n"
    assert bad.logs.startswith('saw 0\nTraceback (most recent call last):\n  File "evaluator.py", line 5')
    assert (bad.explanation, bad.metadata) == (
        "ZeroDivisionError: division by zero",
        {"file": "evaluator.py", "line": 5},
    )
    assert [outcome.logs for outcome in run(spec, "1", "0")] == ["", ""]


def test_nothing_on_self_reaches_the_next_unit(evaluator, run):
    spec = evaluator("self.seen = getattr(self, 'seen', 0) + 1\nreturn self.seen")
    assert [outcome.score for outcome in run(spec, "a", "b")] == [1, 1]


def test_awkward_values_survive_the_round_trip(evaluator, run):
    spec = evaluator("return EvaluationResult(label=span.output, explanation=span.output, metadata=span.attributes)")
    [outcome] = run(spec, {"output": "a\0\ud83e🦀", "attributes": {"big": 2**64 + 1, "nan": float("nan")}})
    assert outcome.label == outcome.explanation == "a\ufffd\ufffd🦀"
    assert outcome.metadata == {"big": 2**64 + 1, "nan": "NaN"}


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("False", ("no", 0, "")),
        ("'maybe'", ("maybe", None, "")),
        ("(0.75, 'why')", ("yes", 0.75, "why")),
        ("{'label': 'NO', 'explanation': 'why'}", ("no", None, "why")),
    ],
)
def test_plain_values_are_results_too(evaluator, run, returned, expected):
    [outcome] = run(evaluator("return eval(span.output)"), returned)
    assert (outcome.label, outcome.score, outcome.explanation) == expected


def test_what_is_only_truthy_by_accident_is_not_a_pass(evaluator, run):
    spec = evaluator("return EvaluationResult(score=1, passed=eval(span.output))", head="async def later(): ...")
    outcomes = run(spec, "'false'", "later", "later()", "'' and True", "1")
    assert [outcome.passed for outcome in outcomes] == [None, None, None, False, True]
    assert outcomes[0].explanation == "Whether it passed must be True or False, not 'false'."


def test_a_trace_has_spans_a_root_and_turns(evaluator, run):
    body = "return str([[s.name for s in span.spans], span.root.name, span.turns[0].input, span.turns[0]['output']])"
    trace = {"name": "agent", "spans": [{"name": "agent"}, {"name": "tool"}], "turns": [{"input": "q", "output": "a"}]}
    assert run(evaluator(body), trace)[0].label == "[['agent', 'tool'], 'agent', 'q', 'a']"


def test_an_evaluator_may_be_async(spec_of, run):
    source = """
        import asyncio

        class Evaluator:
            async def evaluate(self, span):
                return sum(await asyncio.gather(asyncio.sleep(0.001, 1), asyncio.to_thread(len, span.output)))
    """
    assert [outcome.score for outcome in run(spec_of(source), "a", "abc")] == [2, 4]


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("class Evaluator:\n    def evaluate(self, span)\n        pass", 2, "SyntaxError"),
        ("\nimport django", 2, "add it to the evaluator's requirements"),
        (
            "class Evaluator:\n    def __init__(self):\n        1 / 0\n    def evaluate(self, span): ...",
            3,
            "ZeroDivision",
        ),
        ("class Evaluator:\n    def __init__(self, x): ...\n    def evaluate(self, span): ...", 2, "Give it a default"),
        ("class Evaluator:\n\n    def evaluate(self, **kwargs): ...", 3, "no named argument"),
        ("class Evaluator:\n    def evaluate(span): ...", 2, "lacks self"),
        ("class A:\n    def evaluate(self, span): ...\nclass B:\n    def evaluate(self, span): ...", 4, "several"),
        ("def evaluate(span): ...", None, "No evaluator found"),
    ],
)
def test_code_that_does_not_load_is_refused_with_its_line(source, line, message):
    with pytest.raises(code.CodeError) as caught:
        code.inspect(code.from_source(source))
    assert (caught.value.file, caught.value.line) == ("evaluator.py", line)
    assert message in caught.value.message


def test_scoring_with_code_that_does_not_load_fails_each_unit(run):
    outcomes = run(Spec("custom", "binary", code.from_source("\n\nnonsense"), ()), "a", "b")
    assert [(outcome.status, outcome.metadata["line"]) for outcome in outcomes] == [("failed", 3)] * 2


@pytest.mark.parametrize(
    ("body", "score_type", "passes"),
    [
        (
            "return EvaluationResult(label='a' if x else 'b', score=1 if x else 0)",
            "categorical",
            {"a": True, "b": False},
        ),
        ("return EvaluationResult(float(not x), 'a' if x else 'b')", "categorical", {"a": False, "b": True}),
        (
            "if x: label, score = 'a', 0\nelse: label, score = 'b', 1\nreturn EvaluationResult(score, label)",
            "categorical",
            {"a": False, "b": True},
        ),
        ("return EvaluationResult(label='a', score=len(x))", "categorical", {"a": None}),
        ("return EvaluationResult(label=span.name)", "categorical", {}),
        ("return EvaluationResult(score=len(x))", "numeric", {"pass": True, "fail": False}),
        ("return 'a' in x", "binary", {"true": True, "false": False}),
    ],
)
def test_labels_are_found_in_the_source(evaluator, body, score_type, passes):
    info = code.inspect(evaluator(dedent(body)).config)
    assert (info.score_type, {output.name: output.passes for output in info.outputs}) == (score_type, passes)
