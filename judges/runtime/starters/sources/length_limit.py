MAX_WORDS = 150


class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        words = len(span.text("output").split())
        explanation = f"{words} words; the limit is {MAX_WORDS}."

        if words > MAX_WORDS:
            return EvaluationResult(label="too long", score=0, explanation=explanation)
        return EvaluationResult(label="ok", score=1, explanation=explanation)
