"""Code written for Judgment's and Arize's SDKs."""

from judges.runtime import code
from judges.runtime.types import Output

SCORER = """
from judgeval import JudgmentClient
from judgeval.data import CustomExample, Example
from judgeval.scorers import JudgevalScorer

class Sample(JudgevalScorer):
    def __init__(self, threshold=0.4, async_mode=True, strict_mode=False, verbose_mode=True, custom_example=False):
        super().__init__(score_type="sample", threshold=threshold, custom_example=custom_example)
        self.async_mode, self.strict_mode, self.verbose_mode = async_mode, strict_mode, verbose_mode

    def score_example(self, example: Example, how="sync"):
        try:
            if example.actual_output != "leave unset":
                self.score = float(example.actual_output["n"] if self.custom_example else example.actual_output)
            self.reason = f"{how} {example.get('input')} {example.retrieval_context} {example.tools_called}"
            self.verbose_logs = "the logs"
        except Exception as error:
            self.error = str(error)

    async def a_score_example(self, example):
        self.score_example(example, "async")

    def _success_check(self):
        return self.error is None and self.score >= self.threshold

    @property
    def __name__(self):
        return "Sample Scorer"
"""

TRACE = {
    "span_id": "b",
    "input": "q",
    "output": "0.5",
    "spans": [
        {
            "span_id": "a",
            "kind": "RETRIEVER",
            "attributes": {f"retrieval.documents.{n}.document.content": n for n in (10, 2)},
        },
        {"span_id": "b", "kind": "AGENT", "latency_ms": 1.5, "attributes": {"n": 1}},
        {"span_id": "c", "kind": "TOOL", "name": "lookup", "parent_id": "b", "attributes": {}},
    ],
}


def test_a_judgeval_scorer_describes_itself():
    info = code.inspect(code.from_source(SCORER))
    assert (info.shape, info.name, info.score_type, info.threshold) == (
        "judgeval_scorer",
        "Sample Scorer",
        "numeric",
        0.4,
    )


def test_a_judgeval_scorer_decides_its_own_success(spec_of, run):
    passing, unset, failing, broken, lacking = run(spec_of(SCORER), "0.45", "leave unset", "0.3", "x", {})
    assert (passing.label, passing.score, passing.passed) == ("pass", 0.45, True)
    assert passing.metadata == {"verbose_logs": "the logs"}
    assert (unset.status, unset.explanation) == ("failed", "The scorer did not set self.score.")
    assert (failing.label, failing.passed) == ("fail", False)
    assert (broken.status, broken.score, broken.explanation) == (
        "failed",
        None,
        "could not convert string to float: 'x'",
    )
    assert (lacking.status, lacking.explanation) == ("skipped", "No value for output.")


def test_an_example_is_filled_from_a_trace_or_a_dataset_row(spec_of, run):
    row = {"example": {"input": "q", "actual_output": "1", "retrieval_context": ["doc"]}}
    outcomes = run(spec_of(SCORER), TRACE, row)
    assert [outcome.explanation for outcome in outcomes] == ["async q [2, 10] ['lookup']", "async q ['doc'] None"]


def test_a_scorer_does_not_score_a_reference_that_is_not_there(spec_of, run):
    source = SCORER.replace("float(example", "float(str(example.expected_output) != '') or float(example")
    [outcome] = run(spec_of(source), "1")
    assert (outcome.status, outcome.explanation) == ("skipped", "No value for expected_output.")


def test_a_judgeval_scorers_modes_apply(spec_of, run):
    modes = {"async_mode": False, "strict_mode": True, "verbose_mode": False, "custom_example": True}
    nearly, perfect = run(spec_of(SCORER, parameters=modes), {"input": "q", "output": '{"n": 0.9}'}, '{"n": 1}')
    assert (nearly.passed, perfect.passed) == (False, True)
    assert (nearly.explanation, nearly.metadata) == ("sync {'value': 'q'} None []", None)


