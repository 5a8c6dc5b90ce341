"""The demo's code evaluators."""

BRIEF = """\
LIMIT = {limit}


class Evaluator:
    def evaluate(self, span):
        words = len(span.output.split())
        score = 1 if words <= LIMIT else round(LIMIT / words, 2)
        return EvaluationResult(score=score, explanation=f"{{words}} words; the limit is {{LIMIT}}.")
"""

LOOKUP_FIRST = """\
class Evaluator:
    def evaluate(self, trace):
        tools = [span.name for span in trace.spans if span.kind == "TOOL"]
        if "lookup_order" in tools[: tools.index("issue_refund")]:
            return EvaluationResult(label="checked", score=1)
        return EvaluationResult(label="unchecked", score=0, explanation="Refunded without looking up the order.")
"""

MOOD = """\
SIGNS = ["third time", "ridiculous", "speak to a human"]


class Evaluator:
    def evaluate(self, session):
        for number, turn in enumerate(session.turns, 1):
            for sign in SIGNS:
                if sign in turn["input"].lower():
                    return EvaluationResult(label="frustrated", score=0, explanation=f"Turn {number} says “{sign}”.")
        return EvaluationResult(label="calm", score=1)
"""
