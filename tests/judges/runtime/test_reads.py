import pytest

from judges.runtime import code, scoring
from judges.runtime.types import Spec


def reads(source, **extra):
    return scoring.reads(Spec("custom", "binary", code.from_source(source) | extra, ()))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return span.attributes['output.value']", {"attributes.output.value"}),
        (
            "return 'a' in span.attributes and span.attributes.get('b') or span.kind",
            {"attributes.a", "attributes.b", "kind"},
        ),
        ("return span.field('metadata.tier')", {"attributes.metadata", "attributes.metadata.tier"}),
        ("return len(span.attributes)", {"attributes"}),
        ("return span.attributes[span.name]", {"attributes", "name"}),
        ("return helper(1, span)", {"model"}),
        ("return str(span)", None),
        ("other = span\nreturn other.output", None),
        ("return span.root.output", None),
        ("return span.field(span.name)", None),
        ("return span._unit", None),
        ("return locals()['span'].output", None),
        ("return eval('span.output')", None),
        ("return helper(*[], span)", None),
    ],
)
def test_an_evaluator_reads_what_it_plainly_names(evaluator, body, expected):
    assert scoring.reads(evaluator(body, head="def helper(n, s): return s.model")) == expected


PLAIN = "class Evaluator:\n    def evaluate(self, span): return span.output\n"


@pytest.mark.parametrize(
    "source",
    [
        PLAIN + "Evaluator.evaluate = lambda self, span: span.input",
        PLAIN + "Evaluator = wrap(Evaluator)",
        PLAIN + "class Other(Evaluator): pass",
        "@wrap\n" + PLAIN,
        PLAIN.replace("    def", "    @wrap\n    def"),
        PLAIN.replace("Evaluator:", "Evaluator(Base):"),
        "class (",
    ],
)
def test_code_that_may_be_replaced_reads_everything(source):
    assert reads(source) is None


def test_a_bundle_of_several_modules_reads_everything():
    assert reads(PLAIN, files={"evaluator.py": PLAIN, "other.py": ""}) is None


def test_other_shapes_are_read_too():
    scorer = """class S(JudgevalScorer):
        def score_example(self, example): self.score = len(example.actual_output) / len(example["input"])
        async def a_score_example(self, example): self.score_example(example)"""
    assert reads(scorer) == {"input", "output"}
    assert reads(scorer.replace("actual_output", "tools_called")) is None
    keywords = "class K(CodeEvaluator):\n    def evaluate(self, *, a=None, output=None): ..."
    assert reads(keywords, mapping={"a": "latency_ms"}) == {"latency_ms", "output"}