def test_a_categorical_judge_brings_its_categories(spec_of, run):
    spec = spec_of("""
        from judgeval.data import Example
        from judgeval.hosted.responses import Category
        from judgeval.judges import CategoricalResponse, Citation, Judge

        class Tone(CategoricalResponse):
            categories = [Category(value="Warm", description="Kind words."), Category(value="Cold")]

        class ToneJudge(Judge[Tone]):
            async def score(self, data: Example) -> Tone:
                cited = [Citation(span_id="a", span_attribute="b")]
                return Tone(value=data["actual_output"], reason="why", citations=cited)
    """)
    assert spec.outputs == (Output("Warm", description="Kind words."), Output("Cold"))
    warm, other, lacking = run(spec, "Warm", "Tepid", {})
    assert (warm.label, warm.explanation) == ("Warm", "why")
    assert warm.metadata == {"citations": [{"span_id": "a", "span_attribute": "b"}]}
    assert (other.status, lacking.status) == ("failed", "skipped")


def test_a_binary_judge_gives_the_first_or_second_label(spec_of, run):
    spec = spec_of("""
        from judgeval.hosted import BinaryResponse, Example, Judge

        class Short(Judge[BinaryResponse]):
            async def score(self, data):
                return BinaryResponse(value=len(data.get_property("actual_output")) < 3, reason="")
    """)
    assert spec.score_type == "binary"
    assert [(o.label, o.score, o.passed) for o in run(spec, "a", "long")] == [("true", 1, True), ("false", 0, False)]


def test_a_trace_scorer_gets_judgments_spans_root_first(spec_of, run):
    spec = spec_of("""
        from judgeval.data.trace import Trace
        from judgeval.hosted import NumericResponse, TraceCustomScorer

        class Tools(TraceCustomScorer[NumericResponse]):
            async def score(self, data: Trace):
                root = data.spans[0]
                tools = sum(span["span_kind"] == "tool" for span in data.spans)
                return NumericResponse(value=tools, reason=f"{root['duration']} {root['span_attributes']}")
    """)
    trace, row = run(spec, TRACE, {"example": {"input": "q"}})
    assert (spec.score_type, trace.score, trace.explanation) == ("numeric", 1, "1500000 {'n': '1'}")
    assert row.status == "skipped"


def test_a_judge_may_be_one_function(spec_of, run):
    source = 'def judge(example):\n    return {"value": "deep", "metrics": {"n": len(example["trace"]["spans"])}}'
    [outcome] = run(spec_of(source), TRACE)
    assert (outcome.label, outcome.metadata) == ("deep", {"metrics": {"n": 3}})


ARIZE = """
from typing import Optional
from arize.experimental.datasets.experiments.evaluators.base import CodeEvaluator, EvaluationResult

class Mentions(CodeEvaluator):
    limit = 3

    def evaluate(self, *, input1: Optional[str] = None, output=None, **kwargs) -> EvaluationResult:
        found = [word for word in self.keywords if word in input1 + output]
        return EvaluationResult(len(found), "found" if found else "none", f"limit {self.limit}")
"""


def test_an_arize_evaluator_lists_its_arguments_and_parameters():
    info = code.inspect(code.from_source(ARIZE))
    assert (info.shape, info.arguments, info.parameters) == (
        "keywords",
        ("input1", "output"),
        {"keywords": "", "limit": 3},
    )


def test_an_arize_evaluator_gets_mapped_fields_and_parameters(spec_of, run):
    spec = spec_of(ARIZE, mapping={"input1": "attributes.q.-1"}, parameters={"keywords": ["a", "b", "c"], "limit": 5})
    found, lacking = run(spec, {"output": "b", "attributes": {"q": ["c", "a"]}}, "b")
    assert (found.label, found.score, found.explanation) == ("found", 2, "limit 5")
    assert (lacking.status, lacking.explanation) == ("skipped", "No value for attributes.q.-1.")


def test_an_unmapped_argument_is_a_skip_not_a_blank(spec_of, run):
    [outcome] = run(spec_of(ARIZE), "b")
    assert outcome.status == "skipped"
    assert "input1, which is not mapped" in outcome.explanation
