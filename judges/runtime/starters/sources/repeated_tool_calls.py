from collections import Counter

MAX_REPEATS = 2


# Set the scope to trace or session, so that this sees all of the spans.
class Evaluator:
    def evaluate(self, trace) -> EvaluationResult:
        calls = Counter((span.tool_name, span.input) for span in trace.spans if span.tool_name)

        for (tool, _), times in calls.most_common(1):
            if times > MAX_REPEATS:
                explanation = f"{tool} was called {times} times with the same input."
                return EvaluationResult(label="looping", score=0, explanation=explanation)
        return EvaluationResult(label="ok", score=1)
