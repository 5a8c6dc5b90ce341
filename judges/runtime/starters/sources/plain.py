class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        # A span that lacks this attribute is skipped.
        output = str(span.attributes["output.value"])

        if "as an ai" in output.lower():
            return EvaluationResult(
                label="flagged",
                score=0,
                explanation="The output says “as an AI”.",
            )
        return EvaluationResult(label="ok", score=1)
