import re

MAX_WORDS = 150

# Chinese and Japanese have no spaces, so each character counts as a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")


class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        words = len(WORD.findall(span.text("output")))
        explanation = f"{words} words; the limit is {MAX_WORDS}."

        if words > MAX_WORDS:
            return EvaluationResult(label="too long", score=0, explanation=explanation)
        return EvaluationResult(label="ok", score=1, explanation=explanation)
