import math

# What the output should be close to. On a dataset, try "attributes.expected_output".
REFERENCE = "input"


class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        texts = [span.text("output"), span.text(REFERENCE)]
        if not all(text.strip() for text in texts):
            raise Skip("Empty text has no meaning to compare.")

        # embed() uses the project's model provider.
        output, reference = embed(texts)
        dot = sum(a * b for a, b in zip(output, reference, strict=True))
        similarity = dot / (math.hypot(*output) * math.hypot(*reference))

        return EvaluationResult(
            score=similarity,
            explanation=f"Cosine similarity to {REFERENCE} is {similarity:.2f}.",
        )
